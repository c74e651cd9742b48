package record

import (
	"maps"
	"os"
	"strings"
	"time"

	"unhang/stat"
)

// Sources holds the lines around each place that a session points to, by file and line number.
type Sources map[string]map[int]string

const (
	contextLines  = 30
	largestSource = 8 << 20
)

// What a place's line says if the file on disk may not be the one that ran.
const (
	changedSource = "[not shown: this file has changed since the job started]"
	newerSource   = "  [this file is newer than the program that ran]"
)

// Add copies from disk the lines around the program's frames, and reports whether any were new. A file that cannot be read is left out.
// One that is newer than the running code says so in each frame's line.
func (s Sources) Add(frames []stat.Frame) (grown bool) {
	byFile := map[string][]stat.Frame{}
	seen := map[stat.Frame]bool{}
	for _, frame := range frames {
		if frame.Kind == stat.Program && frame.Line > 0 && !seen[frame] {
			seen[frame] = true
			byFile[frame.File] = append(byFile[frame.File], frame)
		}
	}
	for file, places := range byFile {
		lines := s.linesAround(file, places)
		if !maps.Equal(lines, s[file]) {
			s[file] = lines
			grown = true
		}
	}
	return grown
}

// linesAround returns what to keep of a file from now on.
func (s Sources) linesAround(file string, places []stat.Frame) map[int]string {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestSource {
		return s[file]
	}
	kept := map[int]string{}
	age := ageOf(info.ModTime(), places)
	// Lines are kept by file, so they cannot serve two jobs that ran different texts.
	if !age.changedSinceARun || !age.unchangedSinceARun {
		maps.Copy(kept, s[file])
	}
	if age.changedSinceARun {
		for _, place := range places {
			if _, copiedInTime := kept[place.Line]; !copiedInTime {
				kept[place.Line] = changedSource
			}
		}
		return kept
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return s[file]
	}
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(text), "\ufeff"), "\n"), "\n")
	for _, place := range places {
		for n := max(1, place.Line-contextLines); n <= min(len(lines), place.Line+contextLines); n++ {
			if _, copied := kept[n]; !copied {
				kept[n] = strings.TrimSuffix(lines[n-1], "\r")
			}
		}
		if line, copied := kept[place.Line]; copied && age.newerThanBuild {
			kept[place.Line] = strings.TrimSuffix(line, newerSource) + newerSource
		}
	}
	return kept
}

// sourceAge compares a source file with the runs of the code that came from it.
type sourceAge struct {
	changedSinceARun, unchangedSinceARun bool
	newerThanBuild                       bool // which a copy or a checkout also makes it
}

func ageOf(modified time.Time, places []stat.Frame) (age sourceAge) {
	for _, place := range places {
		for _, run := range stat.RunsOf(place) {
			newer := modified.After(run.Built)
			changed := newer && modified.After(run.Started)
			age.changedSinceARun = age.changedSinceARun || changed
			age.unchangedSinceARun = age.unchangedSinceARun || !changed
			age.newerThanBuild = age.newerThanBuild || newer && !run.Built.IsZero()
		}
	}
	return age
}
