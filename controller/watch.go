package controller

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/agent"
	"unhang/session"
	"unhang/watchdog"
)

// outsideMPIPatience is the least silence that counts as a hang while no MPI
// job is under way: loading and launching can be slow, and show no sign of life.
const outsideMPIPatience = 30 * time.Second

type watchState struct {
	outputPieces uint64
	activeAt     time.Time   // when any rank last did anything
	stillSince   []time.Time // by rank
	provedAt     time.Time   // when a deadlock was last looked for
	hungBy       hangSign
	warned       bool // of this silence
	agentLost    bool
	unrecorded   string
	cancel       context.CancelFunc // of the actions
}

type hangSign uint8

const (
	bySilence hangSign = iota
	byProof
)

func (w *watchState) stopActions() {
	if w.cancel != nil {
		w.cancel()
	}
}

// observe takes in a new status.
func (r *Run) observe(status agent.Status) {
	now, earlier, w := time.Now(), r.status, &r.watch
	if status.Job != earlier.Job {
		earlier.Ranks, w.stillSince, w.activeAt = status.Ranks, slices.Repeat([]time.Time{now}, len(status.Ranks)), now
	}
	for i, rank := range status.Ranks {
		if rank.Activity != earlier.Ranks[i].Activity || rank.Phase != earlier.Ranks[i].Phase && rank.Phase != agent.Polling && earlier.Ranks[i].Phase != agent.Polling {
			w.stillSince[i], w.activeAt = now, now
		}
	}
	if status.Progress != earlier.Progress {
		r.watchdog.Progress(now)
	}
	if status.Writes != earlier.Writes {
		r.watchdog.Wrote(now)
	}
	if status.Busy || earlier.Busy || status.Active && !earlier.Active {
		r.watchdog.Excuse(now)
		w.activeAt = now
	}
	r.status = status
	if r.view.Phase == Starting && status.Job != 0 {
		r.view.Phase = Running
	}
	if r.options.Replay != nil {
		r.followReplay()
	} else if status.Refused != "" {
		r.refuseOverwrite(status.Refused)
	}
}

// judge decides whether the job hangs.
func (r *Run) judge() {
	now, w := time.Now(), &r.watch
	if pieces := r.output.pieces.Load(); pieces != w.outputPieces {
		w.outputPieces = pieces
		if r.watchdog.Progress(now); r.anyWriteCounts() {
			r.watchdog.Wrote(now)
		}
	}
	phase := r.view.Phase
	if r.output.passing.Load() > 0 || w.agentLost || r.agentIsLate() || phase == Diverged || r.anyStopped() {
		r.watchdog.Excuse(now)
	}
	verdict := r.watchdog.Check(now)
	if r.agent != nil && !r.status.Unrecorded && !r.status.Active && verdict.Limit < outsideMPIPatience {
		verdict.Limit, verdict.Remaining = outsideMPIPatience, max(0, outsideMPIPatience-verdict.Silence)
		if verdict.Remaining > 0 {
			verdict.State = watchdog.Healthy
		}
	}
	r.view.Verdict = verdict
	hangs := verdict.State == watchdog.Hung || verdict.State == watchdog.NoWrites
	switch {
	case r.ending != nil || phase == Diverged || phase == Ending || w.agentLost:
	case phase == Hung:
		if !hangs && (w.hungBy == bySilence || !r.deadlocked(true)) {
			r.movesAgain()
		}
	case r.recordLeft():
		r.checkForStall()
	case hangs && !w.warned && !r.hasUnseenRanks():
		r.hang(bySilence, verdict)
	case r.deadlocked(false):
		r.hang(byProof, verdict)
	case hangs && !w.warned:
		w.warned = true
		r.sample(session.Running, "the timeout has run out, but some ranks are not watched and may be at work, so the job runs on; only ranks on this host are")
	case verdict.State == watchdog.Unusual && !w.warned:
		w.warned = true
		r.sample(session.Running, fmt.Sprintf("the job has been silent for %s, far longer than is usual for it; it runs on (--timeout would end it)", seconds(verdict.Silence)))
	}
	w.warned = w.warned && verdict.State != watchdog.Healthy
}

// hasUnseenRanks is true if ranks may be running where the agent cannot see them, or may be waiting in a queue.
func (r *Run) hasUnseenRanks() bool {
	if r.status.Active {
		return slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.Phase == agent.Unknown })
	}
	launcher := false
	for _, p := range r.job.members() {
		if _, isRank := p.LaunchedAs(); isRank {
			return false
		}
		launcher = launcher || launcherName.MatchString(filepath.Base(p.Program()))
	}
	return launcher
}

// agentIsLate is true while the last status is too old to say that nothing has happened since.
func (r *Run) agentIsLate() bool {
	return r.agent != nil && time.Since(r.heardAt) > 2*time.Second
}

