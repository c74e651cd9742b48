package access

import (
	"errors"
	"iter"
	"sort"
)

// View is the part of a file that MPI_File_set_view has given a rank.
type View struct {
	Displacement int64 `json:"displacement"`
	// Type is the file type: its constructor, size, first byte, extent, the numbers of its arguments and
	// of the types that it is made of, then those arguments as MPI takes them, and then those types likewise.
	Type []int64 `json:"type"`
}

// Range is the bytes from Start up to End.
type Range struct{ Start, End int64 }

// Layout is a view as ranges of bytes, which repeat.
type Layout struct {
	tile
	displacement, size int64
	before             []int64 // how many bytes the earlier ranges hold
}

var errIntricate = errors.New("the view has too many ranges")

// Layout works out the view's ranges, in at most about that many steps.
func (v View) Layout(steps int) (*Layout, error) {
	f := flattener{words: v.Type, steps: steps}
	l := &Layout{tile: f.next(0), displacement: v.Displacement}
	for _, r := range l.ranges {
		l.before, l.size = append(l.before, l.size), l.size+r.End-r.Start
		f.damaged = f.damaged || r.End <= r.Start || l.size <= 0
	}
	switch {
	case f.damaged:
		return nil, ErrDamaged
	case f.steps < 0:
		return nil, errIntricate
	}
	return l, nil
}

// Len returns the number of ranges that repeat.
func (l *Layout) Len() int { return len(l.ranges) }

// Ranges yields where in the file some of the view's bytes lie. Ranges that touch are joined.
func (l *Layout) Ranges(offset, length int64) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		if l.size == 0 || length <= 0 || offset < 0 {
			return
		}
		base, within := l.displacement+offset/l.size*l.extent, offset%l.size
		i := sort.Search(len(l.before), func(i int) bool { return l.before[i] > within }) - 1
		start := base + l.ranges[i].Start + within - l.before[i]
		if l.isDense() {
			yield(Range{start, start + length})
			return
		}
		for open := (Range{start, start}); ; start = base + l.ranges[i].Start {
			if start != open.End {
				if !yield(open) {
					return
				}
				open.Start = start
			}
			open.End = start + min(length, base+l.ranges[i].End-start)
			if length -= open.End - start; length == 0 {
				yield(open)
				return
			}
			if i++; i == len(l.ranges) {
				i, base = 0, base+l.extent
			}
		}
	}
}
