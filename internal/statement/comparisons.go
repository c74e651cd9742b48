package statement

import (
	"regexp"
	"slices"
	"strings"
)

var (
	connective = regexp.MustCompile(`^(&&|\|\||\.(and|or|not)\.)`)
	relation   = regexp.MustCompile(`^([<>=!/]=|\.(lt|le|gt|ge|eq|ne)\.|<<|>>|->|[<>])`)
)

// Comparisons returns the two sides of each comparison that the condition joins, such as "fabs(du)" and "1e-12".
func (s *Statement) Comparisons() [][2]string {
	const longest = 500
	if len(s.Test) > longest {
		return nil
	}
	return comparisonsIn(s.Test)
}

func comparisonsIn(text string) (found [][2]string) {
	for _, term := range splitOutsideBrackets(text, connective) {
		sides := splitOutsideBrackets(term, relation)
		term = strings.TrimPrefix(term, "!")
		switch {
		case len(sides) == 2:
			found = append(found, [2]string(sides))
		case len(sides) == 1 && strings.HasPrefix(term, "(") && strings.HasSuffix(term, ")"):
			found = append(found, comparisonsIn(term[1:len(term)-1])...)
		}
	}
	return found
}

func splitOutsideBrackets(text string, separator *regexp.Regexp) (parts []string) {
	depth, start := 0, 0
	for i := 0; i < len(text); {
		match := separator.FindString(text[i:])
		switch {
		case text[i] == '(' || text[i] == '[':
			depth++
		case text[i] == ')' || text[i] == ']':
			depth--
		case match != "" && depth == 0 && !slices.Contains([]string{"<<", ">>", "->"}, match):
			parts = append(parts, text[start:i])
			start = i + len(match)
		}
		i += max(1, len(match))
	}
	return append(parts, text[start:])
}
