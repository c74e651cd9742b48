package variables

import (
	"cmp"
	"math"
	"slices"

	"unhang/internal/rankset"
)

// interest says what a variable tells someone who looks for a bug. The lower, the more.
type interest int

const (
	nanOnSome      interest = iota
	splitsSuspects          // the other ranks agree, and no suspect has their value
	fewValues
	allDifferent
	followsRank // its number, a neighbour's, or an offset
	// The rest do not differ.
	nanOnAll
	absentOnSome
	equal
	absentOnAll
)

func interestIn(v Variable, suspects rankset.Set) interest {
	known := v.known()
	if !v.Differs() {
		switch {
		case v.HasNaN():
			return nanOnAll
		case len(known) == 0:
			return absentOnAll
		case len(known) < len(v.Values):
			return absentOnSome
		}
		return equal
	}
	exact := slices.DeleteFunc(slices.Clone(known), func(value Value) bool { return value.Spread != nil })
	shared := slices.ContainsFunc(exact, func(value Value) bool { return value.Ranks.Len() > 1 })
	switch {
	case v.HasNaN():
		return nanOnSome
	case !shared && goesByRank(exact, ranksOf(known)):
		return followsRank
	case splits(known, suspects):
		return splitsSuspects
	case shared:
		return fewValues
	}
	return allDifferent
}

func splits(values []Value, suspects rankset.Set) bool {
	ofOthers := slices.DeleteFunc(slices.Clone(values), func(value Value) bool { return value.Ranks.Minus(suspects).Empty() })
	return len(ofOthers) == 1 && ofOthers[0].Spread == nil && !overlap(suspects, ofOthers[0].Ranks)
}

// goesByRank takes values of one rank each. They must all be numbers of ranks, or integers on a straight line.
func goesByRank(values []Value, ranks rankset.Set) bool {
	const nullPeer = -2 // the lowest MPI_PROC_NULL
	numbers := make([]float64, len(values))
	for i, value := range values {
		number, isNumber := value.number()
		if !isNumber || number != math.Trunc(number) {
			return false
		}
		numbers[i] = number
	}
	if len(values) < 2 {
		return false
	}
	if slices.Min(numbers) >= nullPeer && slices.Max(numbers) <= float64(ranks.Last()+1) {
		return true
	}
	slope := func(i int) float64 {
		return (numbers[i] - numbers[0]) / float64(values[i].Ranks.First()-values[0].Ranks.First())
	}
	for i := 2; i < len(values); i++ {
		if slope(i) != slope(1) {
			return false
		}
	}
	return len(values) > 2
}

// candidate is a variable with what decides its place in a list.
type candidate struct {
	Variable
	interest interest
	aloof    int // 1 if no suspect has it
	level    int
}

func compareCandidates(a, b candidate) int {
	byInterest := cmp.Or(int(a.interest-b.interest), a.aloof-b.aloof)
	if byInterest != 0 || a.interest >= nanOnAll {
		return cmp.Or(byInterest, a.level-b.level)
	}
	return cmp.Or(asNumber(a.isBulky())-asNumber(b.isBulky()), a.level-b.level)
}

// isBulky is true for arrays and long strings, whose differences take a while to see.
func (v Variable) isBulky() bool {
	const longestScalar = 32
	return slices.ContainsFunc(v.known(), func(value Value) bool {
		return !value.isNumeric() && (len(value.Text) > longestScalar || value.Spread != nil)
	})
}

// Telling returns the first few of a selection that are worth a line in a summary.
func Telling(selected []Variable, most int) (telling []Variable) {
	for _, v := range selected {
		if len(telling) == most {
			break
		}
		worthALine := v.HasNaN() || interestIn(v, rankset.Set{}) < followsRank && !v.isBulky() && !slices.ContainsFunc(telling, v.isUnsetLike)
		if worthALine {
			telling = append(telling, v)
		}
	}
	return telling
}

// isUnsetLike is true for two pointers that the same ranks lack. A rank that has freed all its objects would fill a summary with them.
func (v Variable) isUnsetLike(other Variable) bool {
	unset := v.unsetOn()
	return !unset.Empty() && unset.Equal(other.unsetOn())
}

// These are the words of the readers in stat.
var unsetTexts = []string{"null", "not allocated", "not associated", "None"}

func (v Variable) unsetOn() rankset.Set {
	return ranksOf(slices.DeleteFunc(v.known(), func(value Value) bool { return !slices.Contains(unsetTexts, value.Text) }))
}

// SplitByDifference cuts a selection in two.
func SplitByDifference(selected []Variable) (differing, others []Variable) {
	count := 0
	for count < len(selected) && selected[count].Differs() {
		count++
	}
	return selected[:count], selected[count:]
}
