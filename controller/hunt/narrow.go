package hunt

import (
	"fmt"
	"slices"
	"time"

	"unhang/analysis/findings"
	"unhang/analysis/races"
	"unhang/controller"
	"unhang/session"
)

// narrower looks for the one match with which a run fails and without which it passes.
type narrower struct {
	*hunter
	failing *trial
	job     *races.Job
	flipped races.Choice // the one that the hunt forced, if any
	tested  []races.Suspect
}

const (
	likeliest = 3 // suspects that are tested before all matches are bisected
	// Without a good run, no route stands out, and a job that mostly fails cannot be bisected.
	likeliestWithoutGoodRun = 8
	mostRepeats             = 6
)

// narrow returns nil if no single match is to blame.
func (h *hunter) narrow(failing, found *trial) (*session.Culprit, error) {
	numbers, err := suspectedJobs(failing, found)
	if err != nil {
		return nil, err
	}
	for _, number := range numbers {
		if culprit, err := h.narrowIn(number, failing, found); culprit != nil || err != nil {
			return culprit, err
		}
	}
	return nil, nil
}

// suspectedJobs returns the flipped job, the one that failed, and then those before it, since any may have spoilt what a later one reads.
func suspectedJobs(failing, found *trial) (numbers []int, err error) {
	s, err := session.Open(failing.path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	failed, err := s.Job(0)
	if err != nil {
		return nil, err
	}
	for _, job := range slices.Backward(s.Jobs[:failed.Number]) {
		if found.flipped != nil && found.flipped.job == job.Number {
			numbers = slices.Insert(numbers, 0, job.Number)
		} else if job.Recorded {
			numbers = append(numbers, job.Number)
		}
	}
	return numbers, nil
}

func (h *hunter) narrowIn(number int, failing, found *trial) (*session.Culprit, error) {
	job, release, err := h.open(failing, number)
	if err != nil {
		return nil, err
	}
	defer release()
	n := &narrower{hunter: h, failing: failing, job: job}
	suspects, err := job.Suspects(h.norm)
	if err != nil {
		return nil, err
	}
	tried := likeliest
	if h.good.duration == 0 {
		tried = likeliestWithoutGoodRun
	}
	suspects = suspects[:min(len(suspects), tried)]
	if found.flipped != nil && found.flipped.job == number {
		if suspect, known := job.Flipped(found.flipped.Match); known {
			n.flipped, suspects = suspect.Choice, slices.Insert(suspects, 0, suspect)
		}
	}
	if culprit, err := n.testEach(suspects); culprit != nil || err != nil {
		return culprit, err
	}
	choice, err := n.bisect()
	if choice == (races.Choice{}) || err != nil {
		return nil, err
	}
	if suspects, err = job.Undoings(choice); err != nil {
		return nil, err
	}
	if len(suspects) > likeliest {
		suspects = append(suspects[:likeliest-1], suspects[len(suspects)-1])
	}
	return n.testEach(suspects)
}

func (n *narrower) testEach(suspects []races.Suspect) (*session.Culprit, error) {
	for _, s := range suspects {
		if slices.ContainsFunc(n.tested, func(t races.Suspect) bool { return t.Choice == s.Choice && t.Instead == s.Instead }) {
			continue
		}
		n.tested = append(n.tested, s)
		if culprit, err := n.test(s); culprit != nil || err != nil {
			return culprit, err
		}
	}
	return nil, nil
}

func (n *narrower) test(s races.Suspect) (*session.Culprit, error) {
	without, err := n.undo("without", n.failing, n.job, s)
	if err != nil || without.verdict == void {
		return nil, err
	}
	evidence, repeats := session.Confirmed, 0
	if without.verdict == failed {
		if evidence, repeats, err = n.followRecurrence(without, s); evidence == "" || err != nil {
			return nil, err
		}
	}
	if fails, err := n.failsWith(s.Match); !fails || err != nil {
		return nil, err
	}
	good, release, err := n.open(without, n.job.Stored.Number)
	if err != nil {
		return nil, err
	}
	defer release()
	if n.needsNoError && findings.HadErrors(good.Stored) {
		n.result.NoRace = wrongInAnyOrder
		return nil, nil
	}
	n.result.NoRace = ""
	culprit := n.job.Culprit(s, good, evidence)
	culprit.Repeats = repeats
	return culprit, nil
}

func (n *narrower) replayWith(label string, base *trial, job *races.Job, plan *races.Plan, impossible error) (*trial, error) {
	const lateBy = 300 * time.Millisecond
	if impossible != nil {
		return &trial{verdict: void}, n.ctx.Err()
	}
	n.result.Reruns++
	return n.force(label, base, job.Stored.Number, controller.Flip{Plan: plan, LateBy: min(lateBy, n.timeout()/2)})
}

func describe(job *races.Job, match races.Match) string {
	return fmt.Sprintf("the match %s%s", match.FlipName(match.Took.Rank), job.Sites[match.Posted.Site].At())
}

func (n *narrower) undo(label string, base *trial, job *races.Job, s races.Suspect) (*trial, error) {
	plan, impossible := job.Undo(s)
	return n.replayWith(label+" "+describe(job, s.Match), base, job, plan, impossible)
}

// failsWith lets all that depends on a match run free, twice, since a job that often fails may do so once by chance.
func (n *narrower) failsWith(match races.Match) (bool, error) {
	times := 2
	if match.Choice == n.flipped {
		times = 1
	}
	plan, impossible := n.job.Flip(match.Choice, match.Took.Rank)
	for range times {
		if t, err := n.replayWith("with "+describe(n.job, match), n.failing, n.job, plan, impossible); err != nil || t.verdict != failed {
			return false, err
		}
	}
	return true, nil
}

// followRecurrence is for a race that the job loses in many places. It undoes one after the other. The evidence is empty if that leads nowhere.
func (n *narrower) followRecurrence(t *trial, s races.Suspect) (evidence session.Evidence, repeats int, err error) {
	for ; t.verdict == failed && s.Differs(); repeats++ {
		job, release, err := n.open(t, n.job.Stored.Number)
		if err != nil {
			return "", 0, nil // it has failed before it got there
		}
		suspects, err := job.Suspects(n.norm)
		next := slices.IndexFunc(suspects, func(other races.Suspect) bool { return other.Route == s.Route && other.Differs() })
		switch {
		case err != nil:
		case next >= 0 && repeats < mostRepeats:
			t, err = n.undo("further on, also without", t, job, suspects[next])
		case next >= 0 && t.hangs && job.Progress() >= 2*n.job.Progress():
			evidence, t = session.Recurring, &trial{verdict: void}
		default:
			t = &trial{verdict: void}
		}
		if release(); err != nil {
			return "", 0, err
		}
	}
	if t.verdict == passed {
		evidence = session.Confirmed
	}
	return evidence, repeats, nil
}

// bisect finds the first match after which the job fails even if all later ones run free.
func (n *narrower) bisect() (races.Choice, error) {
	var none races.Choice
	matches, err := n.job.Matches()
	if matches == 0 || err != nil {
		return none, err
	}
	failsAfter := func(kept int) (bool, error) {
		plan, impossible := n.job.FreeFrom(kept)
		t, err := n.replayWith(fmt.Sprintf("with the first %d of %d wildcard matches", kept, matches), n.failing, n.job, plan, impossible)
		return err == nil && t.verdict == failed, err
	}
	if n.good.duration == 0 {
		if always, err := failsAfter(0); always || err != nil {
			return none, err
		}
	}
	passes, fails := 0, matches
	for fails-passes > 1 {
		middle := (passes + fails) / 2
		does, err := failsAfter(middle)
		if err != nil {
			return none, err
		}
		if does {
			fails = middle
		} else {
			passes = middle
		}
	}
	return n.job.NthMatch(fails - 1)
}
