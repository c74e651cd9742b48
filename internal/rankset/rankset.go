// Package rankset holds sets of MPI ranks as runs, written like "0-3,7".
package rankset

import (
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Set is an immutable set of ranks. The zero value is empty.
type Set struct {
	runs []run // ascending, neither overlapping nor touching
}

type run struct{ first, last int }

// Of returns the set of the given ranks, in any order.
func Of(ranks ...int) Set {
	if !slices.IsSorted(ranks) {
		ranks = slices.Sorted(slices.Values(ranks))
	}
	var s Set
	for _, rank := range ranks {
		s.extend(run{rank, rank})
	}
	return s
}

// Range returns the ranks from first to last, both included.
func Range(first, last int) Set {
	if last < first {
		return Set{}
	}
	return Set{[]run{{first, last}}}
}

// Parse reads the form that String writes.
func Parse(text string) (Set, error) {
	var runs []run
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr != nil || lastErr != nil || last < first {
			return Set{}, fmt.Errorf("%q is not a rank or a range of ranks; write a set like 0-3,7", part)
		}
		runs = append(runs, run{int(first), int(last)})
	}
	return fromRuns(runs), nil
}

func fromRuns(runs []run) Set {
	slices.SortFunc(runs, func(a, b run) int { return a.first - b.first })
	var s Set
	for _, r := range runs {
		s.extend(r)
	}
	return s
}

// extend adds a run that starts no earlier than the last one.
func (s *Set) extend(r run) {
	if n := len(s.runs); n > 0 && r.first <= s.runs[n-1].last+1 {
		s.runs[n-1].last = max(s.runs[n-1].last, r.last)
		return
	}
	s.runs = append(s.runs, r)
}

// Union returns the ranks that are in s or in any of the others.
func (s Set) Union(others ...Set) Set {
	runs := slices.Clone(s.runs)
	for _, other := range others {
		runs = append(runs, other.runs...)
	}
	return fromRuns(runs)
}

// Intersect returns the ranks that are in both sets.
func (s Set) Intersect(other Set) Set { return s.Minus(s.Minus(other)) }

// Minus returns the ranks of s that are not in other.
func (s Set) Minus(other Set) Set {
	var rest Set
	holes := other.runs
	for _, r := range s.runs {
		for len(holes) > 0 && holes[0].last < r.first {
			holes = holes[1:]
		}
		for _, hole := range holes {
			if hole.first > r.last {
				break
			}
			if hole.first > r.first {
				rest.extend(run{r.first, hole.first - 1})
			}
			r.first = hole.last + 1
		}
		if r.first <= r.last {
			rest.extend(r)
		}
	}
	return rest
}

// Contains reports whether rank is in the set.
func (s Set) Contains(rank int) bool {
	i := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].last >= rank })
	return i < len(s.runs) && s.runs[i].first <= rank
}

// Len returns the number of ranks.
func (s Set) Len() int {
	n := 0
	for _, r := range s.runs {
		n += r.last - r.first + 1
	}
	return n
}

// Empty reports whether the set has no rank.
func (s Set) Empty() bool { return len(s.runs) == 0 }

// Equal reports whether both sets hold the same ranks.
func (s Set) Equal(other Set) bool { return slices.Equal(s.runs, other.runs) }

// First returns the lowest rank, or -1 for an empty set.
func (s Set) First() int {
	if s.Empty() {
		return -1
	}
	return s.runs[0].first
}

// Last returns the highest rank, or -1 for an empty set.
func (s Set) Last() int {
	if s.Empty() {
		return -1
	}
	return s.runs[len(s.runs)-1].last
}

// Runs counts the stretches of consecutive ranks, which is what a set costs.
func (s Set) Runs() int { return len(s.runs) }

// Ranges yields the first and the last rank of each of those.
func (s Set) Ranges() iter.Seq2[int, int] {
	return func(yield func(first, last int) bool) {
		for _, r := range s.runs {
			if !yield(r.first, r.last) {
				return
			}
		}
	}
}

// All yields the ranks in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s.runs {
			for rank := r.first; rank <= r.last; rank++ {
				if !yield(rank) {
					return
				}
			}
		}
	}
}

func (s Set) String() string { return s.Brief(len(s.runs)) }

// Brief writes at most limit runs, and then the size of the whole set.
func (s Set) Brief(limit int) string {
	var text []byte
	for i, r := range s.runs {
		if i == limit {
			return fmt.Sprintf("%s,... (%d ranks)", text, s.Len())
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(r.first), 10)
		if r.last > r.first {
			text = strconv.AppendInt(append(text, '-'), int64(r.last), 10)
		}
	}
	return string(text)
}

// Phrase names the set in a sentence: "rank 3" or "ranks 0-2".
func (s Set) Phrase() string {
	if s.Len() == 1 {
		return "rank " + s.String()
	}
	return "ranks " + s.Brief(8)
}

// MarshalText makes a set a string in JSON.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}

// MarshalBinary lets gob carry a set.
func (s Set) MarshalBinary() ([]byte, error) { return s.MarshalText() }

// UnmarshalBinary is the inverse of MarshalBinary.
func (s *Set) UnmarshalBinary(data []byte) error { return s.UnmarshalText(data) }
