package variables

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"unhang/internal/rankset"
)

// Spread is what is kept of several values. Its fields are set only if those are numbers.
type Spread struct {
	Least    string `json:"least,omitempty"`
	Greatest string `json:"greatest,omitempty"`
	// Bins are in the order of the ranks. Each is for 2^Shift of them.
	Shift int   `json:"shift,omitempty"`
	Bins  []Bin `json:"bins,omitempty"`
}

// Bin has the extremes of the ranks from Index<<Shift on.
type Bin struct {
	Index int     `json:"index"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

const (
	mostBins     = 24
	largestShift = 31
)

func (s *Spread) isSound() bool {
	badBin := func(bin Bin) bool { return bin.Index < 0 || bin.Index > math.MaxInt32 || bin.Low > bin.High }
	fits := len(s.Bins) <= mostBins && len(s.Least)+len(s.Greatest) <= longestText
	return fits && s.Shift >= 0 && s.Shift <= largestShift && !slices.ContainsFunc(s.Bins, badBin)
}

// Values of different kinds are never folded into one.
const (
	numbers = iota
	withNaN
	absent
	others
	kindsOfValue
)

func kindOf(value Value) int {
	switch {
	case value.Absent:
		return absent
	case value.NaN:
		return withNaN
	case value.isNumeric():
		return numbers
	}
	return others
}

// fold returns one value for each kind.
func fold(values []Value) (folded []Value) {
	var groups [kindsOfValue][]Value
	for _, value := range values {
		groups[kindOf(value)] = append(groups[kindOf(value)], value)
	}
	for kind, group := range groups {
		if len(group) <= 1 {
			folded = append(folded, group...)
			continue
		}
		value := Value{Text: "various", Ranks: ranksOf(group), Spread: &Spread{}}
		switch kind {
		case numbers:
			value.Spread = spreadOf(group)
			value.Text = value.Spread.Least + " to " + value.Spread.Greatest
		case withNaN:
			value.Text, value.NaN = "various, with NaN", true
		case absent:
			value.Text, value.Absent = "not readable", true
		}
		folded = append(folded, value)
	}
	return folded
}

// spreadOf takes numeric values.
func spreadOf(values []Value) *Spread {
	var ends []string
	h := histogram{bins: map[int]Bin{}}
	for _, value := range values {
		if value.Spread == nil {
			number, _ := value.number()
			ends = append(ends, value.Text)
			h.addRanks(value.Ranks, number)
			continue
		}
		ends = append(ends, value.Spread.Least, value.Spread.Greatest)
		for _, bin := range value.Spread.Bins {
			h.add(bin, value.Spread.Shift)
		}
	}
	spread := &Spread{Least: slices.MinFunc(ends, compareNumbers), Greatest: slices.MaxFunc(ends, compareNumbers), Shift: h.shift}
	for _, index := range slices.Sorted(maps.Keys(h.bins)) {
		spread.Bins = append(spread.Bins, h.bins[index])
	}
	return spread
}

// compareNumbers goes by the text for integers that are too large to differ as floats.
func compareNumbers(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	if x == y && x < 0 {
		return cmp.Compare(b, a)
	}
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
}

// histogram widens its bins whenever they become too many.
type histogram struct {
	shift int
	bins  map[int]Bin
}

// addRanks takes time by bins and not by ranks.
func (h *histogram) addRanks(ranks rankset.Set, number float64) {
	for first, last := range ranks.Ranges() {
		for rank := first; rank <= last; rank = (rank>>h.shift + 1) << h.shift {
			h.add(Bin{Index: rank, Low: number, High: number}, 0)
		}
	}
}

// add takes a bin whose index has the given shift.
func (h *histogram) add(bin Bin, shift int) {
	for h.shift < shift {
		h.widen()
	}
	bin.Index >>= h.shift - shift
	h.put(bin)
	for len(h.bins) > mostBins {
		h.widen()
	}
}

func (h *histogram) put(bin Bin) {
	if other, taken := h.bins[bin.Index]; taken {
		bin.Low, bin.High = min(bin.Low, other.Low), max(bin.High, other.High)
	}
	h.bins[bin.Index] = bin
}

func (h *histogram) widen() {
	narrow := h.bins
	h.bins = map[int]Bin{}
	h.shift++
	for _, bin := range narrow {
		bin.Index /= 2
		h.put(bin)
	}
}

// only leaves out the bins that have none of some ranks.
func (s *Spread) only(ranks rankset.Set) *Spread {
	part := *s
	part.Bins = slices.DeleteFunc(slices.Clone(s.Bins), func(bin Bin) bool {
		return !overlap(rankset.Range(bin.Index<<s.Shift, (bin.Index+1)<<s.Shift-1), ranks)
	})
	return &part
}

var bars = []rune("▁▂▃▄▅▆▇█")

// sparkline draws the values from the lowest rank to the highest.
// A bin shows its extreme that is further from the median, so that one odd rank among thousands can be seen.
func (s *Spread) sparkline() string {
	if len(s.Bins) < 2 {
		return ""
	}
	// Halves, since the difference of two floats can overflow.
	var halves []float64
	for _, bin := range s.Bins {
		halves = append(halves, bin.Low/2, bin.High/2)
	}
	slices.Sort(halves)
	least, median, greatest := halves[0], halves[len(halves)/2], halves[len(halves)-1]
	if least == greatest {
		return ""
	}
	var line []rune
	for _, bin := range s.Bins {
		shown := bin.High / 2
		if median-bin.Low/2 > shown-median {
			shown = bin.Low / 2
		}
		height := (shown - least) / (greatest - least)
		line = append(line, bars[int(math.Round(height*float64(len(bars)-1)))])
	}
	return string(line)
}
