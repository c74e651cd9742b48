package session

import (
	"encoding/json"
	"maps"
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

// Add copies from disk the lines around the program's frames, and reports whether any were new. A file that cannot be read is left out.
func (s Sources) Add(frames []stat.Frame) (grown bool) {
	wanted := map[string][]int{}
	for _, frame := range frames {
		if frame.Kind == stat.Program && frame.Line > 0 && !s.covers(frame) && !slices.Contains(wanted[frame.File], frame.Line) {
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
		before := len(s[file])
		for _, place := range places {
			for n := max(1, place-contextLines); n <= min(len(lines), place+contextLines); n++ {
				s[file][n] = strings.TrimSuffix(lines[n-1], "\r")
			}
		}
		grown = grown || len(s[file]) > before
	}
	return grown
}

func (s Sources) covers(frame stat.Frame) bool {
	for n := max(1, frame.Line-contextLines); n <= frame.Line+contextLines; n++ {
		if _, found := s[frame.File][n]; !found {
			return false
		}
	}
	return true
}

func (s *Session) readSources() Sources {
	all := Sources{}
	for _, name := range append(s.hostFiles(sourcesSuffix), sourcesFile) {
		var some Sources
		if s.storage.readOptional(name, &some) != nil {
			s.storage.doubt(name)
		}
		for file, lines := range some {
			if all[file] == nil {
				all[file] = map[int]string{}
			}
			maps.Copy(all[file], lines)
		}
	}
	return all
}

// AddSources copies the source lines around these frames into the session.
func (d Dir) AddSources(frames []stat.Frame) error {
	sources := Sources{}
	if text, err := os.ReadFile(d.path(sourcesFile)); err == nil {
		_ = json.Unmarshal(text, &sources) // what cannot be read is copied anew
	}
	if !sources.Add(frames) {
		return nil
	}
	return writeJSON(d.store(), sourcesFile, sources)
}

// Sources returns the source lines that were copied while the job ran.
func (s *Session) Sources() Sources { return s.sources() }
