package order

import (
	"errors"
	"io"
)

// Cut is the start of one thread's record, with some matches changed. Past it the thread runs free.
type Cut struct {
	Calls    uint64
	Polls    uint64 // that succeeded
	Postings uint64 // entries of Matches
	// Matches replaces entries of that lane, by their place from 0.
	Matches map[uint64]Choice
	// Probe, if set, is the match of one more probe, which succeeds after Failures polls have failed.
	Probe    *Choice
	Failures int64
}

// Cuts has them by rank and thread. A thread without one repeats only what it did before its first call.
type Cuts map[int]map[uint32]Cut

// Restrict makes all later cursors end at the cuts.
func (r *Reader) Restrict(cuts Cuts) { r.cuts = cuts }

// Cut returns a thread's cut, and whether the reader is restricted.
func (r *Reader) Cut(rank int, thread uint32) (Cut, bool) { return r.cuts[rank][thread], r.cuts != nil }

// cutter applies a Cut to one lane.
type cutter struct {
	Cut
	lane   Lane
	passed uint64 // entries of Matches, polls that succeeded, or calls
	ended  bool
}

func (c *cutter) next(read func() ([]Choice, error)) ([]Choice, error) {
	if c.ended {
		return nil, io.EOF
	}
	choices, err := read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	kept := 0
	for kept < len(choices) && c.keeps(&choices[kept]) {
		kept++
	}
	if err == nil && kept == len(choices) {
		return choices, nil
	}
	switch c.ended, choices = true, choices[:kept]; {
	case c.Probe != nil && c.lane == Polls:
		const whole = -1
		choices = append(choices, Choice{Value: c.Failures, A: whole})
	case c.Probe != nil && c.lane == Matches:
		choices = append(choices, *c.Probe)
	}
	return choices, nil
}

func (c *cutter) keeps(choice *Choice) bool {
	switch c.lane {
	case Polls:
		within := c.passed < c.Polls
		if choice.EndsPoll() {
			c.passed++
		}
		return within
	case Matches:
		if changed, found := c.Matches[c.passed]; found {
			*choice = changed
		} else if choice.A == Never {
			choice.A = AsPosted
		}
		c.passed++
		return c.passed <= c.Postings
	case Checks:
		return uint64(choice.Value) <= c.Calls
	case Atomics:
		return false // a ticket within the cut may come after one beyond it
	case Late:
		return true
	}
	c.passed += uint64(uint32(choice.A) - uint32(c.passed))
	if c.lane == Turns {
		return c.passed+1 < c.Calls // the last call may end otherwise
	}
	return c.passed <= c.Calls
}

// EndsPoll reports whether an entry of Polls is the last of a poll that succeeded.
func (c Choice) EndsPoll() bool {
	const noCompletion = -2
	return c.B == 0 && c.A != noCompletion
}
