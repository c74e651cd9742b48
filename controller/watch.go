package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"unhang/controller/agent"
	"unhang/internal/process"
	"unhang/session"
	"unhang/watchdog"
)

// outsideMPIPatience is the least silence that counts as a hang while no MPI
// job is under way: loading and launching can be slow, and show no sign of life.
const outsideMPIPatience = 30 * time.Second

type watchState struct {
	outputPieces             uint64
	activeAt                 time.Time   // when any rank last did anything
	stillSince               []time.Time // by rank
	observedAt               time.Time   // when the status was taken in
	proof                    proofState
	suspension               suspension
	hungBy                   hangSign
	warned                   bool              // of this silence
	spent                    []process.Process // launchers whose ranks have ended; one that stays hangs itself
	silentSince, recoveredAt time.Time
	homeLost                 bool
	unrecorded               string
	cancel                   context.CancelFunc // of the actions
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
func (r *Run) observe(status status) {
	now, earlier, w := time.Now(), r.status, &r.watch
	if status.Job != earlier.Job || status.Size != earlier.Size {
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
	if earlier.Active && !status.Active && r.absent.ranks.Empty() {
		w.spent = slices.DeleteFunc(append(process.Descendants(r.job.process.PID), r.job.process), func(p process.Process) bool { return !isLauncher(p) })
	}
	r.status = status
	w.observedAt = now
	if r.view.Phase < Running && status.Job != 0 {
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
	// A job that hangs moves again only by its own doing, and not because agents were silent.
	unheard := r.recoversFromSilence(now) || r.agentIsLate()
	if unheard && phase != Hung || r.output.passing.Load() > 0 || phase == Queued || phase == Diverged || r.anyStopped() {
		r.watchdog.Excuse(now)
	}
	// Of the time since the agents last answered, nothing is known.
	if r.recording() && phase != Hung {
		now = w.observedAt
	}
	if phase != Hung {
		r.discountSuspension(now)
	}
	verdict := r.watchdog.Check(now)
	if r.recording() && !r.status.Unrecorded && !r.status.Active && verdict.Limit < outsideMPIPatience {
		verdict.Limit, verdict.Remaining = outsideMPIPatience, max(0, outsideMPIPatience-verdict.Silence)
		if verdict.Remaining > 0 {
			verdict.State = watchdog.Healthy
		}
	}
	r.view.Verdict = verdict
	hangs := verdict.State == watchdog.Hung || verdict.State == watchdog.NoWrites
	switch {
	case r.ending != nil || phase == Diverged || phase == Ending:
	case phase == Hung:
		if !hangs && !r.agentIsLate() && (w.hungBy == bySilence || !r.deadlocked(true)) {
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
		r.sample(session.Running, "the timeout has run out, but some ranks are not watched and may be at work, so the job runs on")
	case verdict.State == watchdog.Unusual && !w.warned:
		w.warned = true
		r.sample(session.Running, fmt.Sprintf("the job has been silent for %s, far longer than is usual for it; it runs on (--timeout would end it)", seconds(verdict.Silence)))
	}
	w.warned = w.warned && verdict.State != watchdog.Healthy
}

// recoversFromSilence is true for twice as long as agents were silent: after a cut link, MPI's connections may take that long to retry.
func (r *Run) recoversFromSilence(now time.Time) bool {
	const longestRetry = 2 * time.Minute
	w := &r.watch
	if silent := r.agentIsLate() || !r.absent.ranks.Empty(); silent && w.silentSince.IsZero() {
		w.silentSince = r.heardAt
	} else if !silent && !w.silentSince.IsZero() {
		w.recoveredAt, w.silentSince = now.Add(min(2*now.Sub(w.silentSince), longestRetry)), time.Time{}
	}
	return now.Before(w.recoveredAt)
}

// hasUnseenRanks is true if ranks may be running where no agent sees them, or may be waiting in a queue.
func (r *Run) hasUnseenRanks() bool {
	if unknown := slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.Phase == agent.Unknown }); unknown || r.status.Active {
		return unknown
	}
	launcher := false
	for _, p := range r.job.members() {
		if _, isRank := p.LaunchedAs(); isRank {
			return false
		}
		launcher = launcher || isLauncher(p) && !slices.ContainsFunc(r.watch.spent, p.Is)
	}
	return launcher
}

// agentIsLate is true while the last status is too old to say that nothing has happened since.
func (r *Run) agentIsLate() bool {
	return r.recording() && time.Since(r.heardAt) > 2*time.Second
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

func (r *Run) hang(sign hangSign, verdict watchdog.Verdict) {
	cause := "the job is deadlocked"
	switch {
	case sign == byProof:
	case verdict.State == watchdog.NoWrites:
		cause = "the job has written nothing for " + seconds(verdict.Limit)
	default:
		cause = "no rank has completed communication or written output for " + seconds(verdict.Limit)
	}
	if sign == byProof {
		r.takeSample(session.Hung, cause)
	} else {
		r.sample(session.Hung, cause)
	}
	if r.divergeIfStarved() {
		return
	}
	r.view.Phase, r.view.Target, r.watch.hungBy = Hung, nil, sign
	r.noteOutcome(session.Hung, cause)
	if len(r.options.Watchdog.Actions) > 0 {
		r.runActions(verdict.Limit, ending{session.Hung, ExitHung, cause}, false)
	} else if r.options.Batch {
		r.onceAlone(r.endOnRequest)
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
	_ = r.writeManifest() // the last write reports a failure
}

func (r *Run) anyWriteCounts() bool {
	return r.options.Watchdog.Ranks.Empty() && r.options.Watchdog.Target == ""
}
