package extrapolate

import "math"

// curve is a time as a function of the number of ranks.
type curve struct {
	name      string
	at        func(ranks float64) float64
	deviation float64 // of the measurements from it, by degree of freedom
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func leastSquares(x, y []float64) (slope, intercept float64) {
	var covariance, variance float64
	meanX, meanY := mean(x), mean(y)
	for i := range x {
		covariance, variance = covariance+(x[i]-meanX)*(y[i]-meanY), variance+(x[i]-meanX)*(x[i]-meanX)
	}
	return covariance / variance, meanY - covariance/variance*meanX
}

// bestCurve fits the paper's four curves. Noise always favours a second parameter, so such a
// curve must halve the deviation, and that must have been above noise. None may be negative at the target.
func bestCurve(ranks, times []float64, target, noise float64) curve {
	work := make([]float64, len(times))
	for i := range times {
		work[i] = times[i] * ranks[i]
	}
	constant, total := mean(times), mean(work)
	slope, intercept := leastSquares(ranks, times)
	floor, shared := leastSquares(ranks, work)
	curves := []curve{
		{name: "constant", at: func(float64) float64 { return constant }},
		{name: "inverse", at: func(n float64) float64 { return total / n }},
		{name: "linear", at: func(n float64) float64 { return slope*n + intercept }},
		{name: "inverse plus constant", at: func(n float64) float64 { return shared/n + floor }},
	}
	var best curve
	var toBeat float64
	for i, c := range curves {
		parameters := 1 + i/2
		if i == 2 {
			if toBeat /= 2; best.deviation <= noise || len(times) <= parameters {
				break
			}
		}
		for k := range times {
			c.deviation = math.Hypot(c.deviation, (times[k]-c.at(ranks[k]))/math.Sqrt(float64(len(times)-parameters)))
		}
		if i == 0 || c.deviation < toBeat && c.at(target) >= 0 {
			best, toBeat = c, c.deviation
		}
	}
	return best
}
