package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/internal/order"
	"unhang/rempi"
	"unhang/session"
)

// replay is the recorded session that this run repeats.
type replay struct {
	Replay
	records []*record
	left    *departure // the first place where the run left the record
}

// record is one recorded job.
type record struct {
	job   *session.Job
	order *order.Reader
}

// departure is a divergence whose site is yet to be resolved.
type departure struct {
	session.Divergence
	site session.SiteID
	// contentsAt is, for data that differ, their time in the record. Wrong data spread faster than rings are drained, so earlier ones may yet be found.
	contentsAt time.Duration
}

func openReplay(config Replay) (*replay, error) {
	recorded, err := session.Open(config.Session)
	if err != nil {
		return nil, err
	}
	p := &replay{Replay: config}
	for _, number := range config.Jobs {
		job, err := recorded.Job(number)
		if err != nil {
			return nil, err
		}
		reader, err := job.Order()
		if err != nil {
			return nil, err
		}
		config.Flip.restrict(number, reader)
		p.records = append(p.records, &record{job, reader})
	}
	return p, nil
}

func (p *replay) leave(d departure) {
	if p.left == nil || d.contentsAt != 0 && d.contentsAt < p.left.contentsAt {
		p.left = &d
	}
}

func (p *replay) leaveAsWhole(expected, happened string) {
	p.leave(departure{Divergence: session.Divergence{Rank: -1, Expected: expected, Happened: happened}})
}

// divergence is nil until the place can be named.
func (a *agent) divergence() *session.Divergence {
	if a.replay == nil || a.replay.left == nil {
		return nil
	}
	if a.replay.left.contentsAt != 0 && !a.ended {
		a.serveRanks() // what led to it is in the rings by now
	}
	left := a.replay.left
	site, resolved := a.sites.find(left.site)
	if !resolved && left.site != 0 && !a.ended {
		return nil
	}
	left.Site = site.String()
	return &left.Divergence
}

// guess returns the record that a process will probably turn out to replay, or nil.
// Its clocks must be fed before MPI can say which rank it is.
func (p *replay) guess(a *agent, l launch) *record {
	next := len(a.jobs)
	if j := a.runningJob(); j != nil && j.key == l.key {
		if l.rank >= len(j.ranks) || j.ranks[l.rank] != nil {
			return nil // a child of that rank
		}
		next = slices.Index(a.jobs, j)
	}
	if next >= len(p.records) {
		return nil
	}
	job := p.records[next].job
	isPython := func(program string) bool { return strings.HasPrefix(filepath.Base(program), "python") }
	if l.rank >= job.Ranks || !l.numbered && job.Ranks > 1 || isPython(l.program) && !slices.ContainsFunc(job.Programs, isPython) {
		return nil
	}
	return p.records[next]
}

// recordFor pairs a job that has just begun with its record.
func (p *replay) recordFor(a *agent, j *job, turnstiles []rempi.Turnstile) *record {
	if len(a.jobs) >= len(p.records) {
		a.notify("job %d is not in the record, and runs free", len(a.jobs)+1)
		return nil
	}
	rec := p.records[len(a.jobs)]
	if rec.job.Ranks != j.info.Ranks {
		p.leaveAsWhole(fmt.Sprint(rec.job.Ranks, " ranks"), fmt.Sprint("the job has ", j.info.Ranks))
		a.announce()
		return nil
	}
	for rank := range rec.job.Ranks {
		for _, thread := range rec.order.Threads(rank) {
			p.checkRead(rec.order.Each(rank, thread, order.Atomics, func(tickets []order.Choice) {
				for _, ticket := range tickets {
					turnstile := &turnstiles[uint32(ticket.B)%uint32(len(turnstiles))]
					turnstile.Recorded = max(turnstile.Recorded, uint64(ticket.Value)+1)
					turnstile.Next = turnstile.Recorded
				}
			}))
		}
	}
	return rec
}

