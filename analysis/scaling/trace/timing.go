package trace

import (
	"cmp"
	"math"
	"slices"
)

const mostBins = 4

// Histogram is a distribution of times, with the shortest first. Its bins keep their exact means.
type Histogram []Bin

// Bin is a share of the times, and their mean in microseconds.
type Bin struct{ Share, Mean float64 }

func histogramOf(times []float32) Histogram {
	if len(times) == 1 {
		return Histogram{{1, float64(times[0])}}
	}
	const perOctave = 4
	var buckets [40 * perOctave]Bin
	for _, time := range times {
		fraction, exponent := math.Frexp(float64(time) + 1)
		bucket := &buckets[min(len(buckets)-1, exponent*perOctave+int((2*fraction-1)*perOctave))]
		bucket.Share, bucket.Mean = bucket.Share+1, bucket.Mean+float64(time)
	}
	var h Histogram
	for _, bucket := range &buckets {
		if bucket.Share > 0 {
			h = append(h, Bin{bucket.Share / float64(len(times)), bucket.Mean / bucket.Share})
		}
	}
	return h.coarsen()
}

// coarsen joins the neighbours that lose the least variance, until few enough are left.
func (h Histogram) coarsen() Histogram {
	loss := func(i int) float64 {
		a, b := h[i], h[i+1]
		return a.Share * b.Share / (a.Share + b.Share) * (b.Mean - a.Mean) * (b.Mean - a.Mean)
	}
	for len(h) > mostBins {
		least := 0
		for i := range len(h) - 1 {
			if loss(i) < loss(least) {
				least = i
			}
		}
		a, b := h[least], h[least+1]
		h = slices.Replace(h, least, least+2, Bin{a.Share + b.Share, (a.Share*a.Mean + b.Share*b.Mean) / (a.Share + b.Share)})
	}
	return h
}

// mix returns the histogram in which other has that share.
func (h Histogram) mix(other Histogram, share float64) (mixed Histogram) {
	for _, bin := range h {
		mixed = append(mixed, Bin{bin.Share * (1 - share), bin.Mean})
	}
	for _, bin := range other {
		mixed = append(mixed, Bin{bin.Share * share, bin.Mean})
	}
	slices.SortStableFunc(mixed, func(a, b Bin) int { return cmp.Compare(a.Mean, b.Mean) })
	return mixed.coarsen()
}

// Mean returns the mean time in microseconds.
func (h Histogram) Mean() (mean float64) {
	for _, bin := range h {
		mean += bin.Share * bin.Mean
	}
	return mean
}

// Deviation returns the standard deviation in microseconds.
func (h Histogram) Deviation() float64 {
	mean, variance := h.Mean(), 0.0
	for _, bin := range h {
		variance += bin.Share * (bin.Mean - mean) * (bin.Mean - mean)
	}
	return math.Sqrt(variance)
}

// Timing is the time that some ranks take before a call.
type Timing struct {
	Ranks List
	Histogram
	Runs int64 // of the call on a rank, on average
	// Stagger is 0 where all ranks are slow in the same turns, and 1 where they take turns at it.
	Stagger float64
}

// Stride is the step with which Draw goes through the histogram. It visits all of Runs parts, far apart.
func (t *Timing) Stride() int64 {
	stride := int64(0.618*float64(t.Runs)) + 1
	for gcd(stride, t.Runs) > 1 {
		stride++
	}
	return stride
}

// Draw returns the microseconds before a rank's k-th call. Over Runs calls they add up to exactly the mean.
func (t *Timing) Draw(k int64, rank, ranks int) (time float64) {
	if len(t.Histogram) == 1 {
		return t.Mean()
	}
	runs := float64(t.Runs)
	part := float64((k%t.Runs*t.Stride() + int64(t.Stagger*runs*float64(rank)/float64(ranks))) % t.Runs)
	from := 0.0
	for _, bin := range t.Histogram {
		to := from + bin.Share*runs
		time, from = time+bin.Mean*max(0, min(to, part+1)-max(from, part)), to
	}
	return time
}

func timingOn(timings []Timing, rank int) *Timing {
	for i := range timings {
		if i == len(timings)-1 || timings[i].Ranks.Contains(rank) {
			return &timings[i]
		}
	}
	return nil
}

// timed is the ranks that came with one Timing.
type timed struct {
	*Timing
	ranks spans
	runs  int64 // on all of them
}

// bounds returns between which values the mean lies, but for chance.
func (t *timed) bounds() (low, high float64) {
	doubt := 2 * t.Deviation() / math.Sqrt(float64(t.runs))
	return t.Mean() - doubt, t.Mean() + doubt
}

// groupTimings pools the ranks whose times differ by chance, or by less than negligible microseconds in all.
// The slowest ranks decide a job's time, so groups get coarser from there.
func groupTimings(all []*timed, negligible float64) (groups []Timing) {
	slices.SortStableFunc(all, func(a, b *timed) int {
		lowA, _ := a.bounds()
		lowB, _ := b.bounds()
		return cmp.Compare(lowB, lowA)
	})
	var members [][]int32
	largest := 0
	for width := 0.02 * all[0].Mean(); len(all) > 0; width *= 2 {
		top, _ := all[0].bounds()
		least := top - max(width, negligible*float64(all[0].ranks.count)/float64(all[0].runs))
		group, runs, ranks := *all[0].Timing, all[0].runs, all[0].ranks.appendTo(nil)
		all = slices.DeleteFunc(all[1:], func(t *timed) bool {
			if _, high := t.bounds(); high < least {
				return false
			}
			runs += t.runs
			group.Histogram, ranks = group.mix(t.Histogram, float64(t.runs)/float64(runs)), t.ranks.appendTo(ranks)
			return true
		})
		group.Ranks, group.Runs = nil, max(1, (runs+int64(len(ranks)/2))/int64(len(ranks)))
		if groups, members = append(groups, group), append(members, ranks); len(ranks) > len(members[largest]) {
			largest = len(groups) - 1
		}
	}
	for i, ranks := range members {
		if i != largest {
			slices.Sort(ranks)
			groups[i].Ranks = ListOf(ranks)
		}
	}
	others := groups[largest]
	return append(slices.Delete(groups, largest, largest+1), others)
}

// fitStagger chooses the stagger with which the slowest rank of a turn is about as slow as it was.
func (n *Node) fitStagger(longest []float32, ranks int) {
	const mostRanks, mostTurns = 32, 256
	recorded, best, least := histogramOf(longest).Mean(), 0.0, math.Inf(1)
	members, turns := slices.Collect(n.Ranks.All()), min(len(longest), mostTurns)
	set := func(stagger float64) {
		for i := range n.Before {
			n.Before[i].Stagger = stagger
		}
	}
	for _, stagger := range []float64{0, 0.125, 0.25, 0.5, 0.75, 1} {
		set(stagger)
		drawn := make([]float32, turns)
		for i := 0; i < len(members); i += 1 + len(members)/mostRanks {
			timing := timingOn(n.Before, members[i])
			for k := range drawn {
				drawn[k] = max(drawn[k], float32(timing.Draw(int64(k), members[i], ranks)))
			}
		}
		if miss := math.Abs(histogramOf(drawn).Mean() - recorded); miss < least {
			best, least = stagger, miss
		}
	}
	set(best)
}
