package follow

import (
	"errors"
	"slices"
	"strings"

	"unhang/internal/branch"
	"unhang/internal/condition"
	"unhang/internal/flow"
	"unhang/internal/statement"
	"unhang/stat"
)

// An optimiser turns "if (a) break; if (b) break;" into "if (a || b) break;", and gives all of that one of the two lines.

// withFused returns a test for the statement, and for each like it nearby that has no branch of its own.
func (p *program) withFused(r *routine, o origin) (tests []test) {
	if o.statement == nil || o.evidence != branch.Seen {
		return []test{{origin: o}}
	}
	file := o.frames[len(o.frames)-1].File
	for _, each := range p.sources.file(file).Alike(o.statement) {
		if each == o.statement {
			tests = append(tests, test{origin: o})
		} else if len(each.Names) > 0 && r.mayHaveFused(file, each, o.statement) {
			tests = append(tests, test{origin: originAt(o.frames, each)})
		}
	}
	for i := range tests {
		if len(tests) > 1 {
			tests[i].evidence = branch.Early
		}
	}
	return tests
}

// mayHaveFused is true if a statement has no branch of its own, and no call lies between its test and another's.
func (r *routine) mayHaveFused(file string, s, with *statement.Statement) bool {
	isWithin := func(address uint64, first, last int) bool {
		return slices.ContainsFunc(r.binary.FramesAt(address), func(f stat.Frame) bool { return f.File == file && first <= f.Line && f.Line <= last })
	}
	hasBranch := func(b flow.Block) bool { return b.Ending == flow.Branch && isWithin(b.Last, s.First, s.Last) }
	separates := func(c call) bool { return isWithin(c.Address, min(s.Last, with.Last)+1, max(s.Last, with.Last)) }
	return !slices.ContainsFunc(r.Blocks, hasBranch) && len(r.calls(separates)) == 0
}

// whichHolds returns the first of the tests that is true by its variables, or else the only one that may be, or else -1.
func whichHolds(in *stat.Inspection, tests []test) int {
	var unknown []int
	for i, t := range tests {
		holds, err := evaluate(in, t.origin)
		if holds {
			return i
		}
		if err != nil {
			unknown = append(unknown, i)
		}
	}
	if len(unknown) == 1 {
		return unknown[0]
	}
	return -1
}

var errNoNumber = errors.New("a variable has no known number")

func evaluate(in *stat.Inspection, o origin) (bool, error) {
	frame := frameOf(in, o.frames[len(o.frames)-1])
	parsed, err := condition.Parse(o.frames[len(o.frames)-1].File, o.statement.Test)
	if err != nil {
		return false, err
	}
	return parsed.Holds(func(path string) (string, error) {
		if frame >= 0 {
			if values, _ := in.Lookup(frame, path); len(values) == 1 && numberOf(values[0]) != "" {
				return numberOf(values[0]), nil
			}
		}
		return "", errNoNumber
	})
}

// numberOf takes a pointer as a truth.
func numberOf(v stat.Variable) string {
	switch {
	case v.Missing || !strings.HasSuffix(v.Type, "*"):
		return v.Number
	case v.Value == "null":
		return "0"
	}
	return "1"
}
