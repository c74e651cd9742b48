package store

import (
	"os"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/record"
)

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
func (w *OutputWriter) Append(stream record.Stream, data []byte) (err error) {
	if w.size >= w.limit/2 {
		w.file.Close()
		if err = os.Rename(w.dir.path(outputFile), w.dir.path(earlierOutputFile)); err != nil {
			return err
		}
		w.file, err = w.dir.openLog(outputFile)
		if err != nil {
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
func (s *Session) OutputTail(limit int64, visit func(record.Stream, []byte) error) error {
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
			if limit > 0 && (entry.Kind == uint32(record.Stdout) || entry.Kind == uint32(record.Stderr)) {
				pieces = append(pieces, piece{file, entry})
				limit -= int64(entry.Size)
			}
		}
	}
	for _, piece := range slices.Backward(pieces) {
		data, err := piece.file.Read(piece.entry)
		if err == nil {
			err = visit(record.Stream(piece.entry.Kind), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Output returns the lines in about the last limit bytes of the job's output.
func (s *Session) Output(limit int64) (lines []record.Line, err error) {
	var splitter record.Splitter
	err = s.OutputTail(limit, func(stream record.Stream, data []byte) error {
		splitter.Add(stream, data, func(line record.Line) { lines = append(lines, line) })
		return nil
	})
	return append(lines, splitter.Unfinished()...), err
}
