package iocheck

import (
	"maps"
	"slices"
	"sort"

	"unhang/internal/rankset"
)

// Coverage has a set of bytes for each of some ranks.
type Coverage map[int]*Bytes

// Bytes is ranges in order, none touching another.
type Bytes []Range

// From returns the first range that holds the byte at an offset, or a later one.
func (b Bytes) From(offset int64) (r Range, found bool) {
	if i := sort.Search(len(b), func(i int) bool { return b[i].End > offset }); i < len(b) {
		return b[i], true
	}
	return r, false
}

func (c Coverage) of(rank int32) *Bytes {
	bytes := c[int(rank)]
	if bytes == nil {
		bytes = new(Bytes)
		c[int(rank)] = bytes
	}
	return bytes
}

func (c Coverage) ranks() rankset.Set { return rankset.Of(slices.Collect(maps.Keys(c))...) }

// hull returns the range from the first byte of any rank to the last.
func (c Coverage) hull() Range {
	hull := Range{Start: endless}
	for _, bytes := range c {
		hull = Range{Start: min(hull.Start, (*bytes)[0].Start), End: max(hull.End, (*bytes)[len(*bytes)-1].End)}
	}
	return hull
}

// extend adds a range that starts no earlier than any before.
func (b *Bytes) extend(r Range) {
	if last := len(*b) - 1; last >= 0 && (*b)[last].End >= r.Start {
		(*b)[last].End = max((*b)[last].End, r.End)
	} else {
		*b = append(*b, r)
	}
}
