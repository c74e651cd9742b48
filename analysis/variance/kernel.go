package variance

import (
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"unhang/internal/parallel"
)

// Slice is how much the runs differ in one part of logical time.
type Slice struct {
	Distance float64 `json:"distance"` // the mean over all pairs of runs
	Rises    bool    `json:"rises"`
}

// squares has squared distances. K(G,G) + K(H,H) - 2K(G,H) is, for this kernel, the sum over all labels of the squared
// difference of their counts. Element [i][j] has the terms in which run i has more, so a pair's square is [i][j] + [j][i].
type squares [][]square

// A term also goes to the slices in which the run has more of that label, so the slices add up to the whole. Comparing
// slice with slice would not do: one race shifts all later clocks, and equal phases would seem to differ.
type square struct {
	whole   int64
	bySlice [1 << sliceBits]float64
}

// holding is one run's keys of one label.
type holding struct {
	from, to int
	count    int64
}

// squaresOf merges the features of all runs at once, for the labels from one on and below another.
func squaresOf(all []features, from, below uint64) squares {
	sums, held, heads := make(squares, len(all)), make([]holding, len(all)), make([]uint64, len(all))
	for i, f := range all {
		sums[i] = make([]square, len(all))
		held[i].to, _ = slices.BinarySearch(f.keys, from<<sliceBits)
		heads[i] = f.labelAt(held[i].to)
	}
	for label := slices.Min(heads); label < below; label = slices.Min(heads) {
		for i := range all {
			h := &held[i]
			for h.from, h.count = h.to, 0; heads[i] == label; heads[i] = all[i].labelAt(h.to) {
				h.count += int64(all[i].counts[h.to])
				h.to++
			}
		}
		for i := range held {
			own := held[i]
			if own.count == 0 {
				continue
			}
			row, slice := sums[i], all[i].keys[own.from]%(1<<sliceBits)
			for j := range held {
				excess := own.count - held[j].count
				if excess <= 0 {
					continue
				}
				if row[j].whole += excess * excess; own.to == own.from+1 {
					row[j].bySlice[slice] += float64(excess * excess)
				} else {
					row[j].spread(float64(excess*excess), all[i].part(own), all[j].part(held[j]))
				}
			}
		}
	}
	return sums
}

// labelAt returns one larger than all past the end.
func (f *features) labelAt(i int) uint64 {
	if i == len(f.keys) {
		return math.MaxUint64
	}
	return f.keys[i] >> sliceBits
}

func (f *features) part(h holding) features {
	return features{f.keys[h.from:h.to], f.counts[h.from:h.to]}
}

func (s *square) spread(term float64, more, fewer features) {
	var surplus [1 << sliceBits]int32
	for i, key := range fewer.keys {
		surplus[key%(1<<sliceBits)] = -fewer.counts[i]
	}
	total := 0.0
	for i, key := range more.keys {
		surplus[key%(1<<sliceBits)] += more.counts[i]
		total += float64(max(0, surplus[key%(1<<sliceBits)]))
	}
	for _, key := range more.keys {
		s.bySlice[key%(1<<sliceBits)] += term * float64(max(0, surplus[key%(1<<sliceBits)])) / total
	}
}

func measure(graphs []*graph, sliceCount int) (matrix [][]float64, series []Slice) {
	const parts = 8
	const labelsPerPart = 1 << (64 - sliceBits) / parts
	all := make([]features, len(graphs))
	inParallel(len(graphs), func(i int) { all[i] = graphs[i].features() })
	var partial [parts]squares
	inParallel(parts, func(k int) { partial[k] = squaresOf(all, uint64(k)*labelsPerPart, uint64(k+1)*labelsPerPart) })
	series = make([]Slice, sliceCount)
	pairs := float64(len(graphs) * (len(graphs) - 1) / 2)
	for i := range graphs {
		matrix = append(matrix, make([]float64, len(graphs)))
		for j := range i {
			var sum square
			for _, part := range partial {
				sum.whole += part[i][j].whole + part[j][i].whole
				for s := range series {
					sum.bySlice[s] += part[i][j].bySlice[s] + part[j][i].bySlice[s]
				}
			}
			matrix[i][j], matrix[j][i] = math.Sqrt(float64(sum.whole)), math.Sqrt(float64(sum.whole))
			for s := range series {
				series[s].Distance += math.Sqrt(sum.bySlice[s]) / pairs
			}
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
	var workers parallel.Group
	for range min(runtime.GOMAXPROCS(0), mostWorkers) {
		workers.Go(func() {
			for i := taken.Add(1); i <= int64(count); i = taken.Add(1) {
				do(int(i - 1))
			}
		})
	}
	workers.Wait()
}
