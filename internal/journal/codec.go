package journal

import (
	"encoding/binary"
	"fmt"
	"slices"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/mpi"
)

type column struct {
	get func(*Shape) int64
	set func(*Shape, int64)
}

// shapeColumns lists a shape's fields in their stored order.
var shapeColumns = []column{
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

// detailColumns follow in a section of their own, which format 1 lacks.
var detailColumns = []column{
	{func(s *Shape) int64 { return int64(s.Via) }, func(s *Shape, v int64) { s.Via = mpi.Call(v) }},
	{func(s *Shape) int64 { return int64(s.Error) }, func(s *Shape, v int64) { s.Error = mpi.ErrorClass(v) }},
	{func(s *Shape) int64 { return s.Count }, func(s *Shape, v int64) { s.Count = v }},
}

// FullArgumentBytes is how many the shapes of a block have when it should end.
const FullArgumentBytes = 1 << 20

// MostArgumentBytes is the most that one shape has, which is enough for an MPI_Alltoallv of a million ranks.
const MostArgumentBytes = 16 << 20

const largestSection = 2 * MostArgumentBytes

// Encoder keeps its buffers between blocks.
type Encoder struct {
	column      []int64
	raw, packed []byte
}

// Append adds the block to dst: the count of earlier operations, then shapes, sequence, times and details, each compressed alone.
func (e *Encoder) Append(dst []byte, b *Block, effort cdc.Effort) []byte {
	dst = binary.AppendUvarint(dst, b.Operations)
	raw := e.appendColumns(e.raw[:0], shapeColumns, b.Shapes)
	dst = e.appendSection(dst, raw, effort)

	room := len(b.Sequence) * binary.MaxVarintLen64
	e.raw = slices.Grow(raw[:0], room)[:room]
	dst = e.appendSection(dst, putSequence(e.raw, b.Sequence), effort)
	dst = e.appendSection(dst, putGaps(e.raw, b.Times), effort)

	e.raw = appendArguments(e.appendColumns(e.raw[:0], detailColumns, b.Shapes), b.Shapes)
	return e.appendSection(dst, e.raw, effort)
}

func (e *Encoder) appendColumns(dst []byte, columns []column, shapes []Shape) []byte {
	for _, field := range columns {
		e.column = e.column[:0]
		for i := range shapes {
			e.column = append(e.column, field.get(&shapes[i]))
		}
		dst = cdc.AppendColumn(dst, e.column, cdc.None)
	}
	return dst
}

// appendArguments numbers the distinct ones from 1. Each shape has its number, and the first with a new one also a length and the bytes.
func appendArguments(dst []byte, shapes []Shape) []byte {
	numbers := map[PackedArguments]int{"": 0}
	for i := range shapes {
		arguments := shapes[i].Arguments
		number, known := numbers[arguments]
		if known {
			dst = binary.AppendUvarint(dst, uint64(number))
			continue
		}
		dst = binary.AppendUvarint(dst, uint64(len(numbers)))
		dst = append(binary.AppendUvarint(dst, uint64(len(arguments))), arguments...)
		numbers[arguments] = len(numbers)
	}
	return dst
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
	const sectionsOfFormat1 = 3
	for i, decode := range []func([]byte) bool{b.decodeShapes, b.decodeSequence, b.decodeTimes, b.decodeDetails} {
		limit := (MaxEvents + 1) * len(shapeColumns) * binary.MaxVarintLen64
		if i == sectionsOfFormat1 {
			limit = largestSection
		}
		if i == sectionsOfFormat1 && len(src) == 0 {
			break
		}
		size, n := binary.Uvarint(src)
		if n <= 0 || size > uint64(len(src)-n) {
			return errBlock
		}
		var err error
		if raw, err = cdc.Decompress(raw[:0], src[n:][:size], limit); err != nil || !decode(raw) {
			return errBlock
		}
		src = src[n:][size:]
	}
	return nil
}

func (b *Block) decodeShapes(raw []byte) bool {
	count, _ := binary.Uvarint(raw) // of the first column
	if count > MaxEvents {
		return false
	}
	b.Shapes = append(b.Shapes, make([]Shape, count)...)
	_, ok := b.decodeColumns(raw, shapeColumns)
	return ok
}

func (b *Block) decodeColumns(raw []byte, columns []column) (rest []byte, ok bool) {
	var values []int64
	for _, field := range columns {
		if count, _ := binary.Uvarint(raw); count != uint64(len(b.Shapes)) {
			return nil, false
		}
		var err error
		if values, raw, err = cdc.ReadColumn(values[:0], raw, cdc.None); err != nil {
			return nil, false
		}
		for i, value := range values {
			field.set(&b.Shapes[i], value)
		}
	}
	return raw, true
}

func (b *Block) decodeDetails(raw []byte) bool {
	raw, ok := b.decodeColumns(raw, detailColumns)
	if !ok {
		return false
	}
	distinct := []PackedArguments{""}
	for i := range b.Shapes {
		number, n := binary.Uvarint(raw)
		if n <= 0 || number > uint64(len(distinct)) {
			return false
		}
		raw = raw[n:]
		if number == uint64(len(distinct)) {
			length, n := binary.Uvarint(raw)
			if n <= 0 || length > uint64(len(raw)-n) {
				return false
			}
			distinct = append(distinct, PackedArguments(raw[n:][:length]))
			raw = raw[n:][length:]
		}
		b.Shapes[i].Arguments = distinct[number]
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
