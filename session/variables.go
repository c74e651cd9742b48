package session

import (
	"unhang/internal/store"
	"unhang/internal/variables"
)

// Variables returns those of the job's last moment. If none were stored, the error wraps ErrNoVariables and says why.
func (j *Job) Variables() (Variables, error) { return store.JobOf(j).Variables() }

// ErrNoVariables is the error of a job whose variables were not read, or not saved.
var ErrNoVariables = store.ErrNoVariables

// Variables is those of the user's frames on all ranks, at one time.
//
//	Select(VariableQuery) []Variable  those that differ between ranks come first
//	WhyNone(VariableQuery) string     why Select has found nothing
//	Notes() []string                  what is lacking
//	Frames []VariableFrame
type Variables = variables.Table

// VariableQuery says which variables are wanted. Its zero value asks for all.
//
//	Names []string  each also selects its members
//	Function string
//	Ranks RankSet
//	Suspects RankSet  what sets them apart comes first
type VariableQuery = variables.Query

// Variable is one name in one function, with equal values merged over ranks.
//
//	Name, Type, Function string
//	Site string           "solver.c:22"
//	Sites []VariableSite  ranks at different lines of a function are compared too
//	Values []Value
//	Differs() bool
//	Text() string         "689 [0]  690 [1-3]"
type Variable = variables.Variable

// Value is what a variable holds on some ranks.
//
//	Text string
//	Ranks RankSet
//	NaN bool        it is one, or an array with one
//	Absent bool     Text says why there is no value, such as "optimised away"
//	Spread *Spread  if not nil, it stands for several values
type Value = variables.Value

// Spread is what is kept of values that are too many. Its fields are set only for numbers.
//
//	Least, Greatest string
//	Shift int
//	Bins []SpreadBin
type Spread = variables.Spread

// SpreadBin has the extremes of 2^Shift ranks, from Index<<Shift on.
//
//	Index int
//	Low, High float64
type SpreadBin = variables.Bin

// VariableSite is where some ranks stood when a variable was read.
//
//	Site string
//	Ranks RankSet
type VariableSite = variables.Site

// VariableFrame is a line of the user's at which some ranks stood.
//
//	Function, File string
//	Line int
//	Depth int  the calls of the same function above it
//	Ranks RankSet
type VariableFrame = variables.Frame
