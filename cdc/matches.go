package cdc

import (
	"math"
	"sync"
)

// Match is the outcome of one posted receive or probe. Negative values are the
// caller's markers. {-1, -1}, meant for "as posted", is the cheapest to store.
type Match struct {
	Source, Tag int32
}

var asPosted = Match{-1, -1}

// matchCoder holds the buffers for one block.
type matchCoder struct {
	packer   packer
	unpacker unpacker
	// The table of entries other than asPosted.
	positions, sources, tags []int64
}

var matchCoders = sync.Pool{New: func() any { return new(matchCoder) }}

// AppendMatches appends one compressed block of matches, given in posting
// order. It panics on more than [MaxBlock].
func AppendMatches(dst []byte, matches []Match, e Effort) []byte {
	dst = appendBlockLength(dst, len(matches))
	if len(matches) == 0 {
		return dst
	}
	c := matchCoders.Get().(*matchCoder)
	defer matchCoders.Put(c)
	c.packer.effort = e
	positions, sources, tags := c.positions[:0], c.sources[:0], c.tags[:0]
	for i, match := range matches {
		if match != asPosted {
			positions = append(positions, int64(i))
			sources = append(sources, int64(match.Source))
			tags = append(tags, int64(match.Tag))
		}
	}
	c.positions, c.sources, c.tags = positions, sources, tags
	dst = c.packer.positions(dst, positions, len(matches))
	dst = c.packer.column(dst, sources, None)
	// Tags often count steps or pieces of work.
	return c.packer.column(dst, tags, Previous)
}

// DecodeMatches appends the matches of src, which is exactly one block.
func DecodeMatches(dst []Match, src []byte) ([]Match, error) {
	c := matchCoders.Get().(*matchCoder)
	defer matchCoders.Put(c)
	u := &c.unpacker
	u.src, u.err = src, nil
	n := u.number(MaxBlock)
	if n == 0 {
		return dst, u.finish()
	}
	c.positions = u.positions(c.positions, n)
	c.sources = u.exactly(c.sources, len(c.positions))
	c.tags = u.exactly(c.tags, len(c.positions))
	if err := u.finish(); err != nil {
		return dst, err
	}
	if !within(c.sources, math.MinInt32, math.MaxInt32) || !within(c.tags, math.MinInt32, math.MaxInt32) {
		return dst, corrupt("a source or tag is out of range")
	}
	whole, matches := extend(dst, n)
	for i := range matches {
		matches[i] = asPosted
	}
	for i, position := range c.positions {
		matches[position] = Match{int32(c.sources[i]), int32(c.tags[i])}
	}
	return whole, nil
}
