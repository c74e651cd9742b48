// Package order stores every outcome that a rank was free to have, which is all that replay needs.
// Each thread has one lane per kind of choice, and each lane is a sequence of chunks.
package order

import (
	"fmt"

	"unhang/cdc"
	"unhang/internal/chunk"
)

// Lane is a kind of choice, and the kind of its chunks.
type Lane uint32

// In Clocks, Random, Turns and Atomics, A is the low 32 bits of how many calls the thread had made.
const (
	Polls   Lane = iota // Value: polls that failed before; A: index; B: 1 if the call also reported the next
	Matches             // one per receive and probe. A: source in its communicator, or a marker; B: tag, or AsPosted
	Clocks              // Value: the reading; B: the clock, and above 5 bits how many readings before it were repeats
	Random              // Value: eight bytes; B: how many bytes of the request were left
	Turns               // Value: earlier postings on the channel; B: earlier wildcard postings
	Atomics             // Value: the ticket; B: the turnstile
	// Late settles entries of Matches whose chunk was written first. Value: the entry, from 1; A and B as there.
	Late
	// Checks lets a replay be compared without the journal. Value: calls so far; A: their hash.
	Checks
	lanes
)

// Markers in the lane Matches.
const (
	AsPosted  = -1
	Never     = -2 // not known to have taken a message
	Cancelled = -3
)

// Choice is one entry of a lane.
type Choice struct {
	Value int64
	A, B  int32
}

func (lane Lane) prediction() cdc.Prediction {
	if lane == Random || lane == Clocks {
		return cdc.None
	}
	return cdc.Previous
}

// coder turns choices into the payload of a chunk and back. It keeps its buffers.
type coder struct {
	polls   []cdc.Poll
	matches []cdc.Match
	columns [3][]int64
	raw     []byte
}

func (c *coder) encode(dst []byte, lane Lane, choices []Choice, effort cdc.Effort) []byte {
	switch lane {
	case Polls:
		c.polls = c.polls[:0]
		for _, choice := range choices {
			c.polls = append(c.polls, cdc.Poll{Failed: uint64(choice.Value), Index: choice.A, WithNext: choice.B != 0})
		}
		return cdc.AppendPolls(dst, c.polls, effort)
	case Matches:
		c.matches = c.matches[:0]
		for _, choice := range choices {
			c.matches = append(c.matches, cdc.Match{Source: choice.A, Tag: choice.B})
		}
		return cdc.AppendMatches(dst, c.matches, effort)
	}
	values, a, b := c.columns[0][:0], c.columns[1][:0], c.columns[2][:0]
	var last [clockKinds]int64
	for _, choice := range choices {
		value := choice.Value
		if lane == Clocks {
			// Clocks differ in unit and origin, so each is coded against its own last reading.
			value, last[choice.B&(clockKinds-1)] = value-last[choice.B&(clockKinds-1)], value
		}
		values, a, b = append(values, value), append(a, int64(choice.A)), append(b, int64(choice.B))
	}
	c.columns = [3][]int64{values, a, b}
	c.raw = cdc.AppendColumn(c.raw[:0], values, lane.prediction())
	c.raw = cdc.AppendColumn(c.raw, a, cdc.Previous)
	c.raw = cdc.AppendColumn(c.raw, b, cdc.None)
	return cdc.Compress(dst, c.raw, effort)
}

const clockKinds = 32

func (c *coder) decode(dst []Choice, lane Lane, payload []byte) (_ []Choice, err error) {
	switch lane {
	case Polls:
		c.polls, err = cdc.DecodePolls(c.polls[:0], payload)
		for _, poll := range c.polls {
			dst = append(dst, Choice{Value: int64(poll.Failed), A: poll.Index})
			if poll.WithNext {
				dst[len(dst)-1].B = 1
			}
		}
	case Matches:
		c.matches, err = cdc.DecodeMatches(c.matches[:0], payload)
		for _, match := range c.matches {
			dst = append(dst, Choice{A: match.Source, B: match.Tag})
		}
	default:
		dst, err = c.decodeColumns(dst, lane, payload)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", chunk.ErrDamaged, err)
	}
	return dst, nil
}

func (c *coder) decodeColumns(dst []Choice, lane Lane, payload []byte) (_ []Choice, err error) {
	if c.raw, err = cdc.Decompress(c.raw[:0], payload, 32*cdc.MaxBlock); err != nil {
		return nil, err
	}
	rest := c.raw
	for i, prediction := range []cdc.Prediction{lane.prediction(), cdc.Previous, cdc.None} {
		if c.columns[i], rest, err = cdc.ReadColumn(c.columns[i][:0], rest, prediction); err != nil {
			return nil, err
		}
		if len(c.columns[i]) != len(c.columns[0]) {
			return nil, cdc.ErrCorrupt
		}
	}
	var last [clockKinds]int64
	for i, value := range c.columns[0] {
		choice := Choice{value, int32(c.columns[1][i]), int32(c.columns[2][i])}
		if lane == Clocks {
			choice.Value += last[choice.B&(clockKinds-1)]
			last[choice.B&(clockKinds-1)] = choice.Value
		}
		dst = append(dst, choice)
	}
	return dst, nil
}
