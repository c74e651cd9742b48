package extrapolate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/scaling/trace"
)

// seen is a number on one rank of one trace. A class's are in the order of their traces.
type seen struct {
	point
	value int64
}

// rule gives a number on a rank of the target.
type rule func(point) int64

func all(numbers []seen, holds func(seen) bool) bool {
	return !slices.ContainsFunc(numbers, func(n seen) bool { return !holds(n) })
}

// subject is what a number is, for reports.
type subject struct {
	call  string
	field trace.Field
}

func (m *model) fitNumber(about subject, numbers []seen) (rule, error) {
	first := numbers[0].value
	if all(numbers, func(n seen) bool { return n.value == first }) {
		return func(point) int64 { return first }, nil
	}
	isRank := about.field.IsRank()
	if isRank && !all(numbers, func(n seen) bool { return n.value >= 0 }) {
		return nil, errors.New("it is a rank for some and none for others in the same part of the grid")
	}
	if isRank || about.field == trace.Tag || about.field == trace.SourceTag {
		if r := m.fitOnGrid(numbers); r != nil {
			return r, nil
		}
	}
	var firstErr error
	for _, base := range basesOf(numbers) {
		grids, rests, uniform := base.rests(numbers)
		if !uniform {
			continue
		}
		rest, text, err := m.fitSizes(about, grids, rests)
		if err == nil {
			if about.field != trace.Received { // which shows at its send
				m.formulas.add(fmt.Sprintf("%s: %s = %s%s", about.call, about.field, base.name, text))
			}
			return func(p point) int64 { return base.of(p) + rest }, nil
		}
		if firstErr == nil {
			firstErr = fmt.Errorf("it is %s%s on the grids %s, and %w", base.name, strings.ReplaceAll(fmt.Sprint(rests), " ", ", "), listOfGrids(grids, ", "), err)
		}
	}
	if firstErr == nil {
		firstErr = errors.New("it differs between ranks in the same part of the grid, and not by their place")
	}
	return nil, firstErr
}

// base is the part of a number that follows from the rank's place.
type base struct {
	name string
	of   func(point) int64
}

func basesOf(numbers []seen) []base {
	bases := []base{{"", func(point) int64 { return 0 }}, {"rank + ", func(p point) int64 { return int64(p.rank) }}}
	for i, name := range []string{"rank", "column", "row", "layer"} {
		place := func(p point) int64 { return int64([]int{p.rank, p.at[0], p.at[1], p.at[2]}[i]) }
		for k, n := range numbers[1:] {
			if before := numbers[k]; slices.Equal(n.grid, before.grid) && place(n.point) != place(before.point) {
				slope := (n.value - before.value) / (place(n.point) - place(before.point))
				bases = append(bases, base{fmt.Sprint(slope, " ", name, " + "), func(p point) int64 { return slope * place(p) }})
				break
			}
		}
	}
	return bases
}

// rests returns what remains of the numbers in each trace, if that is the same on all its ranks.
func (b base) rests(numbers []seen) (grids []Grid, rests []int64, uniform bool) {
	for _, n := range numbers {
		rest := n.value - b.of(n.point)
		if len(grids) == 0 || !slices.Equal(n.grid, grids[len(grids)-1]) {
			grids, rests = append(grids, n.grid), append(rests, rest)
		} else if rest != rests[len(rests)-1] {
			return nil, nil, false
		}
	}
	return grids, rests, true
}

// fitSizes solves for a number that depends on the grid alone. What holds for
// the same call on other ranks is tried first, since small grids lack some classes.
func (m *model) fitSizes(about subject, grids []Grid, values []int64) (value int64, text string, err error) {
	var f *formula
	if at := slices.IndexFunc(m.known[about], func(f *formula) bool { return f.explains(grids, values) }); at >= 0 {
		f = m.known[about][at]
	} else if f, err = solve(grids, values, m.target); err == nil {
		m.known[about] = append(m.known[about], f)
	} else if value, text := solveRounded(grids, values, m.target); text != "" && errors.Is(err, errNoFormula) {
		return value, text, nil
	} else {
		return 0, "", err
	}
	exact := f.on(m.target)
	if !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, "", fmt.Errorf("that is %s, which on %s is %s and no whole number", f, m.target, exact.FloatString(2))
	}
	const double = 8
	if value = exact.Num().Int64(); about.field == trace.Bytes && value%double != 0 && !slices.ContainsFunc(values, func(v int64) bool { return v%double != 0 }) {
		m.notes.add(fmt.Sprintf("%s is predicted to have %d bytes. If it counts elements of 8 bytes, the program will round that in a way that the traces do not show.", about.call, value))
	}
	return value, f.String(), nil
}

// fitOnGrid explains a rank by a rule for each of its coordinates, or returns nil.
func (m *model) fitOnGrid(numbers []seen) rule {
	if !all(numbers, func(n seen) bool { return n.value >= 0 && n.value < int64(n.grid.ranks()) }) {
		return nil
	}
	var rules []func(point) int
	for axis := range m.target {
		coordinate := func(n seen) int { return n.grid.point(int(n.value)).at[axis] }
		widest := slices.MaxFunc(numbers, func(a, b seen) int { return a.grid[axis] - b.grid[axis] })
		candidates := m.coordinateRules(axis, widest.point, coordinate(widest))
		at := slices.IndexFunc(candidates, func(r func(point) int) bool {
			return all(numbers, func(n seen) bool { return r(n.point) == coordinate(n) })
		})
		if at < 0 {
			return nil
		}
		rules = append(rules, candidates[at])
	}
	return func(p point) (rank int64) {
		for axis, side := range slices.Backward(p.grid) {
			rank = rank*int64(side) + int64(rules[axis](p))
		}
		return rank
	}
}

// coordinateRules returns the ways in which one rank could have come to a coordinate.
func (m *model) coordinateRules(axis int, from point, to int) (rules []func(point) int) {
	side := from.grid[axis]
	step := trace.Modulo(to-from.at[axis]+side/2, side) - side/2
	// Half way round is as far forwards as backwards.
	if 2*step != -side || side == m.target[axis] {
		rules = append(rules, func(p point) int { return trace.Modulo(p.at[axis]+step, p.grid[axis]) })
	}
	rules = append(rules,
		func(point) int { return to },
		func(p point) int { return p.grid[axis] - (side - to) },
		func(p point) int { return p.grid[axis] - 1 - p.at[axis] },
		func(p point) int { return (p.at[axis] + p.grid[axis]/2) % p.grid[axis] })
	for other := range from.grid {
		rules = append(rules, func(p point) int { return p.at[other] })
	}
	return rules
}
