package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/order"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/internal/wording"
	"unhang/session"
)

// replay is the recorded session that this run repeats.
type replay struct {
	protocol.Replay
	records []*recordedJob
	left    *departure // the first place where the run left the record
	leftAt  time.Duration
	clock   *clock
}

// recordedJob is one job of the session that is replayed.
type recordedJob struct {
	job   *session.Job
	order *order.Reader
	// mayCopy lets a rank copy messages out of the library early, since that completes no synchronous send.
	mayCopy bool
}

// departure is a divergence whose site is yet to be resolved.
type departure struct {
	session.Divergence
	site session.SiteID
	// contentsAt is, for data that differ, their time in the record. Wrong data spread faster than rings are drained, so earlier ones may yet be found.
	contentsAt time.Duration
}

func openReplay(config protocol.Replay, clock *clock) (*replay, error) {
	recorded, err := session.Open(config.Session)
	if err != nil {
		return nil, err
	}
	p := &replay{Replay: config, clock: clock}
	for _, number := range config.Jobs {
		job, err := recorded.Job(number)
		if err != nil {
			return nil, err
		}
		reader, err := store.JobOf(job).Order()
		if err != nil {
			return nil, err
		}
		restrict(config.Flip, number, reader)
		mayCopy := recorded.Format > 1 && !job.SynchronousRequests
		p.records = append(p.records, &recordedJob{job, reader, mayCopy})
	}
	return p, nil
}

func (p *replay) leave(d departure) {
	if p.left == nil || d.contentsAt != 0 && d.contentsAt < p.left.contentsAt {
		p.left, p.leftAt = &d, p.clock.now()
	}
}

func (p *replay) leaveAsWhole(expected, happened string) {
	p.leave(departure{Divergence: session.Divergence{Rank: -1, Expected: expected, Happened: happened}})
}

// divergence is nil until the place can be named.
func (a *agent) divergence() (_ *session.Divergence, at time.Duration) {
	if a.replay == nil || a.replay.left == nil {
		return nil, 0
	}
	if a.replay.left.contentsAt != 0 && !a.ended {
		a.serveRanks() // what led to it is in the rings by now
	}
	left := a.replay.left
	site, resolved := a.sites.find(left.site)
	if !resolved && left.site != 0 && !a.ended {
		return nil, 0
	}
	left.Site = site.String()
	return &left.Divergence, a.replay.leftAt
}

// guess returns the record that a process will probably turn out to replay, or nil.
// Its clocks must be fed before MPI can say which rank it is.
func (p *replay) guess(a *agent, l launch) *recordedJob {
	var place store.JobPlace
	if j := a.runningJob(); j == nil || j.info.Launch != l.key {
		place, _, _ = a.Session.FindJob(a.isLaunch(l.key, 0))
	} else if place = j.place; j.ranks[l.rank] != nil {
		return nil // a child of that rank
	}
	if place.Recorded > len(p.records) {
		return nil
	}
	rec := p.records[place.Recorded-1]
	isPython := func(program string) bool { return strings.HasPrefix(filepath.Base(program), "python") }
	if l.rank >= rec.job.Ranks || !l.numbered && rec.job.Ranks > 1 || isPython(l.program) && !slices.ContainsFunc(rec.job.Programs, isPython) {
		return nil
	}
	return rec
}

// recordFor pairs a job that has just begun with its record.
func (p *replay) recordFor(a *agent, j *job) *recordedJob {
	if j.place.Recorded > len(p.records) {
		a.notify("job %d is not in the record, and runs free", j.number)
		return nil
	}
	rec := p.records[j.place.Recorded-1]
	if rec.job.Ranks != j.info.Ranks {
		p.leaveAsWhole(fmt.Sprint(rec.job.Ranks, " ranks"), fmt.Sprint("the job has ", j.info.Ranks))
		a.announce()
		return nil
	}
	return rec
}

// bookTurns comes in time: no window exists before all its members have joined.
func (j *job) bookTurns(tickets []order.Choice) {
	for _, ticket := range tickets {
		turnstile := &j.turnstiles[uint32(ticket.B)%uint32(len(j.turnstiles))]
		turnstile.Recorded = max(turnstile.Recorded, uint64(ticket.Value)+1)
		turnstile.Next = turnstile.Recorded
	}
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
	r.job.noteCrowding(r)
	if rec != nil {
		var turns uint64
		for _, thread := range rec.order.Threads(r.number) {
			p.checkRead(rec.order.Each(r.number, thread, order.Turns, func(choices []order.Choice) { turns += uint64(len(choices)) }))
			p.checkRead(rec.order.Each(r.number, thread, order.Atomics, r.job.bookTurns))
		}
		r.verifier = newVerifier(p, rec, r)
		if r.verifier.nextBlock == nil && !r.verifier.checksAllThreads() {
			r.job.warn("a rank had hundreds of threads, and the record lacks its whole journal, so only the calls of its main thread are compared")
		}
		r.shared.RecordedCalls.Store(r.verifier.recordedCalls)
		r.shared.RecordedTurns.Store(turns)
		r.shared.MayCopy = asWord(rec.mayCopy)
		if rec.job.Number == p.StopIn {
			p.setFirstStop(r)
		}
	}
	r.feed()
}

// checkRecordWasFinished finds a replay that ended too early. When a rank dies the launcher kills the others wherever they are.
func (j *job) checkRecordWasFinished(last record.Part) {
	if j.record == nil {
		return
	}
	ending := func(p session.Process) string {
		switch {
		case p.Signal != 0:
			return "the rank died of " + wording.Signal(p.Signal)
		case p.Aborted:
			return "the rank called MPI_Abort"
		case p.Exited:
			return fmt.Sprint("the rank exited with status ", p.ExitStatus)
		}
		return ""
	}
	explained := j.record.job.Outcome() == session.Crashed || j.lastStacks != nil ||
		slices.ContainsFunc(last.Processes, func(p session.Process) bool { return ending(p) != "" })
	for i, number := range last.State.Numbers {
		r, how := j.ranks[number], ending(last.Processes[i])
		if how == "" && !explained {
			how = "the rank was killed"
		}
		if how != "" && r.verifier.recordLeft(j.tracker.Counts(number)) {
			j.agent.replay.leave(r.verifier.departureAtRest(how))
		}
	}
}

// behind returns the rank whose next recorded event is the earliest: what holds up the others.
func (j *job) behind() (first *rank, lag protocol.Lag) {
	for _, r := range j.members {
		if r.verifier == nil || !r.verifier.recordLeft(j.tracker.Counts(r.number)) {
			continue
		}
		own := protocol.Lag{Lags: true, Due: -1, Gap: -1}
		if next, known := r.verifier.earliest(); known {
			own.Due, own.Gap = next.time, max(0, next.time-r.verifier.reached)
		}
		if own.Behind(lag) {
			first, lag = r, own
		}
	}
	return first, lag
}

func (j *job) stall() protocol.Stall {
	r, lag := j.behind()
	if r == nil {
		return protocol.Stall{}
	}
	status := j.rankStatus(r)
	happened := "the rank stays outside MPI"
	if next, _ := r.verifier.earliest(); status.Phase.Waits() && next.shape != nil && next.shape.Receives() {
		happened = "it never comes"
	} else if status.Phase.Waits() {
		happened = "the rank stays in " + status.Doing
	}
	d := r.verifier.departureAtRest(happened)
	d.Site = status.Site
	return protocol.Stall{Lag: lag, Divergence: d.Divergence}
}
