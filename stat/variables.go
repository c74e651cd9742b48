package stat

import (
	"errors"

	"unhang/stat/internal/variable"
)

type (
	// Variable is a variable of one rank, or one member of it.
	Variable = variable.Variable
	// Role says how a variable belongs to a frame.
	Role = variable.Role
)

// The roles. Static variables of a file, and Fortran's module and common variables, are Global.
const (
	Argument = variable.Argument
	Local    = variable.Local
	Global   = variable.Global
)

// FrameVariables are the variables of one frame: its arguments, its locals, and the globals that it uses.
type FrameVariables struct {
	Frame     int        `json:"frame"` // an index into the stack's frames
	Variables []Variable `json:"variables"`
	More      bool       `json:"more,omitempty"` // the limits have left some out
}

// ErrNoVariable says that a frame cannot see a name.
var ErrNoVariable = errors.New("no such variable is in scope")

// CheckPath says what is wrong with the form of a path such as "grid.nx", "p->next", "a[17]" or "mesh::t%x(3,2)".
func CheckPath(path string) error {
	_, err := variable.ParsePath(path)
	return err
}
