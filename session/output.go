package session

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"unhang/internal/chunk"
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
		*partial, data = append(*partial, piece...), data[len(piece):]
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

// OutputWriter appends the job's output to a session.
type OutputWriter struct {
	dir    Dir
	file   *os.File
	size   int64
	limit  int64
	framed []byte
}

const earlierOutputFile = outputFile + ".earlier"

// KeptOutput is the usual limit for CreateOutput.
const KeptOutput = 256 << 20

// CreateOutput opens the session's copy of the output. It keeps between half of limit and limit of the last bytes.
func (d Dir) CreateOutput(limit int64) (*OutputWriter, error) {
	file, err := d.openLog(outputFile)
	return &OutputWriter{dir: d, file: file, limit: limit}, err
}

// Append stores a piece of one stream.
func (w *OutputWriter) Append(stream Stream, data []byte) (err error) {
	if w.size >= w.limit/2 {
		w.file.Close()
		if err = os.Rename(w.dir.path(outputFile), w.dir.path(earlierOutputFile)); err != nil {
			return err
		}
		if w.file, err = w.dir.openLog(outputFile); err != nil {
			return err
		}
		w.size = 0
	}
	w.framed = chunk.Append(w.framed[:0], chunk.Key{Kind: uint32(stream)}, data)
	n, err := w.file.Write(w.framed)
	w.size += int64(n)
	return err
}

// Close closes the file.
func (w *OutputWriter) Close() error { return w.file.Close() }

// OutputTail visits the pieces of output that make up about the last limit bytes, in order.
func (s *Session) OutputTail(limit int64, visit func(Stream, []byte) error) error {
	type piece struct {
		file  *chunk.File
		entry chunk.Entry
	}
	var pieces []piece
	for _, name := range []string{outputFile, earlierOutputFile} {
		if limit <= 0 {
			break
		}
		file, err := s.storage.chunks(name)
		if err != nil {
			return err
		}
		for _, entry := range slices.Backward(file.Entries) {
			if limit > 0 && (entry.Kind == uint32(Stdout) || entry.Kind == uint32(Stderr)) {
				pieces, limit = append(pieces, piece{file, entry}), limit-int64(entry.Size)
			}
		}
	}
	for _, piece := range slices.Backward(pieces) {
		data, err := piece.file.Read(piece.entry)
		if err == nil {
			err = visit(Stream(piece.entry.Kind), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Output returns the lines in about the last limit bytes of the job's output.
func (s *Session) Output(limit int64) (lines []Line, err error) {
	var splitter Splitter
	err = s.OutputTail(limit, func(stream Stream, data []byte) error {
		splitter.Add(stream, data, func(line Line) { lines = append(lines, line) })
		return nil
	})
	return append(lines, splitter.Unfinished()...), err
}
