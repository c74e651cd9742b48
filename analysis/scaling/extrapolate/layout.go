package extrapolate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// layout is a grid for each trace, and the target's by each rule that explains those.
type layout struct {
	grids    []Grid
	targets  []Grid
	distance int
}

var axisOrders = [][][]int{2: {{0, 1}, {1, 0}}, 3: {{0, 1, 2}, {2, 1, 0}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}}}

type layoutSet struct {
	pairs   [][][2]int // by input
	layouts []layout
}

func (s *layoutSet) add(grids []Grid, target Grid) {
	at := slices.IndexFunc(s.layouts, func(l layout) bool { return slices.EqualFunc(l.grids, grids, slices.Equal) })
	if at < 0 {
		at, s.layouts = len(s.layouts), append(s.layouts, layout{grids: grids})
		for i, grid := range grids {
			s.layouts[at].distance += grid.distance(s.pairs[i])
		}
	}
	if l := &s.layouts[at]; target != nil && !slices.ContainsFunc(l.targets, func(g Grid) bool { return slices.Equal(g, target) }) {
		l.targets = append(l.targets, target)
	}
}

// layoutsOf returns the layouts worth trying, first those on which messages go the shortest way.
func layoutsOf(inputs []input, target Target) []layout {
	var set layoutSet
	each := func(gridOf func(i, ranks int) Grid) (grids []Grid) {
		for i, in := range inputs {
			grids = append(grids, gridOf(i, in.Ranks))
		}
		return grids
	}
	for _, in := range inputs {
		set.pairs = append(set.pairs, pairsOf(in.Trace))
	}
	set.add(each(func(_, ranks int) Grid { return Grid{ranks} }), Grid{target.Ranks})
	for dimensions := 2; dimensions <= 3; dimensions++ {
		for _, rule := range []func(int, int) Grid{evenest, dealt} {
			for _, order := range axisOrders[dimensions] {
				gridOf := func(_, ranks int) (grid Grid) {
					sides := rule(ranks, dimensions)
					for _, axis := range order {
						grid = append(grid, sides[axis])
					}
					return grid
				}
				set.add(each(gridOf), gridOf(0, target.Ranks))
			}
		}
		set.add(each(func(i, ranks int) Grid {
			return slices.MinFunc(gridsOf(ranks, dimensions), func(a, b Grid) int { return a.distance(set.pairs[i]) - b.distance(set.pairs[i]) })
		}), nil)
	}
	for _, l := range set.layouts {
		set.add(l.grids, grown(l.grids, target.Ranks))
	}
	line := set.layouts[0].distance
	layouts := slices.DeleteFunc(set.layouts, func(l layout) bool {
		// Where messages give no sign of a grid, only sizes that are all squares or all cubes do.
		uneven := slices.ContainsFunc(l.grids, func(g Grid) bool { return slices.Min(g) != slices.Max(g) })
		for axis, side := range l.grids[0] {
			if side == 1 && isFixed(l.grids, axis) {
				return true
			}
		}
		return target.Grid != nil && len(l.grids[0]) != len(target.Grid) || uneven && l.distance >= line
	})
	slices.SortStableFunc(layouts, func(a, b layout) int { return cmp.Compare(a.distance, b.distance) })
	return layouts
}

func listOfGrids(grids []Grid, separator string) string {
	var texts []string
	for _, grid := range grids {
		texts = append(texts, grid.String())
	}
	return strings.Join(texts, separator)
}

func (l layout) targetGrid(target Target) (Grid, error) {
	const remedy = "say which with --grid, first the side along which ranks count up by one"
	grid := target.Grid
	switch {
	case grid != nil:
	case len(l.targets) == 0:
		return nil, fmt.Errorf("the traces have the grids %s, from which none of %d ranks follows; %s", listOfGrids(l.grids, ", "), target.Ranks, remedy)
	case len(l.targets) > 1:
		return nil, fmt.Errorf("the traces have the grids %s, so that of %d ranks could be %s; %s", listOfGrids(l.grids, ", "), target.Ranks, listOfGrids(l.targets, " or "), remedy)
	default:
		grid = l.targets[0]
	}
	for axis, side := range grid {
		if isFixed(l.grids, axis) && side != l.grids[0][axis] {
			return nil, fmt.Errorf("the traces have the grids %s, which do not show what changes with the side %c, as it would in %s; add a trace in which that side differs",
				listOfGrids(l.grids, ", "), 'x'+rune(axis), grid)
		}
	}
	return grid, nil
}

// scheme says which ranks of a grid are alike.
type scheme struct {
	depth                    int // of the layers at each face that differ from the interior
	parity, halves, diagonal bool
}

const plainSchemes = 2

var schemes = []scheme{
	{}, {depth: 1}, {parity: true}, {depth: 1, parity: true}, {depth: 2}, {depth: 2, parity: true},
	{halves: true}, {depth: 1, halves: true}, {diagonal: true}, {depth: 1, diagonal: true},
}

// classKey is equal for ranks that are alike, on grids of any size.
type classKey [3]struct{ low, high, parity, half, diagonal int }

func (s scheme) classOf(p point) (key classKey) {
	for axis, side := range p.grid {
		at, k := p.at[axis], &key[axis]
		k.low, k.high = min(at, s.depth), min(side-1-at, s.depth)
		if s.parity {
			k.parity = at % 2
		}
		if s.halves && at >= side/2 {
			k.half = 1
		}
		if s.diagonal && axis > 0 {
			k.diagonal = cmp.Compare(at, p.at[0])
		}
	}
	return key
}
