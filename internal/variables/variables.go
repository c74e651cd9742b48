// Package variables merges the variables of many ranks, as the call tree merges their stacks.
// Equal values become one, with a set of ranks.
//
// All text here comes from the job. Only what text.go returns is safe for a terminal.
package variables

import (
	"math"
	"slices"
	"strconv"

	"unhang/internal/rankset"
	"unhang/stat"
)

// Table is the variables of some ranks at one time. Nothing that it points to ever changes.
type Table struct {
	// Ranks are those that were asked. Unread says why some of them gave no answer.
	Ranks     rankset.Set `json:"ranks,omitzero"`
	Unread    []Value     `json:"unread,omitempty"`
	Frames    []Frame     `json:"frames,omitempty"`
	Variables []Variable  `json:"variables,omitempty"`
	// Partial is true if a limit has left some variables out.
	Partial bool `json:"partial,omitempty"`
	// Missing, if set, says why the table has nothing.
	Missing string `json:"missing,omitempty"`
}

// Frame is a line of the user's at which some ranks stood.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Depth counts the calls of the same function above it, and Level the user's frames below it.
	Depth int         `json:"depth,omitempty"`
	Level int         `json:"level,omitempty"`
	Ranks rankset.Set `json:"ranks"`
}

func (f Frame) site() string { return stat.Frame{File: f.File, Line: f.Line}.Site() }

// Variable is one name in one function, whatever line of that each rank is at.
// A global is one for all the functions of a source file.
type Variable struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// In a Table, a global has no Function and no variable has a Site. Select fills them in.
	Function string  `json:"function"`
	Site     string  `json:"site"`   // of Sites, the suspects' or else the first
	Values   []Value `json:"values"` // in the order of their lowest ranks

	Sites []Site `json:"sites,omitempty"`
	File  string `json:"file,omitempty"`
	Depth int    `json:"depth,omitempty"` // that of its Frame
	// UsedIn has the functions that use a global.
	UsedIn []string `json:"used_in,omitempty"`
}

// Site is where some ranks stood when a variable was read.
type Site struct {
	Site  string      `json:"site"`
	Ranks rankset.Set `json:"ranks"`
}

// Value is what a variable holds on some ranks.
type Value struct {
	Text  string      `json:"value"`
	Ranks rankset.Set `json:"ranks"`
	// NaN is also true for an array with one.
	NaN bool `json:"nan,omitempty"`
	// Absent is true if Text says why there is no value.
	Absent bool `json:"absent,omitempty"`
	// Spread is set if this stands for several values, which were too many to keep.
	Spread *Spread `json:"spread,omitempty"`
}

// number reports whether the value is one finite number.
func (v Value) number() (float64, bool) {
	number, err := strconv.ParseFloat(v.Text, 64)
	return number, err == nil && !v.Absent && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func (v Value) isNumeric() bool {
	_, isNumber := v.number()
	return isNumber || v.Spread != nil && len(v.Spread.Bins) > 0
}

func (v Value) isInfinite() bool {
	number, err := strconv.ParseFloat(v.Text, 64)
	return err == nil && math.IsInf(number, 0)
}

// Differs reports whether two ranks are known to have different values.
func (v Variable) Differs() bool {
	known := v.known()
	return len(known) > 1 || len(known) == 1 && known[0].Spread != nil && known[0].Ranks.Len() > 1
}

// HasNaN reports whether any rank has one.
func (v Variable) HasNaN() bool {
	return slices.ContainsFunc(v.Values, func(value Value) bool { return value.NaN })
}

func (v Variable) known() []Value {
	return slices.DeleteFunc(slices.Clone(v.Values), func(value Value) bool { return value.Absent })
}

func ranksOf(values []Value) rankset.Set {
	sets := make([]rankset.Set, len(values))
	for i, value := range values {
		sets[i] = value.Ranks
	}
	return rankset.Set{}.Union(sets...)
}

func sortByRank(values []Value) {
	slices.SortStableFunc(values, func(a, b Value) int { return a.Ranks.First() - b.Ranks.First() })
}

func overlap(a, b rankset.Set) bool { return !a.Intersect(b).Empty() }
