// Package hunt runs a job again and again, in orders that MPI allows, until it fails, and then narrows the failure to one match.
package hunt

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"unhang/analysis/races"
	"unhang/controller"
	"unhang/controller/rerun"
	"unhang/internal/catalog"
	"unhang/internal/store"
	"unhang/session"
)

// Options say what to hunt in.
type Options struct {
	// Job is how to run it. With a Replay the hunt starts from that session. Output is for the failing session.
	Job controller.Options
	// Runs is the most that may look for a failure. Those that confirm and narrow one come on top.
	Runs int
	Seed uint64
	// Check is a shell command that judges each run that finishes.
	Check string
	// Consent allows overwriting files that were there before the hunt. Workdir runs elsewhere instead.
	Consent bool
	Workdir string
	// OnlyExplain is for a Replay. The hunt then looks for no other failure than that session's, and keeps no session.
	OnlyExplain bool
	// Say is told of each step.
	Say func(text string)
}

// Result is what a hunt found, and what it tried.
type Result struct {
	// Failure completes "The job ...". It and Session are empty if nothing was found.
	Failure string `json:"failure"`
	Session string `json:"session"`
	// NoRace says in a sentence why the failure is none, if that is known.
	NoRace string `json:"no_race,omitempty"`
	// Runs looked for a failure: the first as it came, then Flips and Delayed. Reruns confirmed and narrowed.
	Runs    int `json:"runs"`
	Flips   int `json:"flips"`
	Delayed int `json:"delayed"`
	Reruns  int `json:"reruns"`
	// Unreached flips did not come about, and Unconfirmed failures did not come back in a plain replay.
	Unreached   int `json:"unreached"`
	Unconfirmed int `json:"unconfirmed"`
	// Kinds counts the kinds of race seen, and KindsFlipped those that were tried.
	Kinds        int    `json:"kinds"`
	KindsFlipped int    `json:"kinds_flipped"`
	Sites        []Site `json:"sites"`
	Seed         uint64 `json:"seed"`
	// Culprit is nil unless the failure was narrowed to one match.
	Culprit *session.Culprit `json:"-"`
}

// Site is a racing call, with the flips that were tried there.
type Site struct {
	Site  string `json:"site"`
	Flips int    `json:"flips"`
}

type hunter struct {
	Options
	ctx     context.Context
	result  Result
	random  *rand.Rand
	scratch string
	trials  int
	files   *rerun.Series
	leads   leads
	norm    races.Norm
	first   *trial // its launch line, directory and input are those of all later runs
	// good is the most that a run has taken and passed, or zero if none has.
	good struct{ duration, silence time.Duration }
	// somePassed also counts the runs that narrow a failure.
	somePassed bool
	// needsNoError is true if the failure follows from an error that MPI returned. A run that still has one is no cure.
	needsNoError bool
}

// Run hunts. If the context ends once a failure is confirmed, that is kept as far as it is explained.
func Run(ctx context.Context, options Options) (_ Result, err error) {
	h := &hunter{Options: options, ctx: ctx, random: rand.New(rand.NewPCG(options.Seed, 0)), norm: races.Norm{}}
	h.leads.byClass = map[jobClass]*lead{}
	h.result.Seed, h.result.Sites = options.Seed, []Site{}
	if replay := options.Job.Replay; replay != nil {
		h.Job.Timeout = cmp.Or(h.Job.Timeout, replay.Session.Timeout)
	}
	if err := store.CheckFree(options.Job.Output); err != nil {
		return h.result, err
	}
	if h.scratch, err = MakeScratch(); err != nil {
		return h.result, err
	}
	defer os.RemoveAll(h.scratch)
	if h.files, err = newSeries(&h.Options, h.scratch); err != nil {
		return h.result, err
	}
	found, failing, err := h.search()
	if h.leads.sumUp(&h.result); failing == nil {
		return h.result, err
	}
	provocation := found.provocation
	provocation.Failure = failing.failure
	provocation.Culprit, err = h.explain(failing, found)
	h.result.Culprit = provocation.Culprit
	if h.OnlyExplain {
		h.result.Failure = failing.failure
		return h.result, err
	}
	if err != nil {
		h.Say(fmt.Sprintf("the failure was not narrowed: %v", err))
	}
	err = h.keep(failing, provocation)
	return h.result, err
}

// search returns the run that failed, and the one to keep for it.
func (h *hunter) search() (found, failing *trial, err error) {
	for h.result.Runs < h.Runs {
		h.result.Runs++
		if found, err = h.nextRun(); err != nil {
			return nil, nil, err
		}
		switch found.verdict {
		case passed:
			h.learn(found)
		case void:
			h.result.Unreached++
		case failed:
			if failing, err = h.confirm(found); failing != nil || err != nil {
				return found, failing, err
			}
			h.result.Unconfirmed++
		}
		if h.OnlyExplain {
			break
		}
		h.leads.discardUnused(found.path, h.first.path)
	}
	return nil, nil, nil
}

