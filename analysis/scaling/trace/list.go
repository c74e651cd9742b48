package trace

import (
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
)

// List is a list of ranks, as boxes with strides in several dimensions.
type List []Box

// Box is the ranks that lie at multiples of its strides from Start.
type Box struct {
	Start int64
	Dims  []Dim // the fastest first
}

// Dim is one dimension of a Box.
type Dim struct{ Count, Stride int64 }

// ListOf compresses ranks and keeps their order.
func ListOf[Rank int | int32](ranks []Rank) List {
	list := make(List, len(ranks))
	for i, rank := range ranks {
		list[i].Start = int64(rank)
	}
	for length := -1; length != len(list); {
		length, list = len(list), list.stack()
	}
	return slices.Clone(list)
}

// stack gives equal boxes at equal distances one more dimension.
func (l List) stack() List {
	stacked := l[:0]
	for i := 0; i < len(l); {
		box, count := l[i], l.evenRun(i)
		if count == 2 && l.evenRun(i+1) > 2 {
			count = 1 // any two are at equal distances, so the second goes to the longer run
		}
		if count > 1 {
			box.Dims = append(slices.Clip(box.Dims), Dim{int64(count), l[i+1].Start - box.Start})
		}
		stacked, i = append(stacked, box), i+count
	}
	return stacked
}

func (l List) evenRun(from int) int {
	end := from + 1
	for end < len(l) && slices.Equal(l[end].Dims, l[from].Dims) && l[end].Start-l[end-1].Start == l[from+1].Start-l[from].Start {
		end++
	}
	return end - from
}

// Len returns the number of ranks.
func (b Box) Len() int {
	count := 1
	for _, dim := range b.Dims {
		count *= int(dim.Count)
	}
	return count
}

// Len returns the number of ranks.
func (l List) Len() (count int) {
	for _, box := range l {
		count += box.Len()
	}
	return count
}

// All yields the ranks in order.
func (l List) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, box := range l {
			for n := range int64(box.Len()) {
				rank := box.Start
				for _, dim := range box.Dims {
					rank, n = rank+n%dim.Count*dim.Stride, n/dim.Count
				}
				if !yield(int(rank)) {
					return
				}
			}
		}
	}
}

// Contains reports whether an ascending list has the rank.
func (l List) Contains(rank int) bool {
	after := sort.Search(len(l), func(i int) bool { return l[i].Start > int64(rank) })
	if after == 0 {
		return false
	}
	rest := int64(rank) - l[after-1].Start
	for _, dim := range slices.Backward(l[after-1].Dims) {
		if rest/dim.Stride >= dim.Count {
			return false
		}
		rest %= dim.Stride
	}
	return rest == 0
}

// Equal reports whether both lists are written alike.
func (l List) Equal(other List) bool {
	return slices.EqualFunc(l, other, func(a, b Box) bool { return a.Start == b.Start && slices.Equal(a.Dims, b.Dims) })
}

// String is like "0-12 by 4", or with more dimensions "5-6 (2 times, 4 apart)".
func (b Box) String() string {
	if len(b.Dims) == 0 {
		return fmt.Sprint(b.Start)
	}
	first := b.Dims[0]
	last := b.Start + (first.Count-1)*first.Stride
	text := fmt.Sprintf("%d-%d", b.Start, last)
	if first.Stride != 1 && first.Count == 2 && len(b.Dims) == 1 {
		text = fmt.Sprintf("%d, %d", b.Start, last)
	} else if first.Stride != 1 && first.Count == 2 {
		text = fmt.Sprintf("%d and %d", b.Start, last)
	} else if first.Stride != 1 {
		text += fmt.Sprint(" by ", first.Stride)
	}
	for _, dim := range b.Dims[1:] {
		text += fmt.Sprintf(" (%d times, %d apart)", dim.Count, dim.Stride)
	}
	return text
}

func (l List) String() string {
	const most = 6
	var boxes []string
	for _, box := range l[:min(len(l), most)] {
		boxes = append(boxes, box.String())
	}
	if len(l) > most {
		boxes = append(boxes, fmt.Sprintf("... (%d ranks)", l.Len()))
	}
	return strings.Join(boxes, ", ")
}

// Phrase names the list in a sentence: "rank 3" or "ranks 0-2".
func (l List) Phrase() string {
	if l.Len() == 1 {
		return "rank " + l.String()
	}
	return "ranks " + l.String()
}

// spans collects ranks that come in ascending order.
type spans struct {
	bounds [][2]int32
	count  int
}

func (s *spans) add(rank int) {
	if s.count++; len(s.bounds) > 0 && s.bounds[len(s.bounds)-1][1] == int32(rank) {
		s.bounds[len(s.bounds)-1][1]++
	} else {
		s.bounds = append(s.bounds, [2]int32{int32(rank), int32(rank + 1)})
	}
}

func (s *spans) appendTo(ranks []int32) []int32 {
	for _, bound := range s.bounds {
		for rank := bound[0]; rank < bound[1]; rank++ {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (s *spans) list() List { return ListOf(s.appendTo(nil)) }
