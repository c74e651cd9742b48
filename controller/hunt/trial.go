package hunt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/analysis/races"
	"unhang/controller"
	"unhang/controller/rerun"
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
	starved  bool // it is void only because the wrong thread was quicker
	repeats  bool // its failure has come about in a plain replay

	provocation session.Provocation
	flipped     *flippedMatch

	duration, silence time.Duration // the longest
}

// flippedMatch is a match as it was before its flip.
type flippedMatch struct {
	races.Match
	job int
}

func (h *hunter) open(t *trial, number int) (job *races.Job, release func(), err error) {
	s, err := session.Open(t.path)
	if err != nil {
		return nil, nil, err
	}
	stored, err := s.Job(number)
	if err == nil {
		job, err = h.read(stored)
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

// force replays an earlier run with a flip in one of its jobs. Where threads compete for the flipped message, it tries several times.
func (h *hunter) force(label string, base *trial, job int, flip controller.Flip) (t *trial, err error) {
	const attempts = 8
	for range attempts {
		if t, err = h.replay(label, base, job, flip); err != nil || !t.starved {
			break
		}
	}
	return t, err
}

// replay repeats an earlier run of the hunt. Job is the number of the one to flip, or 0.
func (h *hunter) replay(label string, base *trial, job int, flip controller.Flip) (*trial, error) {
	s, err := session.Open(base.path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	options := h.Job
	// What the earlier run wrote is the hunt's own, and the guard watches over the user's files.
	options.Launch, options.Stdin, options.Replay = nil, nil, &controller.Replay{Session: s, Job: job, Flip: flip, Options: rerun.Options{Consent: true}}
	if job == 0 && options.Timeout == 0 {
		options.Timeout = 2 * h.timeout() // so that a run that was only slow is not confirmed
	}
	return h.run(label, options)
}

// run runs the job once, and says how that went.
func (h *hunter) run(label string, options controller.Options) (t *trial, err error) {
	err = h.files.FromFreshStart(h.ctx, func() (err error) {
		t, err = h.launch(label, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	h.somePassed = h.somePassed || t.verdict == passed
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
	options.Output, options.Unlisted, options.Batch, options.Guard = t.path, true, true, h.files.Guard(h.first == nil)
	options.Timeout, options.Directory = cmp.Or(options.Timeout, h.timeout()), cmp.Or(h.files.Directory(), options.Directory)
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
	h.files.Note(s)
	if err := cmp.Or(h.ctx.Err(), last.Err); err != nil {
		return nil, err
	}
	if h.first == nil && !slices.ContainsFunc(s.Jobs, func(job *session.Job) bool { return job.Recorded }) {
		return nil, fmt.Errorf("there is nothing to hunt in: %s%s", strings.Join(s.Warnings, "; "), lastWords(last.Output))
	}
	if err := h.judge(t, s, last, stdout.Name()); err != nil {
		return nil, err
	}
	if t.hangs && options.Flips() && options.Replay.Flip.Plan.Contested != nil && controller.Starves(s, options.Replay.Job) {
		t.verdict, t.starved = void, true
	}
	return t, nil
}

func lastWords(output []session.Line) (text string) {
	const shown = 10
	for _, line := range output[max(0, len(output)-shown):] {
		text += "\n  " + line.Text
	}
	return text
}