func (h *hunter) nextRun() (t *trial, err error) {
	label := fmt.Sprintf("run %d of %d, ", h.result.Runs, h.Runs)
	if h.OnlyExplain {
		label = ""
	}
	if h.first == nil {
		return h.firstRun(label)
	}
	for lead := h.leads.next(h.result); lead != nil; lead = h.leads.next(h.result) {
		if t, err = h.flip(label, lead); t != nil || err != nil {
			h.result.Flips++
			return t, err
		}
	}
	h.result.Delayed++
	return h.delay(label)
}

func (h *hunter) firstRun(label string) (t *trial, err error) {
	options, how := h.Job, "as it comes"
	if options.Replay != nil {
		how = "a replay of the session"
	}
	if h.first, err = h.run(label+how, options); err != nil {
		return nil, err
	}
	if h.first.repeats = options.Replay != nil && !h.first.cutShort; h.first.verdict == void {
		return nil, fmt.Errorf("the session cannot be hunted in, since its replay does not follow it: %s", h.first.failure)
	}
	return h.first, nil
}

// confirm replays a failed run plainly, with nothing forced but what it recorded. It returns nil if the failure may be unhang's doing.
func (h *hunter) confirm(found *trial) (*trial, error) {
	if found.repeats {
		return found, nil
	}
	h.result.Reruns++
	again, err := h.replay("in a plain replay", found, 0, controller.Flip{})
	natural := found.flipped == nil && (!found.hangs || found == h.first && !found.cutShort)
	switch {
	case err == nil && again.verdict == failed:
		found.repeats = true
		return again, nil
	case natural && err == nil:
		h.Say("the failure did not come back in its replay, so its cause lies outside the order of messages")
		return found, nil
	case err == nil && again.verdict == passed:
		h.learn(again)
	}
	return nil, err
}

// learn takes the races and the habits of a run that has passed.
func (h *hunter) learn(good *trial) {
	h.good.duration, h.good.silence = max(h.good.duration, good.duration), max(h.good.silence, good.silence)
	s, err := session.Open(good.path)
	if err != nil {
		return
	}
	defer s.Close()
	random := h.random
	if len(h.leads.all) == 0 {
		random = nil // the first flips are the likeliest ones, in every job
	}
	for _, stored := range s.Jobs {
		if err := h.learnFrom(good, stored, random); err != nil && h.ctx.Err() == nil {
			h.Say(fmt.Sprintf("its races are not known: %v", err))
		}
	}
}

func (h *hunter) learnFrom(good *trial, stored *session.Job, random *rand.Rand) error {
	job, err := h.read(stored)
	if err != nil {
		return err
	}
	candidates, err := job.Candidates(random, h.norm)
	h.leads.add(good, job, candidates)
	return err
}

// read opens a job. Long passes over its journal say how far they are, and end with the hunt.
func (h *hunter) read(stored *session.Job) (*races.Job, error) {
	const pause = 10 * time.Second
	job, err := races.Read(stored)
	if err != nil {
		return nil, err
	}
	var said time.Time
	before := 1.0
	job.Reading = func(done float64) error {
		if done < before || done == 1 {
			said = time.Now() // a pass begins or ends
		} else if time.Since(said) > pause {
			said = time.Now()
			h.Say(fmt.Sprintf("looking at its races: %.0f%% of the journal read", 100*done))
		}
		before = done
		return h.ctx.Err()
	}
	return job, nil
}

func (h *hunter) keep(failing *trial, provocation session.Provocation) error {
	manifest := failing.manifest
	manifest.ReplayOf, manifest.Provocation = "", &provocation
	dir, err := catalog.Adopt(failing.path, h.Job.Output, catalog.NewName("hunt"), manifest)
	if err != nil && h.Job.Output != "" {
		h.Say(fmt.Sprintf("%v; the session goes among your others", err))
		dir, err = catalog.Adopt(failing.path, "", catalog.NewName("hunt"), manifest)
	}
	h.result.Failure, h.result.Session = failing.failure, string(dir)
	return err
}

// timeout is the user's, else a multiple of the longest silence in a good run. Until there is one, see watch.
func (h *hunter) timeout() time.Duration {
	const least, margin, unknown = 3 * time.Second, 10, 10 * time.Minute
	if h.good.duration == 0 {
		if h.first == nil {
			return cmp.Or(h.Job.Timeout, unknown)
		}
		return cmp.Or(h.Job.Timeout, max(allWaiting, h.first.silence))
	}
	return cmp.Or(h.Job.Timeout, max(least, margin*h.good.silence))
}
