package journal

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"time"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/mpi"
)

// MaxEvents is the most that a block holds.
const MaxEvents = 1<<16 - 1

// Block is a run of one rank's events that can be decoded by itself.
type Block struct {
	Operations uint64 // how many the rank had begun before this block
	Shapes     []Shape
	Sequence   []uint16 // each event's place in Shapes
	Times      []int64  // each event's time in microseconds, never decreasing
}

// Events yields the block's events in order.
func (b *Block) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		operation := b.Operations
		for i, shape := range b.Sequence {
			if b.Shapes[shape].Begins() {
				operation++
			}
			if !yield(b.event(i, operation)) {
				return
			}
		}
	}
}

func (b *Block) event(i int, operation uint64) Event {
	return Event{Shape: b.Shapes[b.Sequence[i]], Operation: operation, Time: time.Duration(b.Times[i]) * time.Microsecond}
}

// shapeColumns lists a shape's fields in their stored order.
var shapeColumns = []struct {
	get func(*Shape) int64
	set func(*Shape, int64)
}{
	{func(s *Shape) int64 { return int64(s.Kind) }, func(s *Shape, v int64) { s.Kind = Kind(v) }},
	{func(s *Shape) int64 { return int64(s.Flags) }, func(s *Shape, v int64) { s.Flags = Flags(v) }},
	{func(s *Shape) int64 { return int64(s.Call) }, func(s *Shape, v int64) { s.Call = mpi.Call(v) }},
	{func(s *Shape) int64 { return int64(s.Thread) }, func(s *Shape, v int64) { s.Thread = uint32(v) }},
	{func(s *Shape) int64 { return int64(s.Site) }, func(s *Shape, v int64) { s.Site = SiteID(v) }},
	{func(s *Shape) int64 { return int64(s.Comm) }, func(s *Shape, v int64) { s.Comm = CommID(v) }},
	{func(s *Shape) int64 { return int64(s.Peer) }, func(s *Shape, v int64) { s.Peer = int32(v) }},
	{func(s *Shape) int64 { return int64(s.Tag) }, func(s *Shape, v int64) { s.Tag = int32(v) }},
	{func(s *Shape) int64 { return s.Bytes }, func(s *Shape, v int64) { s.Bytes = v }},
	{func(s *Shape) int64 { return int64(s.Back) }, func(s *Shape, v int64) { s.Back = uint64(v) }},
}

// Encoder keeps its buffers between blocks.
type Encoder struct {
	column      []int64
	raw, packed []byte
}

// Append adds the block to dst: the count of earlier operations, then shapes, sequence and times, each compressed alone.
func (e *Encoder) Append(dst []byte, b *Block, effort cdc.Effort) []byte {
	dst = binary.AppendUvarint(dst, b.Operations)
	raw := e.raw[:0]
	for _, field := range shapeColumns {
		e.column = e.column[:0]
		for i := range b.Shapes {
			e.column = append(e.column, field.get(&b.Shapes[i]))
		}
		raw = cdc.AppendColumn(raw, e.column, cdc.None)
	}
	dst = e.appendSection(dst, raw, effort)

	room := len(b.Sequence) * binary.MaxVarintLen64
	e.raw = slices.Grow(raw[:0], room)[:room]
	dst = e.appendSection(dst, putSequence(e.raw, b.Sequence), effort)
	return e.appendSection(dst, putGaps(e.raw, b.Times), effort)
}

func putSequence(room []byte, sequence []uint16) []byte {
	n := 0
	for _, shape := range sequence {
		if shape < 0x80 {
			room[n] = byte(shape)
			n++
		} else {
			n += binary.PutUvarint(room[n:], uint64(shape))
		}
	}
	return room[:n]
}

func putGaps(room []byte, times []int64) []byte {
	n, last := 0, int64(0)
	for _, now := range times {
		if gap := uint64(now - last); gap < 0x80 {
			room[n] = byte(gap)
			n++
		} else {
			n += binary.PutUvarint(room[n:], gap)
		}
		last = now
	}
	return room[:n]
}

func (e *Encoder) appendSection(dst, raw []byte, effort cdc.Effort) []byte {
	e.packed = cdc.Compress(e.packed[:0], raw, effort)
	return append(binary.AppendUvarint(dst, uint64(len(e.packed))), e.packed...)
}

var errBlock = fmt.Errorf("%w: a journal block does not decode", chunk.ErrDamaged)

// Decode is the inverse of Append. It reuses the block's memory.
func (b *Block) Decode(src []byte) error {
	operations, n := binary.Uvarint(src)
	if n <= 0 {
		return errBlock
	}
	*b = Block{operations, b.Shapes[:0], b.Sequence[:0], b.Times[:0]}
	src = src[n:]
	var raw []byte
	for _, decode := range []func([]byte) bool{b.decodeShapes, b.decodeSequence, b.decodeTimes} {
		size, n := binary.Uvarint(src)
		if n <= 0 || size > uint64(len(src)-n) {
			return errBlock
		}
		var err error
		if raw, err = cdc.Decompress(raw[:0], src[n:][:size], (MaxEvents+1)*len(shapeColumns)*binary.MaxVarintLen64); err != nil || !decode(raw) {
			return errBlock
		}
		src = src[n:][size:]
	}
	return nil
}

func (b *Block) decodeShapes(raw []byte) bool {
	var column []int64
	for i, field := range shapeColumns {
		var err error
		if column, raw, err = cdc.ReadColumn(column[:0], raw, cdc.None); err != nil || len(column) > MaxEvents {
			return false
		}
		if i == 0 {
			b.Shapes = append(b.Shapes, make([]Shape, len(column))...)
		}
		if len(column) != len(b.Shapes) {
			return false
		}
		for j, value := range column {
			field.set(&b.Shapes[j], value)
		}
	}
	return true
}

func (b *Block) decodeSequence(raw []byte) bool {
	for len(raw) > 0 {
		shape, n := binary.Uvarint(raw)
		if n <= 0 || shape >= uint64(len(b.Shapes)) || len(b.Sequence) == MaxEvents {
			return false
		}
		b.Sequence, raw = append(b.Sequence, uint16(shape)), raw[n:]
	}
	return true
}

func (b *Block) decodeTimes(raw []byte) bool {
	var now int64
	for range b.Sequence {
		gap, n := binary.Uvarint(raw)
		if n <= 0 {
			return false
		}
		now += int64(gap)
		b.Times, raw = append(b.Times, now), raw[n:]
	}
	return true
}
