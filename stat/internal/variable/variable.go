// Package variable has what the readers of native and of Python variables share: their result, and the paths that name one.
package variable

import "strconv"

// Role says how a variable belongs to a frame.
type Role string

// The roles. Static variables of a file, and Fortran's module and common variables, are Global.
const (
	Argument Role = "argument"
	Local    Role = "local"
	Global   Role = "global"
)

// Variable is a variable of one rank, or one member of it. Its text comes from the job: pass
// it through plain.Text before it reaches a terminal.
type Variable struct {
	Name string `json:"name"` // with the way to a member: "grid.nx", "this->tol", "t%x"
	Type string `json:"type,omitempty"`
	Role Role   `json:"role,omitempty"`
	// Value holds no address, so that ranks with the same data have the same text.
	Value string `json:"value"`
	// Number is the exact decimal form of a number, truth value, character or enumerator.
	// It is text because JSON has no NaN, and a float64 cannot hold every integer.
	Number string `json:"number,omitempty"`
	// NaN is true for a NaN, and for an array with one among the elements that were read.
	NaN bool `json:"nan,omitempty"`
	// Missing is true if there is no value. Value then says why.
	Missing bool `json:"missing,omitempty"`
}

// Float returns the variable as a number, if it is one.
func (v Variable) Float() (float64, bool) {
	number, err := strconv.ParseFloat(v.Number, 64)
	return number, err == nil
}

// Scope is the variables of one frame of a thread that stands still.
type Scope interface {
	// All returns up to limit variables, and whether any were left out.
	All(limit int) (found []Variable, more bool)
	// Lookup returns the value at a path, or its members. It reports whether the path's first name is in scope.
	Lookup(Path) ([]Variable, bool)
}
