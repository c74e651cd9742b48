package pysource

import (
	"regexp"
	"slices"
	"strings"
)

const identifier = `[\pL_][\pL\pN_]*`

var (
	word = regexp.MustCompile(`[\pL\pN_]+`)
	// An index is a number, a name or a simple string.
	pathStep   = regexp.MustCompile(`^(?:\.` + identifier + `|\[\s*(?:["']\w+["']|-?\w+(?:\s*,\s*-?\w+)*)\s*\])`)
	assignment = regexp.MustCompile(`^[^=(]*[^=(<>!]=(?:[^=]|$)`)
	keywords   = strings.Fields(`False None True and as assert async await break case continue def del elif else except for from
		if import in is lambda match not or pass raise return while with yield`)
)

// Paths returns the variables that the head mentions, in its order, such as "tol", "self.n" and "error[i]".
// A function is none, and of a method only the object counts.
func (s *Statement) Paths() (paths []string) {
	for _, place := range word.FindAllStringIndex(s.code, -1) {
		start, end := place[0], place[1]
		name, rest := s.code[start:end], strings.TrimLeft(s.code[end:], " ")
		isNumber := name[0] >= '0' && name[0] <= '9'
		isMember := strings.HasSuffix(s.code[:start], ".")
		startsString := strings.HasPrefix(s.code[end:], `"`) || strings.HasPrefix(s.code[end:], `'`)
		isAssigned := strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "==")
		if isNumber || isMember || startsString || isAssigned || slices.Contains(keywords, name) {
			continue
		}
		if path := pathAt(s.head, start, end); path != "" && !slices.Contains(paths, path) && !s.assigns(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// pathAt extends a name by its members and indexes.
func pathAt(text string, start, end int) string {
	beforeLastStep := start
	for {
		step := pathStep.FindString(text[end:])
		if step == "" {
			break
		}
		beforeLastStep = end
		end += len(step)
	}
	if isCalled := strings.HasPrefix(text[end:], "("); isCalled {
		end = beforeLastStep
	}
	return text[start:end]
}

// assigns is true for a variable that may have changed by the next line event, where values are read.
func (s *Statement) assigns(path string) bool {
	if s.HasInlineBody() {
		s = s.Body[0]
	}
	for part := range strings.SplitSeq(s.code, ";") {
		targets, _, _ := strings.Cut(assignment.FindString(part), "=")
		if slices.Contains(word.FindAllString(targets, -1), word.FindString(path)) {
			return true
		}
	}
	return false
}
