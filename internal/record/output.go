package record

import (
	"bytes"
	"strings"
)

// Stream is the job's standard output or standard error.
type Stream uint8

// The streams, by their descriptors.
const (
	Stdout Stream = 1
	Stderr Stream = 2
)

// Line is a line of the job's output. Its text may hold anything; show it through plain.Text.
type Line struct {
	Stream Stream
	Text   string
}

// LongestLine is the length at which a line is broken.
const LongestLine = 2000

// Splitter cuts the two streams into lines.
type Splitter struct{ partial [Stderr + 1][]byte }

// Add calls emit for each line that data completes.
func (s *Splitter) Add(stream Stream, data []byte, emit func(Line)) {
	partial := &s.partial[stream]
	for len(data) > 0 {
		piece := data[:min(len(data), LongestLine-len(*partial))]
		piece, _, ended := bytes.Cut(piece, []byte("\n"))
		*partial = append(*partial, piece...)
		data = data[len(piece):]
		if ended {
			data = data[1:]
		}
		if ended || len(*partial) == LongestLine {
			emit(Line{stream, strings.TrimSuffix(string(*partial), "\r")})
			*partial = (*partial)[:0]
		}
	}
}

// Unfinished returns the lines that lack their end so far.
func (s *Splitter) Unfinished() (lines []Line) {
	for stream, partial := range s.partial {
		if len(partial) > 0 {
			lines = append(lines, Line{Stream(stream), string(partial)})
		}
	}
	return lines
}
