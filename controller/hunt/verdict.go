package hunt

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"unhang/controller"
	"unhang/controller/protocol"
	"unhang/session"
)

// allWaiting is how long all ranks may wait in MPI before any run has shown what is usual.
const allWaiting = 10 * time.Second

// watch follows a run to its end. It ends one that communicates for ever, a first one in which all ranks
// only wait, and one whose launcher outlives a crash, as Open MPI's sometimes does.
func (h *hunter) watch(label string, run *controller.Run, t *trial) (last *protocol.Snapshot) {
	const slowdown, slack, reminder = 20, time.Minute, 30 * time.Second
	notices, remindAt, done := 0, reminder, h.ctx.Done()
	for {
		select {
		case <-done:
			done = nil
			run.Do(protocol.End{})
			continue
		case last = <-run.Snapshots():
		}
		for ; h.first == nil && notices < len(last.Notices); notices++ {
			h.Say(last.Notices[notices].Text)
		}
		if last.Stage == protocol.Ended {
			return last
		}
		if last.Elapsed > remindAt {
			h.Say(fmt.Sprintf("%s: still running after %s", label, remindAt))
			remindAt *= 2
		}
		if last.Stage != protocol.Running || t.cutShort {
			continue
		}
		t.silence = max(t.silence, last.Verdict.Silence)
		switch {
		case h.good.duration > 0 && last.Elapsed > slowdown*h.good.duration+slack:
			t.failure = fmt.Sprintf("does not end: it ran for more than %d times as long as good runs", slowdown)
		case h.first == nil && h.Job.Timeout == 0 && last.Verdict.Silence > allWaiting && onlyWait(last.Ranks):
			t.failure = "hangs"
		case hasCrashed(last.Ranks) && !getsPastCrash(run, last):
			t.failure = "crashes"
		default:
			continue
		}
		t.hangs = !hasCrashed(last.Ranks)
		t.cutShort = true
		run.Do(protocol.End{})
	}
}

// getsPastCrash frees a script from a launcher that stays, and is false if there is no such way on.
// Of a launcher that unhang does not know, only silence tells.
func getsPastCrash(run *controller.Run, last *protocol.Snapshot) bool {
	const lingering, silent = 3 * time.Second, 20 * time.Second
	if min(last.Lingering, last.Verdict.Silence) > lingering {
		return run.KillLingering()
	}
	return last.Verdict.Silence <= silent
}

func onlyWait(ranks []protocol.Rank) bool {
	return slices.ContainsFunc(ranks, func(rank protocol.Rank) bool { return rank.Phase.Waits() }) &&
		!slices.ContainsFunc(ranks, func(rank protocol.Rank) bool { return rank.Phase <= protocol.Computing })
}

func hasCrashed(ranks []protocol.Rank) bool {
	return slices.ContainsFunc(ranks, func(rank protocol.Rank) bool { return rank.Phase == protocol.Crashed }) &&
		!slices.ContainsFunc(ranks, func(rank protocol.Rank) bool { return rank.Phase < protocol.Finalized })
}

// judge also counts the crash of a job whose script goes on and ends well.
func (h *hunter) judge(t *trial, s *session.Session, last *protocol.Snapshot, stdout string) error {
	switch t.verdict = failed; {
	case last.Divergence != nil:
		t.verdict, t.failure = void, last.Divergence.String()
	case last.Outcome == session.Hung:
		t.failure, t.hangs = "hangs", true
	case last.Outcome == session.Interrupted && t.cutShort:
		if t.manifest.Outcome, t.manifest.Cause = session.Crashed, "the job "+t.failure; t.hangs {
			t.manifest.Outcome = session.Hung
		}
	case last.Outcome == session.Crashed || slices.ContainsFunc(s.Jobs, func(job *session.Job) bool { return job.Outcome() == session.Crashed }):
		t.failure = "crashes"
	case last.ExitStatus != 0:
		t.failure = fmt.Sprint("exits with status ", last.ExitStatus)
	default:
		return h.check(t, stdout)
	}
	return nil
}

// check gives the user's command the job's standard output, in the job's directory.
func (h *hunter) check(t *trial, stdout string) error {
	const notExecutable, notFound = 126, 127
	if t.verdict = passed; h.Check == "" {
		return nil
	}
	input, err := os.Open(stdout)
	if err != nil {
		return err
	}
	defer input.Close()
	command := exec.CommandContext(h.ctx, "/bin/sh", "-c", h.Check)
	command.Dir, command.Stdin, command.WaitDelay = t.manifest.Directory, input, time.Second
	command.Env = append(command.Environ(), "UNHANG_SESSION="+t.path, "UNHANG_OUTPUT="+stdout)
	said, err := command.CombinedOutput()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case h.ctx.Err() != nil:
		return h.ctx.Err()
	case exited && (exit.ExitCode() == notExecutable || exit.ExitCode() == notFound):
		return fmt.Errorf("--check cannot be run: %s; it is a shell command, run in %s", strings.TrimSpace(string(said)), command.Dir)
	case exited:
		t.verdict, t.failure = failed, "fails its check"
	case !errors.Is(err, exec.ErrWaitDelay):
		return err
	}
	return nil
}
