package cdc

import (
	"encoding/binary"
	"math"
	"sync"
)

// Poll is one completion that a Test, Waitany, Waitsome or Iprobe call
// reported, after Failed polls that reported nothing.
type Poll struct {
	Failed   uint64
	Index    int32 // position in the request array, or Whole or NoCompletion
	WithNext bool  // the same call also reported the next entry
}

// Values of Poll.Index that are no position.
const (
	Whole        = -1 // the call has no index, or no request was active
	NoCompletion = -2 // the entry holds only failures
)

// The two ways to store the indices of a block.
const (
	asColumn = iota
	asMoves
)

const (
	// At Fast, moves are used if at most one completion in this many has one.
	fewMoves   = 8
	sampleSize = 1024
)

// pollCoder holds the buffers for one block.
type pollCoder struct {
	packer   packer
	unpacker unpacker
	mover    mover
	postings postings

	tables                  Tables
	unindexedAt, unindexed  []int64 // entries whose Index is negative
	indices                 []int64 // of all other entries
	moves                   []Move
	moveIndices, moveDelays []int64
}

var pollCoders = sync.Pool{New: func() any { return new(pollCoder) }}

// AppendPolls appends one compressed block, which may begin or end in the
// middle of a call. It panics on more than [MaxBlock] polls.
func AppendPolls(dst []byte, polls []Poll, e Effort) []byte {
	dst = appendBlockLength(dst, len(polls))
	if len(polls) == 0 {
		return dst
	}
	c := pollCoders.Get().(*pollCoder)
	defer pollCoders.Put(c)
	c.packer.effort = e
	c.split(polls)
	dst = c.packer.positions(dst, c.tables.UnmatchedAt, len(polls))
	dst = c.packer.column(dst, c.tables.UnmatchedCount, None)
	dst = c.packer.positions(dst, c.tables.WithNext, len(polls))
	dst = c.packer.positions(dst, c.unindexedAt, len(polls))
	dst = c.packer.column(dst, c.unindexed, None)
	return c.appendIndices(dst, polls)
}

func appendBlockLength(dst []byte, n int) []byte {
	if n > MaxBlock {
		panic("cdc: a block holds at most MaxBlock entries")
	}
	return binary.AppendUvarint(dst, uint64(n))
}

func (c *pollCoder) split(polls []Poll) {
	t := &c.tables
	t.WithNext, t.UnmatchedAt, t.UnmatchedCount = t.WithNext[:0], t.UnmatchedAt[:0], t.UnmatchedCount[:0]
	c.unindexedAt, c.unindexed = c.unindexedAt[:0], c.unindexed[:0]
	indices := resize(c.indices, len(polls))[:0]
	for i, poll := range polls {
		t.note(i, poll.Failed, poll.WithNext)
		if poll.Index >= 0 {
			indices = append(indices, int64(poll.Index))
			continue
		}
		c.unindexedAt = append(c.unindexedAt, int64(i))
		c.unindexed = append(c.unindexed, int64(poll.Index))
	}
	c.indices = indices
}

func (c *pollCoder) appendIndices(dst []byte, polls []Poll) []byte {
	if c.packer.effort != Best {
		// Finding moves is slowest where they help least, so a sample goes first.
		promising := len(polls) < 4*sampleSize || c.findFewMoves(polls[len(polls)/2:][:sampleSize])
		if promising && c.findFewMoves(polls) {
			return c.appendAsMoves(dst)
		}
		return c.appendAsColumn(dst)
	}
	if !c.findMoves(polls) {
		return c.appendAsColumn(dst)
	}
	start := len(dst)
	dst = c.appendAsColumn(dst)
	middle := len(dst)
	dst = c.appendAsMoves(dst)
	if len(dst)-middle < middle-start {
		return append(dst[:start], dst[middle:]...)
	}
	return dst[:middle]
}

// findMoves reports false if polls cannot be coded as moves.
func (c *pollCoder) findMoves(polls []Poll) bool {
	if !c.postings.number(polls) {
		return false
	}
	c.moves = c.mover.appendMoves(c.moves[:0], c.postings.order)
	return true
}

func (c *pollCoder) findFewMoves(polls []Poll) bool {
	return c.findMoves(polls) && len(c.moves)*fewMoves <= len(c.postings.order)-len(c.postings.slots)
}

func (c *pollCoder) appendAsColumn(dst []byte) []byte {
	return c.packer.column(append(dst, asColumn), c.indices, None)
}

func (c *pollCoder) appendAsMoves(dst []byte) []byte {
	c.moveIndices, c.moveDelays = moveColumns(c.moveIndices, c.moveDelays, c.moves)
	dst = c.packer.column(append(dst, asMoves), c.postings.slots, Previous)
	dst = c.packer.column(dst, c.moveIndices, Previous)
	return c.packer.column(dst, c.moveDelays, None)
}

// DecodePolls appends the polls of src, which is exactly one block.
func DecodePolls(dst []Poll, src []byte) ([]Poll, error) {
	c := pollCoders.Get().(*pollCoder)
	defer pollCoders.Put(c)
	u, t := &c.unpacker, &c.tables
	u.src, u.err = src, nil
	n := u.number(MaxBlock)
	if n == 0 {
		return dst, u.finish()
	}
	t.UnmatchedAt = u.positions(t.UnmatchedAt, n)
	t.UnmatchedCount = u.exactly(t.UnmatchedCount, len(t.UnmatchedAt))
	t.WithNext = u.positions(t.WithNext, n)
	c.unindexedAt = u.positions(c.unindexedAt, n)
	c.unindexed = u.exactly(c.unindexed, len(c.unindexedAt))
	if u.err != nil {
		return dst, u.err
	}
	if !within(c.unindexed, math.MinInt32, -1) {
		return dst, errBadIndex
	}

	whole, polls := extend(dst, n)
	t.spread(polls)
	for i, position := range c.unindexedAt {
		polls[position].Index = int32(c.unindexed[i])
	}
	if err := c.readIndices(polls); err != nil {
		return dst, err
	}
	indices := c.indices
	for i := range polls {
		if polls[i].Index >= 0 {
			polls[i].Index, indices = int32(indices[0]), indices[1:]
		}
	}
	return whole, nil
}

var errBadIndex = corrupt("a request index is out of range")

// readIndices fills c.indices from the rest of the block.
func (c *pollCoder) readIndices(polls []Poll) error {
	u, p, count := &c.unpacker, &c.postings, len(polls)-len(c.unindexedAt)
	if u.number(asMoves) == asColumn {
		c.indices = u.exactly(c.indices, count)
		if !within(c.indices, 0, math.MaxInt32) {
			return errBadIndex
		}
		return u.finish()
	}

	p.slots = u.column(p.slots, count)
	total := count + len(p.slots)
	c.moveIndices = u.column(c.moveIndices, total)
	c.moveDelays = u.exactly(c.moveDelays, len(c.moveIndices))
	err := u.finish()
	if err != nil {
		return err
	}
	if !within(p.slots, 0, math.MaxInt32) {
		return errBadIndex
	}
	if !within(c.moveIndices, 0, int64(total)) || !within(c.moveDelays, -int64(total), int64(total)) {
		return errBadMove
	}
	c.moves = resize(c.moves, len(c.moveIndices))
	for i := range c.moves {
		c.moves[i] = Move{int32(c.moveIndices[i]), int32(c.moveDelays[i])}
	}
	if p.order, err = ApplyMoves(p.order[:0], total, c.moves); err != nil {
		return err
	}
	c.indices, err = p.resolve(c.indices[:0], polls)
	return err
}
