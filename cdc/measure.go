package cdc

import (
	"compress/gzip"
	"encoding/binary"
	"sync"
)

// Sizes are the bytes that a rank's rows take after each stage.
type Sizes struct {
	Raw  int // bit-packed rows: count 64, flag 1, with-next 1, rank 32, clock 64
	Gzip int // Raw through gzip, for comparison

	Redundancy  int // the tables of [Split], as columns
	Permutation int // with moves in place of senders and clocks
	Prediction  int // with the index columns predicted
	Zstd        int // with every column packed as in a block

	Receives int
	Moved    int // receives out of logical order
}

// Measure runs rows through all stages, with [LogicalOrder] as the reference.
// From Permutation on, the sizes leave out the senders and clocks, which a
// decoder must rebuild from the sends.
func Measure(rows []Row) Sizes {
	raw := packRows(rows)
	t := Split(rows)
	moves := Moves(LogicalOrder(t.Clocks, t.Senders))
	moveIndices, moveDelays := moveColumns(nil, nil, moves)
	sizes := Sizes{Raw: len(raw), Gzip: gzipSize(raw), Receives: len(t.Senders), Moved: len(moves)}

	sizes.Redundancy = columnsSize(t.WithNext, t.UnmatchedAt, t.UnmatchedCount, widen(t.Senders), widen(t.Clocks))
	sizes.Permutation = columnsSize(t.WithNext, t.UnmatchedAt, t.UnmatchedCount, moveIndices, moveDelays)
	sizes.Prediction = columnsSize(t.UnmatchedCount, moveDelays) +
		predictedSize(t.WithNext) + predictedSize(t.UnmatchedAt) + predictedSize(moveIndices)

	p := packer{effort: Best}
	packed := p.positions(nil, t.UnmatchedAt, sizes.Receives+1)
	packed = p.column(packed, t.UnmatchedCount, None)
	packed = p.positions(packed, t.WithNext, sizes.Receives)
	packed = p.column(packed, moveIndices, Linear)
	sizes.Zstd = len(p.column(packed, moveDelays, None))
	return sizes
}

func columnsSize(columns ...[]int64) int {
	size := 0
	for _, column := range columns {
		size += len(AppendColumn(nil, column, None))
	}
	return size
}

// predictedSize is the size of a column under the prediction that suits it.
func predictedSize(column []int64) int {
	return min(columnsSize(column), len(AppendColumn(nil, column, Previous)), len(AppendColumn(nil, column, Linear)))
}

func widen[T int32 | uint64](values []T) []int64 {
	column := make([]int64, len(values))
	for i, value := range values {
		column[i] = int64(value)
	}
	return column
}

func packRows(rows []Row) []byte {
	const rowBits = 64 + 1 + 1 + 32 + 64
	size := (len(rows)*rowBits + 7) / 8
	w := bitWriter{words: make([]byte, 0, size+8)}
	for _, row := range rows {
		w.write(row.Count, 64)
		w.writeBool(row.Flag)
		w.writeBool(row.WithNext)
		w.write(uint64(uint32(row.Rank)), 32)
		w.write(row.Clock, 64)
	}
	return binary.LittleEndian.AppendUint64(w.words, w.partial)[:size]
}

// bitWriter packs fields from the least significant bit up.
type bitWriter struct {
	words   []byte
	partial uint64
	used    int
}

func (w *bitWriter) write(value uint64, width int) {
	w.partial |= value << w.used
	if w.used += width; w.used >= 64 {
		w.words = binary.LittleEndian.AppendUint64(w.words, w.partial)
		w.used -= 64
		w.partial = value >> (width - w.used)
	}
}

func (w *bitWriter) writeBool(set bool) {
	if set {
		w.write(1, 1)
	} else {
		w.write(0, 1)
	}
}

// A new writer costs far more than the rows of a small rank.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func gzipSize(data []byte) int {
	var size byteCounter
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&size)
	// Neither call can fail, because counting cannot.
	_, _ = w.Write(data)
	_ = w.Close()
	return int(size)
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
