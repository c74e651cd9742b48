package extrapolate

import (
	"errors"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"strings"
)

// term is a product of a grid's sides, or its inverse. The term without sides is 1.
type term struct {
	axes    uint // a bit for each
	inverse bool
}

func (t term) product(grid Grid) int64 {
	product := int64(1)
	for axis, side := range grid {
		if t.axes>>axis&1 != 0 {
			product *= int64(side)
		}
	}
	return product
}

func (t term) on(grid Grid) *big.Rat {
	if t.inverse {
		return big.NewRat(1, t.product(grid))
	}
	return big.NewRat(t.product(grid), 1)
}

func (t term) String() (name string) {
	for axis := range 3 {
		if t.axes>>axis&1 != 0 {
			name += string('x' + rune(axis))
		}
	}
	return name
}

// formula is a sum of terms with exact coefficients.
type formula struct {
	terms        []term
	coefficients []*big.Rat
}

func (f *formula) on(grid Grid) *big.Rat {
	sum := new(big.Rat)
	for i, term := range f.terms {
		sum.Add(sum, new(big.Rat).Mul(f.coefficients[i], term.on(grid)))
	}
	return sum
}

func (f *formula) explains(grids []Grid, values []int64) bool {
	for i, grid := range grids {
		if f.on(grid).Cmp(big.NewRat(values[i], 1)) != 0 {
			return false
		}
	}
	return true
}

func (f *formula) String() string {
	var parts []string
	for i, term := range slices.Backward(f.terms) {
		switch coefficient := f.coefficients[i].RatString(); {
		case term.inverse:
			parts = append(parts, coefficient+"/"+term.String())
		case term.axes != 0 && strings.TrimPrefix(coefficient, "-") == "1":
			parts = append(parts, strings.TrimSuffix(coefficient, "1")+term.String())
		default:
			parts = append(parts, strings.TrimSpace(coefficient+" "+term.String()))
		}
	}
	return strings.ReplaceAll(strings.Join(parts, " + "), "+ -", "- ")
}

// eliminate solves for the coefficients of the terms. It returns nil unless there is exactly one solution.
func eliminate(terms []term, grids []Grid, values []int64) *formula {
	rows := make([][]*big.Rat, len(grids))
	for i, grid := range grids {
		for _, term := range terms {
			rows[i] = append(rows[i], term.on(grid))
		}
		rows[i] = append(rows[i], big.NewRat(values[i], 1))
	}
	for column := range terms {
		pivot := slices.IndexFunc(rows[column:], func(row []*big.Rat) bool { return row[column].Sign() != 0 })
		if pivot < 0 {
			return nil
		}
		rows[column], rows[column+pivot] = rows[column+pivot], rows[column]
		for i, row := range rows {
			factor := new(big.Rat).Quo(row[column], rows[column][column])
			for k := column; k < len(row) && i != column; k++ {
				row[k].Sub(row[k], new(big.Rat).Mul(factor, rows[column][k]))
			}
		}
	}
	f := &formula{terms: terms}
	for i := range terms {
		f.coefficients = append(f.coefficients, new(big.Rat).Quo(rows[i][len(terms)], rows[i][i]))
	}
	if !f.explains(grids, values) {
		return nil
	}
	return f
}

var errNoFormula = errors.New("no formula in the grid's sides explains that with a trace to spare as a check")

// solve returns the formula of the fewest terms that gives each grid its value. It has fewer terms than
// there are grids, so that one checks it, and all others of as many terms agree with it on the target.
func solve(grids []Grid, values []int64, target Grid) (*formula, error) {
	products := uint(1) << len(target)
	for size := 1; size < len(grids); size++ {
		var found *formula
		for choice := range uint(2) << products {
			if bits.OnesCount(choice>>1) != size {
				continue
			}
			var terms []term
			for axes := range products {
				if choice>>1>>axes&1 != 0 {
					terms = append(terms, term{axes, axes != 0 && choice&1 != 0})
				}
			}
			if f := eliminate(terms, grids, values); found == nil {
				found = f
			} else if f != nil && f.on(target).Cmp(found.on(target)) != 0 {
				return nil, fmt.Errorf("both %s and %s explain that, and they differ on %s", found, f, target)
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, errNoFormula
}

// solveRounded finds a whole number of elements that is divided by sides and rounded down, if the traces settle its value on the target.
func solveRounded(grids []Grid, values []int64, target Grid) (value int64, text string) {
	const leastTraces, leastElements = 3, 16
	unit := int64(8)
	for slices.ContainsFunc(values, func(value int64) bool { return value%unit != 0 }) {
		unit /= 2
	}
	if len(grids) < leastTraces || slices.Min(values) < leastElements*unit {
		return 0, ""
	}
	for axes := uint(1); axes < 1<<len(target); axes++ {
		divisor, low, high := term{axes: axes}, int64(0), int64(1<<62)
		for i, grid := range grids {
			low, high = max(low, values[i]/unit*divisor.product(grid)), min(high, (values[i]/unit+1)*divisor.product(grid)-1)
		}
		if low > high {
			continue
		}
		at := divisor.product(target)
		if low/at != high/at || text != "" && low/at*unit != value {
			return 0, ""
		}
		value, text = low/at*unit, fmt.Sprintf("%d floor(%d/%s)", unit, low, divisor)
	}
	return value, text
}
