package store

import (
	"encoding/binary"
	"os"

	"unhang/internal/chunk"
	"unhang/internal/record"
)

// The stored output is up to three files. When the latest is full it becomes the start, if there is none, or else the earlier one.
const (
	startOutputFile   = outputFile + ".start"
	earlierOutputFile = outputFile + ".earlier"
)

// positionChunk says how many bytes the job had written before the next piece. The other kinds are the streams.
const positionChunk = 3

// KeptOutput is the usual limit for CreateOutput.
const KeptOutput = 24 << 20

// OutputWriter appends the job's output to a session.
type OutputWriter struct {
	dir      Dir
	file     *os.File
	size     int64 // of that file
	limit    int64
	position int64
	framed   []byte
}

// CreateOutput opens the session's copy of the output, and goes on where another writer has stopped.
// It keeps the first third of limit, and between one and two thirds of the last bytes.
func (d Dir) CreateOutput(limit int64) (*OutputWriter, error) {
	file, err := d.openLog(outputFile)
	w := &OutputWriter{dir: d, file: file, limit: limit}
	if err != nil {
		return w, err
	}
	return w, w.resume()
}

func (w *OutputWriter) resume() error {
	stored, err := os.Open(w.dir.path(outputFile))
	if err != nil {
		return err
	}
	defer stored.Close()
	info, err := stored.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	file := chunk.Open(stored, info.Size())
	if _, w.position, err = piecesOf(file); err != nil {
		return err
	}
	// A writer that was killed may have left half a chunk, which would hide all that follows.
	w.size = info.Size() - file.Rest
	return w.file.Truncate(w.size)
}

// Append stores a piece of one stream.
func (w *OutputWriter) Append(stream record.Stream, data []byte) error {
	w.framed = w.framed[:0]
	if w.size >= w.limit/3 {
		if err := w.nextFile(); err != nil {
			return err
		}
		w.framed = appendPosition(w.framed, w.position)
	}
	w.framed = chunk.Append(w.framed, chunk.Key{Kind: uint32(stream)}, data)
	n, err := w.file.Write(w.framed)
	w.size += int64(n)
	w.position += int64(len(data))
	return err
}

func (w *OutputWriter) nextFile() (err error) {
	w.file.Close()
	full := w.dir.path(startOutputFile)
	if _, err := os.Lstat(full); err == nil {
		full = w.dir.path(earlierOutputFile)
	}
	if err = os.Rename(w.dir.path(outputFile), full); err != nil {
		return err
	}
	w.size = 0
	w.file, err = w.dir.openLog(outputFile)
	return err
}

// Close closes the file.
func (w *OutputWriter) Close() error { return w.file.Close() }

func appendPosition(dst []byte, position int64) []byte {
	return chunk.Append(dst, chunk.Key{Kind: positionChunk}, binary.AppendUvarint(nil, uint64(position)))
}
