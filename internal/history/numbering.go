package history

import "sort"

// numbering ties the places of a rank's operations to their numbers in the journal. Both ascend.
type numbering []run

// run is operations whose places and numbers both follow each other.
type run struct {
	first  uint64
	index  int32
	length int32
}

func (n *numbering) add(index int32, number uint64) {
	if len(*n) > 0 {
		if last := &(*n)[len(*n)-1]; last.index+last.length == index && last.first+uint64(last.length) == number {
			last.length++
			return
		}
	}
	*n = append(*n, run{number, index, 1})
}

// index returns -1 for an operation that is not there.
func (n numbering) index(number uint64) int32 {
	i := len(n) - 1
	if i >= 0 && number < n[i].first {
		i = sort.Search(len(n), func(i int) bool { return n[i].first > number }) - 1
	}
	if i < 0 || number-n[i].first >= uint64(n[i].length) {
		return -1
	}
	return n[i].index + int32(number-n[i].first)
}

// number returns 0 for an operation that has none.
func (n numbering) number(index int32) uint64 {
	i := sort.Search(len(n), func(i int) bool { return n[i].index > index }) - 1
	if i < 0 || index-n[i].index >= n[i].length {
		return 0
	}
	return n[i].first + uint64(index-n[i].index)
}
