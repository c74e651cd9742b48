package access

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
)

// MaxRecords is the most that a piece holds.
const MaxRecords = 1 << 16

const mostDefinitions = 1 << 22

// columns lists a record's fields in their stored order. End is coded against Begin.
var columns = []struct {
	get func(*Record) int64
	set func(*Record, int64)
}{
	{func(r *Record) int64 { return int64(r.Kind) }, func(r *Record, v int64) { r.Kind = Kind(v) }},
	{func(r *Record) int64 { return int64(r.Flags) }, func(r *Record, v int64) { r.Flags = Flags(v) }},
	{func(r *Record) int64 { return int64(r.File) }, func(r *Record, v int64) { r.File = int32(v) }},
	{func(r *Record) int64 { return int64(r.Origin) }, func(r *Record, v int64) { r.Origin = int32(v) }},
	{func(r *Record) int64 { return int64(r.View) }, func(r *Record, v int64) { r.View = int32(v) }},
	{func(r *Record) int64 { return int64(r.Descriptor) }, func(r *Record, v int64) { r.Descriptor = int32(v) }},
	{func(r *Record) int64 { return int64(r.Comm) }, func(r *Record, v int64) { r.Comm = journal.CommID(v) }},
	{func(r *Record) int64 { return r.Offset }, func(r *Record, v int64) { r.Offset = v }},
	{func(r *Record) int64 { return r.Length }, func(r *Record, v int64) { r.Length = v }},
	{func(r *Record) int64 { return r.Begin.Operations }, func(r *Record, v int64) { r.Begin.Operations = v }},
	{func(r *Record) int64 { return r.Begin.Completions }, func(r *Record, v int64) { r.Begin.Completions = v }},
	{func(r *Record) int64 { return r.Begin.Step }, func(r *Record, v int64) { r.Begin.Step = v }},
	{func(r *Record) int64 { return r.End.Operations - r.Begin.Operations }, func(r *Record, v int64) { r.End.Operations = r.Begin.Operations + v }},
	{func(r *Record) int64 { return r.End.Completions - r.Begin.Completions }, func(r *Record, v int64) { r.End.Completions = r.Begin.Completions + v }},
	{func(r *Record) int64 { return r.End.Step - r.Begin.Step }, func(r *Record, v int64) { r.End.Step = r.Begin.Step + v }},
}

// Encode returns the definitions as JSON after its length, and then the records as columns, all compressed together.
func (p *Piece) Encode() []byte {
	header, _ := json.Marshal(p) // it holds only strings and numbers
	raw := append(binary.AppendUvarint(nil, uint64(len(header))), header...)
	values := make([]int64, len(p.Records))
	for _, column := range columns {
		for i := range p.Records {
			values[i] = column.get(&p.Records[i])
		}
		raw = cdc.AppendColumn(raw, values, cdc.Previous)
	}
	return cdc.Compress(nil, raw, cdc.Fast)
}

// ErrDamaged is the error for stored accesses that make no sense.
var ErrDamaged = fmt.Errorf("%w: the file accesses do not decode", chunk.ErrDamaged)

// Decode is the inverse of Encode. It reuses the memory of the records.
func (p *Piece) Decode(src []byte) error {
	*p = Piece{Records: p.Records[:0]}
	raw, err := cdc.Decompress(nil, src, chunk.MaxSize)
	size, n := binary.Uvarint(raw)
	if err != nil || n <= 0 || size > uint64(len(raw)-n) {
		return ErrDamaged
	}
	// Three bytes of JSON can make a whole definition.
	if header := raw[n:][:size]; bytes.Count(header, []byte("{"))+bytes.Count(header, []byte("null")) > mostDefinitions || json.Unmarshal(header, p) != nil {
		return ErrDamaged
	}
	raw = raw[n:][size:]
	var values []int64
	for i, column := range columns {
		if values, raw, err = cdc.ReadColumn(values[:0], raw, cdc.Previous); err != nil || len(values) > MaxRecords {
			return ErrDamaged
		}
		if i == 0 {
			p.Records = slices.Grow(p.Records, len(values))[:len(values)]
		}
		if len(values) != len(p.Records) {
			return ErrDamaged
		}
		for j, value := range values {
			column.set(&p.Records[j], value)
		}
	}
	return nil
}
