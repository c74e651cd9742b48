package order

import (
	"io"

	"unhang/internal/chunk"
)

// movesKind is the kind of a chunk that holds Delta.Moves. It leaves room for more lanes.
const movesKind = 64

// Delta takes the place of the senders in the Matches of a rank's main thread.
type Delta struct {
	Moves []byte // a block of cdc.EncodeSenders
	// Sources has what the moves imply for each entry of Matches, or AsPosted for nothing.
	Sources []int32
}

// swapSources exchanges an entry's implied source and AsPosted, and returns the sources that are left.
// It is its own inverse, so a lane survives whatever is implied for it.
func swapSources(choices []Choice, sources []int32) []int32 {
	n := min(len(choices), len(sources))
	for i, source := range sources[:n] {
		switch choices[i].A {
		case source:
			choices[i].A = AsPosted
		case AsPosted:
			choices[i].A = source
		}
	}
	return sources[n:]
}

func movesKey(rank uint32) chunk.Key { return chunk.Key{Kind: movesKind, Rank: rank} }

func mainMatches(rank uint32) chunk.Key { return chunk.Key{Kind: uint32(Matches), Rank: rank} }

// Moves returns a rank's moves, or nil if it has its senders. A rank with moves needs Imply before it is read.
func (r *Reader) Moves(rank int) ([]byte, error) {
	if entries := r.chunksOf(movesKey(uint32(rank))); len(entries) > 0 {
		return r.file.Read(entries[0])
	}
	return nil, nil
}

// Imply gives the reader the Sources that a rank's moves stand for.
func (r *Reader) Imply(rank int, sources []int32) { r.implied[mainMatches(uint32(rank))] = sources }

// CompactMatches writes the part of Compact that a Delta changes. With the zero Delta it writes senders.
func (r *Reader) CompactMatches(w io.Writer, rank int, delta Delta) error {
	if delta.Moves != nil {
		if _, err := w.Write(chunk.Append(nil, movesKey(uint32(rank)), delta.Moves)); err != nil {
			return err
		}
	}
	return r.compactLane(w, mainMatches(uint32(rank)), delta.Sources)
}