func (r *Run) anyStopped() bool {
	return slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.Phase == agent.Stopped })
}

func seconds(d time.Duration) string {
	if d >= 10*time.Second {
		return d.Round(time.Second).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

// deadlocked looks for a proof now and then, while some rank stands still. Between looks it answers as told.
func (r *Run) deadlocked(betweenLooks bool) bool {
	const every, standstill = 500 * time.Millisecond, 2 * time.Second
	if time.Since(r.watch.provedAt) < every {
		return betweenLooks
	}
	stands := false
	for i, rank := range r.status.Ranks {
		stands = stands || rank.Phase == agent.InMPI && time.Since(r.watch.stillSince[i]) >= standstill
	}
	var sight agent.Sight
	if !stands || r.anyStopped() || r.agentIsLate() || r.agent.call("Look", agent.Look{Outcome: session.Running}, &sight) != nil || sight.Moment == nil {
		return false
	}
	r.watch.provedAt = time.Now()
	return diagnosis.Deadlocked(diagnosis.Input{Moment: sight.Moment, Definitions: sight.Definitions})
}

func (r *Run) hang(sign hangSign, verdict watchdog.Verdict) {
	cause := "the job is deadlocked"
	switch {
	case sign == byProof:
	case verdict.State == watchdog.NoWrites:
		cause = "the job has written nothing for " + seconds(verdict.Limit)
	default:
		cause = "no rank has completed communication or written output for " + seconds(verdict.Limit)
	}
	r.sample(session.Hung, cause)
	r.view.Phase, r.view.Target, r.watch.hungBy = Hung, nil, sign
	r.noteOutcome(session.Hung, cause)
	if len(r.options.Watchdog.Actions) > 0 {
		r.runActions(verdict)
	} else if r.options.Batch {
		r.endOnRequest()
	}
}

func (r *Run) movesAgain() {
	r.view.Phase = Running
	r.notify("the job is moving again")
	r.noteOutcome(session.Running, "")
}

// noteOutcome keeps the manifest true for whoever opens or saves the session while the job lives.
func (r *Run) noteOutcome(outcome session.Outcome, cause string) {
	r.manifest.Outcome, r.manifest.Cause, r.manifest.Duration = outcome, cause, time.Since(r.manifest.Started)
	_ = r.dir.WriteManifest(r.manifest) // the last write reports a failure
}

func (r *Run) runActions(verdict watchdog.Verdict) {
	snapshot := r.snapshot()
	event := watchdog.Event{
		Session: string(r.dir), PID: r.job.process.PID, Timeout: verdict.Limit, Target: programOf(r.options.Launch, r.options.Directory),
		Subject: "unhang: " + snapshot.Sight.Cause,
	}
	if r.options.Report != nil {
		event.Report = r.options.Report(snapshot)
	}
	say := func(text string) { r.enqueue(func() { r.notify(text) }) }
	config := r.options.Watchdog
	config.Output = writerFunc(func(line []byte) (int, error) {
		say(strings.TrimSuffix(string(line), "\n"))
		return len(line), nil
	})
	killed := false
	builtin := map[string]func(context.Context) error{
		"stat": func(context.Context) error { return nil }, // every hang is sampled
		"save": func(context.Context) error { return r.saveBesideSession(say) },
		// The run lasts until the actions after this one are done.
		"kill": func(context.Context) error {
			killed = true
			r.inLoop(func() { r.closeRecordAndKill(session.Hung) })
			return nil
		},
	}
	r.watch.stopActions()
	ctx, cancel := context.WithCancel(context.Background())
	r.watch.cancel = cancel
	go func() {
		config.Run(ctx, event, builtin, func(action string, err error) {
			if err != nil {
				say(fmt.Sprintf("the action %s failed: %v", action, err))
			}
		})
		if killed {
			r.enqueue(func() { r.ending = &ending{session.Hung, ExitHung, snapshot.Sight.Cause} })
		}
	}()
}

// inLoop runs f in the loop and waits for it, unless the run ends first.
func (r *Run) inLoop(f func()) {
	ran := make(chan struct{})
	r.enqueue(func() {
		defer close(ran)
		f()
	})
	select {
	case <-ran:
	case <-r.done:
	}
}

func (r *Run) saveBesideSession(say func(string)) error {
	if err := r.Flush(); err != nil {
		return err
	}
	s, err := session.Open(string(r.dir))
	if err != nil {
		return err
	}
	defer s.Close()
	file := string(r.dir) + ".unhang"
	// A second hang of the same job replaces the file of the first.
	if err := s.Save(file, session.SaveOptions{Overwrite: r.saved.Swap(true)}); err != nil {
		return err
	}
	say("saved " + file)
	return nil
}
