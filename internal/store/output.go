package store

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/record"
	"unhang/internal/wording"
)

// outputPiece is what the job wrote to one stream at once.
type outputPiece struct {
	file     *chunk.File
	entry    chunk.Entry
	position int64 // among the bytes of both streams
}

func (p outputPiece) end() int64 { return p.position + int64(p.entry.Size) }

// piecesOf also returns the position after the last.
func piecesOf(file *chunk.File) (pieces []outputPiece, position int64, err error) {
	const farthest = 1 << 60
	for _, entry := range file.Entries {
		switch entry.Kind {
		case uint32(record.Stdout), uint32(record.Stderr):
			pieces = append(pieces, outputPiece{file, entry, position})
			position += int64(entry.Size)
		case positionChunk:
			payload, err := file.Read(entry)
			if err != nil {
				return nil, 0, err
			}
			stored, _ := binary.Uvarint(payload)
			position = int64(min(stored, farthest))
		}
	}
	return pieces, position, nil
}

func (s *Session) outputPieces(name string) ([]outputPiece, error) {
	file, err := s.storage.chunks(name)
	if err != nil {
		return nil, err
	}
	pieces, _, err := piecesOf(file)
	return pieces, err
}

// lastPieces never reaches across what was left out.
func (s *Session) lastPieces(limit int64) (last []outputPiece, _ error) {
	defer func() { slices.Reverse(last) }()
	var next int64 // the position of the earliest so far. Format 1 has none, so each of its files begins at 0.
	for _, name := range []string{outputFile, earlierOutputFile, startOutputFile} {
		if limit <= 0 {
			break
		}
		pieces, err := s.outputPieces(name)
		if err != nil {
			return nil, err
		}
		for _, piece := range slices.Backward(pieces) {
			if limit <= 0 || next > 0 && piece.end() != next {
				return last, nil
			}
			last = append(last, piece)
			next = piece.position
			limit -= int64(piece.entry.Size)
		}
	}
	return last, nil
}

// firstPieces returns those that begin within limit.
func (s *Session) firstPieces(limit int64) ([]outputPiece, error) {
	pieces, err := s.outputPieces(startOutputFile)
	if err == nil && len(pieces) == 0 {
		pieces, err = s.outputPieces(outputFile)
	}
	var position int64
	for i, piece := range pieces {
		if piece.position != position || position >= limit {
			return pieces[:i], err
		}
		position = piece.end()
	}
	return pieces, err
}

// outputEnds is the start and the end of the output.
type outputEnds struct {
	first, last []outputPiece
	leftOut     int64 // bytes between them
}

// outputEnds gives a quarter of limit to the start, unless everything fits.
func (s *Session) outputEnds(limit int64) (ends outputEnds, err error) {
	ends.last, err = s.lastPieces(limit)
	if err != nil || len(ends.last) == 0 || ends.last[0].position == 0 || s.lostStartOfOutput() {
		return ends, err
	}
	end := ends.last[len(ends.last)-1].end()
	ends.last = slices.DeleteFunc(ends.last, func(p outputPiece) bool { return p.end() < end-(limit-limit/4) })
	ends.leftOut = ends.last[0].position
	ends.first, err = s.firstPieces(min(limit/4, ends.leftOut))
	if len(ends.first) > 0 {
		ends.leftOut -= ends.first[len(ends.first)-1].end()
	}
	return ends, err
}

// lostStartOfOutput is true for a long output in format 1, which kept only the end.
func (s *Session) lostStartOfOutput() bool {
	_, earlierErr := fs.Stat(s.storage, earlierOutputFile)
	_, startErr := fs.Stat(s.storage, startOutputFile)
	return earlierErr == nil && startErr != nil
}

func visitPieces(pieces []outputPiece, visit func(record.Stream, []byte) error) error {
	for _, piece := range pieces {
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

func linesOf(pieces []outputPiece) (lines []record.Line, err error) {
	var splitter record.Splitter
	err = visitPieces(pieces, func(stream record.Stream, data []byte) error {
		splitter.Add(stream, data, func(line record.Line) { lines = append(lines, line) })
		return nil
	})
	return append(lines, splitter.Unfinished()...), err
}

// OutputTail visits the pieces of output that make up about the last limit bytes, in order.
func (s *Session) OutputTail(limit int64, visit func(record.Stream, []byte) error) error {
	pieces, err := s.lastPieces(limit)
	if err != nil {
		return err
	}
	return visitPieces(pieces, visit)
}

// Output returns the lines in about the last limit bytes of the job's output.
func (s *Session) Output(limit int64) ([]record.Line, error) {
	pieces, err := s.lastPieces(limit)
	if err != nil {
		return nil, err
	}
	return linesOf(pieces)
}

// OutputEnds returns the lines in about limit bytes of the output's start and end. A line between them says what is left out.
func (s *Session) OutputEnds(limit int64) ([]record.Line, error) {
	ends, err := s.outputEnds(limit)
	if err != nil {
		return nil, err
	}
	if ends.leftOut <= 0 {
		return linesOf(slices.Concat(ends.first, ends.last))
	}
	first, err := linesOf(ends.first)
	if err != nil {
		return first, err
	}
	note := record.Line{Stream: record.Stderr, Text: fmt.Sprintf("[unhang: %s of output left out here]", wording.Size(ends.leftOut))}
	last, err := linesOf(ends.last)
	return slices.Concat(first, []record.Line{note}, last), err
}
