package outliers

import (
	"math"
	"slices"
)

func where[T any](all []T, holds func(T) bool) (kept []T) {
	for _, value := range all {
		if holds(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

func each[T, U any](all []T, of func(T) U) []U {
	values := make([]U, len(all))
	for i, value := range all {
		values[i] = of(value)
	}
	return values
}

// median sorts the values. It is 0 for none.
func median(values []float64) float64 {
	if slices.Sort(values); len(values) == 0 {
		return 0
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// upper is the largest value but for the largest quarter, which may be faulty too.
func upper(values []float64) float64 {
	if slices.Sort(values); len(values) == 0 {
		return 0
	}
	return values[len(values)-1-len(values)/4]
}

// deviation estimates the standard deviation from the median absolute one.
func deviation(values []float64) float64 {
	middle := median(values)
	return 1.4826 * median(each(values, func(value float64) float64 { return math.Abs(value - middle) }))
}
