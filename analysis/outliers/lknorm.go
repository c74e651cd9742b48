package outliers

import (
	"math"
	"sync"
)

// normal is a distribution of times.
type normal struct{ mean, deviation float32 }

// With k = 1, the Lk-norm between two normal distributions depends only on the ratio of their deviations and
// on how many of the larger deviation their means are apart. So one table holds it for all.
const (
	ratioSteps = 64
	gapSteps   = 256
	widestGap  = 8
)

type lkTable [ratioSteps + 1][gapSteps + 1]float32

var lkNorms = sync.OnceValue(func() *lkTable {
	var table lkTable
	for ratio := range table {
		for gap := range table[ratio] {
			table[ratio][gap] = float32(exactNorm(float64(gap)*widestGap/gapSteps, max(float64(ratio), 0.25)/ratioSteps))
		}
	}
	return &table
})

// exactNorm is the integral of |P - Q| for P = N(0, 1) and Q = N(mean, deviation²) with a deviation of at most 1.
func exactNorm(mean, deviation float64) float64 {
	below := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	if deviation == 1 {
		return 2 * (below(mean/2) - below(-mean/2))
	}
	// Q is above P between the two points at which they cross.
	variance := deviation * deviation
	half := deviation * math.Sqrt(mean*mean-(1-variance)*math.Log(variance))
	from, to := (mean-half)/(1-variance), (mean+half)/(1-variance)
	return 2 * (below((to-mean)/deviation) - below((from-mean)/deviation) - below(to) + below(from))
}

// between is 0 for equal distributions and 2 for those that do not overlap.
func (t *lkTable) between(p, q normal) float32 {
	if p.deviation < q.deviation {
		p, q = q, p
	}
	scale, gap := 1/p.deviation, magnitude(p.mean-q.mean)
	return t[int(q.deviation*scale*ratioSteps+0.5)][int(min(gap*scale*(gapSteps/widestGap)+0.5, gapSteps))]
}

func magnitude(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// normalOf widens a distribution by what no clock or machine repeats, so that its deviation is never zero.
func normalOf(mean, deviation float64) normal {
	return normal{float32(mean), float32(deviation + 1 + mean/50)}
}
