package watchdog

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// glob is a pattern as io-watchdog reads it. path.Match will not do: here *
// crosses slashes, [!a] negates, and [[:digit:]] is a class.
type glob struct{ *regexp.Regexp }

// globPart is an escaped character, a bracket expression or any one character.
var globPart = regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|[^\]])*\]|.`)

func compileGlob(pattern string) (glob, error) {
	expression, err := regexp.Compile(`(?s)^` + globPart.ReplaceAllStringFunc(pattern, translateGlobPart) + `$`)
	if err != nil {
		return glob{}, fmt.Errorf("%q is not a valid pattern; write it like app, *app* or app[0-9]", pattern)
	}
	return glob{expression}, nil
}

func translateGlobPart(part string) string {
	switch {
	case part == "*":
		return ".*"
	case part == "?":
		return "."
	case strings.HasPrefix(part, "[!"):
		return "[^" + part[2:]
	case len(part) > 1 && part[0] == '[':
		return part
	case len(part) > 1 && part[0] == '\\':
		return regexp.QuoteMeta(part[1:])
	default:
		return regexp.QuoteMeta(part)
	}
}

// matches tries a program's whole path and its last element.
func (g glob) matches(program string) bool {
	return g.MatchString(program) || g.MatchString(filepath.Base(program))
}
