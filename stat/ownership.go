package stat

import (
	"path/filepath"
	"slices"
	"strings"
)

// Ownership is what the user has said of whose code is whose. A pattern is a source file, a binary, or a directory above one.
// It may have the wildcards of a shell, and one that does not start with a slash fits anywhere in a path.
type Ownership struct {
	Own       []string `json:"own,omitempty"`
	Libraries []string `json:"libraries,omitempty"`
}

// IsZero is true if the user has said nothing.
func (o Ownership) IsZero() bool { return len(o.Own)+len(o.Libraries) == 0 }

// Then adds later words, which replace the earlier ones on the same pattern.
func (o Ownership) Then(later Ownership) Ownership {
	join := func(earlier, added []string) []string {
		isRepeated := func(pattern string) bool {
			return slices.Contains(later.Own, pattern) || slices.Contains(later.Libraries, pattern)
		}
		return append(slices.DeleteFunc(slices.Clone(earlier), isRepeated), added...)
	}
	return Ownership{Own: join(o.Own, later.Own), Libraries: join(o.Libraries, later.Libraries)}
}

// Apply corrects InLibrary in frames. A frame's source counts before its binary, and a deeper directory before one above it.
func (o Ownership) Apply(frames []Frame) {
	if o.IsZero() {
		return
	}
	for i, frame := range frames {
		for _, path := range []string{frame.File, frame.Module} {
			own, library := deepestMatch(o.Own, path), deepestMatch(o.Libraries, path)
			if frame.isProgram() && own+library > 0 {
				frames[i].InLibrary = library > own
				break
			}
		}
	}
}

// deepestMatch returns how many parts of a path lie up to the end of the match that reaches furthest; 0 without any.
func deepestMatch(patterns []string, path string) (depth int) {
	if path == "" {
		return 0
	}
	parts := strings.Split(path, "/")
	for _, pattern := range patterns {
		wanted := strings.Split(strings.TrimSuffix(pattern, "/"), "/")
		for end := len(wanted); end <= len(parts); end++ {
			if slices.EqualFunc(wanted, parts[end-len(wanted):end], fitsName) {
				depth = max(depth, end)
			}
		}
	}
	return depth
}

// fitsName lets "libsolver" stand for libsolver.so.2.
func fitsName(pattern, name string) bool {
	fits, _ := filepath.Match(pattern, name) // a malformed pattern can still be the name itself
	return fits || pattern == name || isSharedObject(name) && strings.HasPrefix(name, strings.TrimSuffix(pattern, ".so")+".so")
}
