package hunt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/analysis/races"
	"unhang/controller"
	"unhang/controller/agent"
	"unhang/session"
)

type verdict uint8

const (
	passed verdict = iota
	failed
	void // it did not take the order that was asked for, and says nothing about the program
)

// trial is one run.
type trial struct {
	path     string
	manifest session.Manifest
	verdict  verdict
	failure  string // completes "The job ..."; if void, why
	hangs    bool
	cutShort bool // the hunt ended it
	repeats  bool // its failure has come about in a plain replay

	provocation session.Provocation
	flipped     *races.Mark

	duration, silence time.Duration // the longest
}

// allWaiting is how long all ranks may wait in MPI before any run has shown what is usual.
const allWaiting = 10 * time.Second

func (t *trial) open(number int) (job *races.Job, release func(), err error) {
	s, err := session.Open(t.path)
	if err != nil {
		return nil, nil, err
	}
	stored, err := s.Job(number)
	if err == nil {
		job, err = read(stored)
	}
	if err != nil {
		s.Close()
	}
	return job, s.Close, err
}

// input returns a file with what the run was given on its standard input.
func (t *trial) input() (*os.File, error) {
	s, err := session.Open(t.path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return copyOfInput(s, t.path+".input")
}

// replay repeats an earlier run of the hunt, in which job, unless nil, is the one to flip.
func (h *hunter) replay(label string, job *races.Job, base *trial, flip controller.Flip) (*trial, error) {
	s, err := session.Open(base.path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	options := h.Job
	// What the earlier run wrote is the hunt's own, and the guard watches over the user's files.
	options.Launch, options.Stdin, options.Replay = nil, nil, &controller.Replay{Session: s, Flip: flip, Consent: true}
	if job != nil {
		options.Replay.Job = job.Stored.Number
	} else if options.Timeout == 0 {
		options.Timeout = 2 * h.timeout() // so that a run that was only slow is not confirmed
	}
	return h.run(label, options)
}

// run runs the job once, and says how that went.
func (h *hunter) run(label string, options controller.Options) (t *trial, err error) {
	for retry := true; retry; {
		if err = cmp.Or(h.ctx.Err(), h.files.reset()); err != nil {
			return nil, err
		}
		t, err = h.launch(label, options)
		if refusal, refused := errors.AsType[controller.Refusal](err); refused {
			err = h.files.allow(refusal.Path)
			retry = err == nil
		} else {
			retry = false
		}
	}
	if err != nil {
		return nil, err
	}
	outcome := map[verdict]string{passed: "passes", failed: "the job " + t.failure, void: "that order did not come about"}[t.verdict]
	h.Say(fmt.Sprintf("%s: %s (%.1fs)", label, outcome, t.duration.Seconds()))
	return t, nil
}

func (h *hunter) launch(label string, options controller.Options) (*trial, error) {
	h.trials++
	t := &trial{path: filepath.Join(h.scratch, fmt.Sprint(h.trials))}
	stdout, err := os.Create(filepath.Join(h.scratch, "stdout"))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	if h.Check != "" {
		options.Stdout = stdout
	}
	options.Output, options.Unlisted, options.Batch, options.Guard = t.path, true, true, h.files.guard(h.first == nil)
	options.Timeout, options.Directory = cmp.Or(options.Timeout, h.timeout()), cmp.Or(h.files.directory, options.Directory)
	run, err := controller.Start(options)
	if err != nil {
		return nil, err
	}
	last := h.watch(label, run, t)
	run.Close()
	s, err := session.Open(t.path)
	if err != nil {
		return nil, cmp.Or(last.Err, err)
	}
	defer s.Close()
	t.manifest, t.duration = s.Manifest, s.Duration
	h.files.note(s)
	if err := cmp.Or(h.ctx.Err(), last.Err); err != nil {
		return nil, err
	}
	if h.first == nil && !slices.ContainsFunc(s.Jobs, func(job *session.Job) bool { return job.Recorded }) {
		return nil, fmt.Errorf("there is nothing to hunt in: %s%s", strings.Join(s.Warnings, "; "), lastWords(last.Output))
	}
	return t, h.judge(t, last, stdout.Name())
}

func lastWords(output []session.Line) (text string) {
	const shown = 10
	for _, line := range output[max(0, len(output)-shown):] {
		text += "\n  " + line.Text
	}
	return text
}

// watch follows a run to its end. It ends one that communicates for ever, a first one in which all ranks
// only wait, and one whose launcher outlives a crash, as Open MPI's sometimes does.
func (h *hunter) watch(label string, run *controller.Run, t *trial) (last *controller.Snapshot) {
	const slowdown, slack, lingering, reminder = 20, time.Minute, 3 * time.Second, 30 * time.Second
	notices, remindAt, done := 0, reminder, h.ctx.Done()
	for {
		select {
		case <-done:
			done = nil
			run.Do(controller.End{})
			continue
		case last = <-run.Snapshots():
		}
		for ; h.first == nil && notices < len(last.Notices); notices++ {
			h.Say(last.Notices[notices].Text)
		}
		if last.Phase == controller.Ended {
			return last
		}
		if last.Elapsed > remindAt {
			h.Say(fmt.Sprintf("%s: still running after %s", label, remindAt))
			remindAt *= 2
		}
		if last.Phase != controller.Running || t.cutShort {
			continue
		}
		t.silence = max(t.silence, last.Verdict.Silence)
		switch {
		case h.good.duration > 0 && last.Elapsed > slowdown*h.good.duration+slack:
			t.failure = fmt.Sprintf("does not end: it ran for more than %d times as long as good runs", slowdown)
		case h.first == nil && h.Job.Timeout == 0 && last.Verdict.Silence > allWaiting && onlyWait(last.Ranks):
			t.failure = "hangs"
		case last.Verdict.Silence > lingering && hasCrashed(last.Ranks):
			t.failure = "crashes"
		default:
			continue
		}
		t.hangs = !hasCrashed(last.Ranks)
		t.cutShort = true
		run.Do(controller.End{})
	}
}

func onlyWait(ranks []agent.Rank) bool {
	return slices.ContainsFunc(ranks, func(rank agent.Rank) bool { return rank.Phase.Waits() }) &&
		!slices.ContainsFunc(ranks, func(rank agent.Rank) bool { return rank.Phase <= agent.Computing })
}

func hasCrashed(ranks []agent.Rank) bool {
	return slices.ContainsFunc(ranks, func(rank agent.Rank) bool { return rank.Phase == agent.Crashed }) &&
		!slices.ContainsFunc(ranks, func(rank agent.Rank) bool { return rank.Phase < agent.Finalized })
}

func (h *hunter) judge(t *trial, last *controller.Snapshot, stdout string) error {
	switch t.verdict = failed; {
	case last.Divergence != nil:
		t.verdict, t.failure = void, last.Divergence.String()
	case last.Outcome == session.Hung:
		t.failure, t.hangs = "hangs", true
	case last.Outcome == session.Interrupted && t.cutShort:
		if t.manifest.Outcome, t.manifest.Cause = session.Crashed, "the job "+t.failure; t.hangs {
			t.manifest.Outcome = session.Hung
		}
	case last.Outcome == session.Crashed:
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
