package diagnosis

import (
	"slices"

	"unhang/internal/rankset"
)

func where[T any](all []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), not(holds))
}

func not[T any](holds func(T) bool) func(T) bool { return func(value T) bool { return !holds(value) } }

// groupBy splits values by key, in the order in which the keys first appear.
func groupBy[T any, K comparable](values []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, value := range values {
		k := key(value)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], value)
	}
	return groups
}

func ranksOf[T any](values []T, rankOf func(T) int) rankset.Set {
	ranks := make([]int, len(values))
	for i, value := range values {
		ranks[i] = rankOf(value)
	}
	return rankset.Of(ranks...)
}

func first[T any](values []T, limit int) []T { return values[:min(len(values), limit)] }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
