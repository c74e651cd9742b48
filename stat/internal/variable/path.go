package variable

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path names a variable or a part of one, as in "grid.cells[3]", "*p" or "mesh::t%x(3,2)".
type Path struct {
	Text  string // as it was typed
	Name  string // the first, with its namespace or module
	Steps []Step
	Stars int // how often the result is dereferenced
}

// Step leads to a member, or else to an element.
type Step struct {
	Member  string
	Indexes []int64
}

const (
	longestPath = 256
	identifier  = `[\pL_$][\pL\pN_$]*`
	key         = `["']([^"'\\]+)["']` // of a Python dict, which counts as a member
	indexList   = `\s*(-?\d+(?:\s*,\s*-?\d+)*)\s*`
)

var (
	firstName = regexp.MustCompile(`^(\**)\s*((?:::)?` + identifier + `(?:::` + identifier + `)*)`)
	nextStep  = regexp.MustCompile(`^\s*(?:(?:\.|->|%)\s*(` + identifier + `)|\[` + indexList + `\]|\(` + indexList + `\)|\[\s*` + key + `\s*\])`)
)

// ParsePath takes the notations of C, C++, Fortran and Python alike.
func ParsePath(text string) (Path, error) {
	text = strings.TrimSpace(text)
	malformed := fmt.Errorf("%.60q is not a variable: give a name, with members and whole numbers as indexes, such as grid.nx, p->next, a[17] or t%%x(3,2)", text)
	first := firstName.FindStringSubmatch(text)
	if first == nil || len(text) > longestPath {
		return Path{}, malformed
	}
	path := Path{Text: text, Name: first[2], Stars: len(first[1])}
	for rest := text[len(first[0]):]; rest != ""; {
		match := nextStep.FindStringSubmatch(rest)
		if match == nil {
			return Path{}, malformed
		}
		rest = rest[len(match[0]):]
		step := Step{Member: match[1] + match[4]}
		for field := range strings.FieldsFuncSeq(match[2]+match[3], func(r rune) bool { return r == ',' }) {
			index, err := strconv.ParseInt(strings.TrimSpace(field), 10, 64)
			if err != nil {
				return Path{}, malformed
			}
			step.Indexes = append(step.Indexes, index)
		}
		path.Steps = append(path.Steps, step)
	}
	return path, nil
}