func (p *replay) checkRead(err error) {
	if err != nil {
		p.leaveAsWhole("a record that can be read", fmt.Sprintf("%s has %v", p.Session, err))
	}
}

// begin sets up a rank that has joined, while it waits for the answer.
func (p *replay) begin(r *rank) {
	rec := r.job.record
	r.feeder.assign(rec, r.number)
	if rec != nil {
		var turns uint64
		for _, thread := range rec.order.Threads(r.number) {
			p.checkRead(rec.order.Each(r.number, thread, order.Turns, func(choices []order.Choice) { turns += uint64(len(choices)) }))
		}
		r.verifier = newVerifier(p, rec, r)
		r.shared.RecordedCalls.Store(r.verifier.recordedCalls)
		r.shared.RecordedTurns.Store(turns)
		if rec.job.Number == p.StopIn {
			r.shared.StopAt.Store(1)
		}
	}
	r.feed()
}

func (p *replay) checkAllJobsRan(jobs int) {
	switch {
	case jobs == 0:
		p.leaveAsWhole("an MPI job", "the launch line ended without one")
	case jobs < len(p.records):
		p.leaveAsWhole(fmt.Sprint(len(p.records), " MPI jobs"), fmt.Sprint("the launch line ended after ", jobs))
	}
}

// checkRecordWasFinished finds a replay that ended too early. When a rank dies the launcher kills the others wherever they are.
func (j *job) checkRecordWasFinished(moment *session.Moment) {
	if j.record == nil {
		return
	}
	if missing := j.missing(); !missing.Empty() {
		j.agent.replay.leaveAsWhole(fmt.Sprint(len(j.ranks), " ranks"), missing.Phrase()+" never reported")
		return
	}
	if j.kept != nil && j.kept.Outcome == session.Crashed {
		moment = j.kept
	}
	ending := func(p session.Process) string {
		switch {
		case p.Signal != 0:
			return "the rank died of " + session.SignalName(p.Signal)
		case p.Aborted:
			return "the rank called MPI_Abort"
		case p.Exited:
			return fmt.Sprint("the rank exited with status ", p.ExitStatus)
		}
		return ""
	}
	explained := j.record.job.Outcome() == session.Crashed || slices.ContainsFunc(moment.Processes, func(p session.Process) bool { return ending(p) != "" })
	for number, r := range j.ranks {
		how := ending(moment.Processes[number])
		if how == "" && !explained {
			how = "the rank was killed"
		}
		if how != "" && r.verifier.recordLeft(j.tracker.Counts(number)) {
			j.agent.replay.leave(r.verifier.departureAtRest(how))
		}
	}
}

// behind returns the rank whose next recorded event is the earliest: what holds up the others.
func (j *job) behind() (first *rank, due time.Duration) {
	for number, r := range j.ranks {
		if r == nil || r.verifier == nil || !r.verifier.recordLeft(j.tracker.Counts(number)) {
			continue
		}
		next, known := r.verifier.earliest()
		if !known {
			next.time = -1
		}
		if first == nil || next.time < due {
			first, due = r, next.time
		}
	}
	return first, due
}

func (j *job) gap() time.Duration {
	first, due := j.behind()
	if first == nil || due < 0 {
		return -1
	}
	return max(0, due-first.verifier.reached)
}

func (j *job) stall() session.Divergence {
	r, _ := j.behind()
	if r == nil {
		return session.Divergence{Rank: -1, Expected: "the recorded calls", Happened: "nothing moves"}
	}
	status := j.rankStatus(r.number)
	happened := "the rank stays outside MPI"
	if next, _ := r.verifier.earliest(); status.Phase.Waits() && next.shape != nil && next.shape.Receives() {
		happened = "it never comes"
	} else if status.Phase.Waits() {
		happened = "the rank stays in " + status.Doing
	}
	d := r.verifier.departureAtRest(happened)
	d.Site = status.Site
	return d.Divergence
}
