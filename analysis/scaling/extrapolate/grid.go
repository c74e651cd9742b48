package extrapolate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"unhang/analysis/scaling/trace"
)

// Grid is the sides x, y and z of a grid of ranks, of which the later ones may be missing. Ranks count along x first.
type Grid []int

// ParseGrid reads the form that String writes.
func ParseGrid(text string) (grid Grid, err error) {
	for part := range strings.SplitSeq(strings.ToLower(text), "x") {
		side, err := strconv.Atoi(part)
		if grid = append(grid, side); err != nil || side < 1 || side > trace.MostRanks || len(grid) > 3 {
			return nil, fmt.Errorf("%q is no grid; write one to three sides like 16x8, with the side along which ranks count up by one first", text)
		}
	}
	return grid, nil
}

func (g Grid) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(g)), "[]"), " ", "x")
}

func (g Grid) ranks() int {
	ranks := 1
	for _, side := range g {
		ranks *= side
	}
	return ranks
}

// point is a rank on its grid.
type point struct {
	grid Grid
	rank int
	at   [3]int
}

func (g Grid) point(rank int) point {
	p := point{grid: g, rank: rank}
	for axis, side := range g {
		p.at[axis], rank = rank%side, rank/side
	}
	return p
}

// distance adds up the steps between pairs of ranks, where each axis wraps round.
func (g Grid) distance(pairs [][2]int) (steps int) {
	for _, pair := range pairs {
		from, to := g.point(pair[0]), g.point(pair[1])
		for axis, side := range g {
			ahead := trace.Modulo(to.at[axis]-from.at[axis], side)
			steps += min(ahead, side-ahead)
		}
	}
	return steps
}

// pairsOf returns the ranks that send to each other, or are next to each other in a communicator.
func pairsOf(t *trace.Trace) (pairs [][2]int) {
	seen := map[[2]int]bool{}
	add := func(from, to int) {
		if pair := [2]int{from, to}; !seen[pair] && from >= 0 && to >= 0 {
			seen[pair], pairs = true, append(pairs, pair)
		}
	}
	t.Count(func(from, to int, _, _ uint64) { add(from, to) })
	for _, family := range t.Comms {
		for _, group := range family.Groups {
			for i := 0; i < len(group.Members) && len(group.Members) < t.Ranks; i++ {
				add(int(group.Members[i]), int(group.Members[(i+1)%len(group.Members)]))
			}
		}
	}
	return pairs
}

func gridsOf(ranks, dimensions int) (grids []Grid) {
	if dimensions == 1 {
		return []Grid{{ranks}}
	}
	for side := 1; side <= ranks; side++ {
		if ranks%side == 0 {
			for _, rest := range gridsOf(ranks/side, dimensions-1) {
				grids = append(grids, append(Grid{side}, rest...))
			}
		}
	}
	return grids
}

// evenest has sides that are as near each other as can be, ascending.
func evenest(ranks, dimensions int) Grid {
	ascending := slices.DeleteFunc(gridsOf(ranks, dimensions), func(g Grid) bool { return !slices.IsSorted(g) })
	return slices.MinFunc(ascending, func(a, b Grid) int { return a[dimensions-1] - a[0] - (b[dimensions-1] - b[0]) })
}

// dealt gives each prime factor, from the largest, to the shortest side. Open MPI's MPI_Dims_create does so.
func dealt(ranks, dimensions int) Grid {
	var primes []int
	for factor := 2; ranks > 1; factor++ {
		for ; ranks%factor == 0; ranks /= factor {
			primes = append(primes, factor)
		}
	}
	grid := slices.Repeat(Grid{1}, dimensions)
	for _, prime := range slices.Backward(primes) {
		grid[0] *= prime
		slices.Sort(grid)
	}
	return grid
}

// grown returns the grid of that many ranks in which the sides that never changed stay, and the others keep their proportions.
func grown(grids []Grid, ranks int) Grid {
	last := grids[len(grids)-1]
	var growing []int
	for axis := range last {
		if !isFixed(grids, axis) {
			growing = append(growing, axis)
		}
	}
	scaled := func(ranks int) Grid {
		grid, factor := slices.Clone(last), math.Pow(float64(ranks)/float64(last.ranks()), 1/float64(len(growing)))
		for _, axis := range growing {
			grid[axis] = int(math.Round(factor * float64(last[axis])))
		}
		return grid
	}
	if slices.ContainsFunc(grids, func(g Grid) bool { return !slices.Equal(g, scaled(g.ranks())) }) || scaled(ranks).ranks() != ranks {
		return nil
	}
	return scaled(ranks)
}

func isFixed(grids []Grid, axis int) bool {
	return !slices.ContainsFunc(grids, func(g Grid) bool { return g[axis] != grids[0][axis] })
}
