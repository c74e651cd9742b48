package variance

import "slices"

// height is that of the largest subtrees that the kernel counts.
const height = 2

// features counts a graph's Weisfeiler-Lehman labels of every height. A key has the label above the slice, and keys ascend.
type features struct {
	keys   []uint64
	counts []int32
}

// predecessors returns each vertex's on its thread, or none.
func (g *graph) predecessors() []int32 {
	before := make([]int32, len(g.vertices))
	for rank := range g.ranks() {
		for _, chain := range g.chains(rank, anyEvent) {
			previous := int32(none)
			for _, v := range chain {
				before[v], previous = previous, v
			}
		}
	}
	return before
}

// A vertex has at most one neighbour of each sort, so their labels need no sorting.
func (g *graph) features() features {
	count := len(g.vertices)
	before, keys := g.predecessors(), make([]uint64, 0, (height+1)*count)
	labels, following, next := make([]uint64, count), make([]uint64, count), make([]uint64, count)
	for v := range labels {
		labels[v] = g.label(int32(v))
	}
	labelOf := func(v int32) uint64 {
		if v == none {
			return 0
		}
		return labels[v]
	}
	for level := 0; ; level++ {
		for v, label := range labels {
			keys = append(keys, label<<sliceBits|uint64(g.vertices[v].slice))
			if before[v] != none {
				following[before[v]] = label
			}
		}
		if level == height {
			return tally(keys)
		}
		for v, label := range labels {
			next[v] = hash(label, labelOf(before[v]), following[v], labelOf(g.vertices[v].link))
		}
		labels, next = next, labels
	}
}

// tally sorts by the leading bits first: labels are hashes, so that leaves little to compare.
func tally(keys []uint64) features {
	const leading = 16
	ends, sorted := make([]int, 1<<leading+1), make([]uint64, len(keys))
	for _, key := range keys {
		ends[key>>(64-leading)+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	for _, key := range keys {
		sorted[ends[key>>(64-leading)]] = key
		ends[key>>(64-leading)]++
	}
	start := 0
	for _, end := range ends {
		slices.Sort(sorted[start:end])
		start = end
	}
	f := features{keys[:0], make([]int32, 0, len(keys))}
	for i, key := range sorted {
		if i == 0 || key != sorted[i-1] {
			f.keys, f.counts = append(f.keys, key), append(f.counts, 0)
		}
		f.counts[len(f.counts)-1]++
	}
	return f
}
