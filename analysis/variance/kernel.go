package variance

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Slice is how much the runs differ in one part of logical time.
type Slice struct {
	Distance float64 `json:"distance"` // the mean over all pairs of runs
	Rises    bool    `json:"rises"`
}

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

func tally(keys []uint64) (f features) {
	slices.Sort(keys)
	for i, key := range keys {
		if i == 0 || key != keys[i-1] {
			f.keys, f.counts = append(f.keys, key), append(f.counts, 0)
		}
		f.counts[len(f.counts)-1]++
	}
	return f
}

// squaredDistance is K(G,G) + K(H,H) - 2K(G,H), which for this kernel is the sum of the counts' squared differences.
// Each term goes to the slices in which one graph has more of that label, so the slices add up to the whole.
// Comparing slice with slice would not do: one race shifts all later clocks, and equal phases would seem to differ.
func squaredDistance(g, h features) (whole int64, bySlice [1 << sliceBits]float64) {
	for len(g.keys)+len(h.keys) > 0 {
		label := min(g.label(), h.label())
		var inG, inH features
		var more, fewer int64
		inG, g, more = g.cut(label)
		inH, h, fewer = h.cut(label)
		if more == fewer {
			continue
		}
		if more < fewer {
			inG, inH, more, fewer = inH, inG, fewer, more
		}
		term, surplus := (more-fewer)*(more-fewer), 0.0
		whole += term
		for i := range inG.keys {
			surplus += inG.surplus(i, inH)
		}
		for i, key := range inG.keys {
			bySlice[key%(1<<sliceBits)] += float64(term) * inG.surplus(i, inH) / surplus
		}
	}
	return whole, bySlice
}

// label returns the smallest, and without any one larger than all.
func (f features) label() uint64 {
	if len(f.keys) == 0 {
		return math.MaxUint64
	}
	return f.keys[0] >> sliceBits
}

// cut takes off the leading keys that have a label, and counts their vertices.
func (f features) cut(label uint64) (head, rest features, count int64) {
	n := 0
	for ; n < len(f.keys) && f.keys[n]>>sliceBits == label; n++ {
		count += int64(f.counts[n])
	}
	return features{f.keys[:n], f.counts[:n]}, features{f.keys[n:], f.counts[n:]}, count
}

func (f features) surplus(i int, other features) float64 {
	count := f.counts[i]
	if j, found := slices.BinarySearch(other.keys, f.keys[i]); found {
		count -= other.counts[j]
	}
	return float64(max(0, count))
}

func measure(graphs []*graph, sliceCount int) (matrix [][]float64, series []Slice) {
	all := make([]features, len(graphs))
	inParallel(len(graphs), func(i int) { all[i] = graphs[i].features() })
	var pairs [][2]int
	for i := range graphs {
		matrix = append(matrix, make([]float64, len(graphs)))
		for j := range i {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	bySlice := make([][1 << sliceBits]float64, len(pairs))
	inParallel(len(pairs), func(k int) {
		var whole int64
		i, j := pairs[k][0], pairs[k][1]
		whole, bySlice[k] = squaredDistance(all[i], all[j])
		matrix[i][j], matrix[j][i] = math.Sqrt(float64(whole)), math.Sqrt(float64(whole))
	})
	series = make([]Slice, sliceCount)
	for k := range pairs {
		for s := range series {
			series[s].Distance += math.Sqrt(bySlice[k][s]) / float64(len(pairs))
		}
	}
	markRises(series)
	return matrix, series
}

// markRises takes the lower quartile for the usual distance, so that a rise may last for most of a run.
func markRises(series []Slice) {
	const rise, leastShare = 2, 0.2
	var distances []float64
	for _, s := range series {
		distances = append(distances, s.Distance)
	}
	slices.Sort(distances)
	for i := range series {
		series[i].Rises = series[i].Distance > max(rise*distances[len(distances)/4], leastShare*distances[len(distances)-1])
	}
}

func inParallel(count int, do func(i int)) {
	const mostWorkers = 8 // each may hold a hundred bytes for every vertex
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostWorkers) {
		workers.Go(func() {
			for i := taken.Add(1); i <= int64(count); i = taken.Add(1) {
				do(int(i - 1))
			}
		})
	}
	workers.Wait()
}
