package session

import (
	"os"
	"slices"
	"strings"

	"unhang/stat"
)

// Sources holds the lines around each place that a session points to, by file and line number.
type Sources map[string]map[int]string

const (
	contextLines  = 30
	largestSource = 8 << 20
)

// add copies from disk the lines around the program's frames. A file that cannot be read is left out.
func (s Sources) add(frames []stat.Frame) {
	wanted := map[string][]int{}
	for _, frame := range frames {
		if frame.Kind == stat.Program && frame.Line > 0 && !slices.Contains(wanted[frame.File], frame.Line) {
			wanted[frame.File] = append(wanted[frame.File], frame.Line)
		}
	}
	for file, places := range wanted {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largestSource {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(text), "\ufeff"), "\n"), "\n")
		if s[file] == nil {
			s[file] = map[int]string{}
		}
		for _, place := range places {
			for n := max(1, place-contextLines); n <= min(len(lines), place+contextLines); n++ {
				s[file][n] = strings.TrimSuffix(lines[n-1], "\r")
			}
		}
	}
}

// Sources returns the source lines that were copied while the job ran.
func (s *Session) Sources() Sources { return s.sources() }
