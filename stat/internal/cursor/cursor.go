// Package cursor decodes little-endian binary data that may be cut short or corrupt.
package cursor

import (
	"bytes"
	"encoding/binary"
)

// Cursor reads from a byte slice. After a failure every read gives zero, so that a
// caller need check only once.
type Cursor struct {
	data   []byte
	offset uint64
	failed bool
}

// At returns a cursor at an offset in data.
func At(data []byte, offset uint64) *Cursor {
	return &Cursor{data: data, offset: offset, failed: offset > uint64(len(data))}
}

// Offset is the position of the next read.
func (c *Cursor) Offset() uint64 { return c.offset }

// Failed reports whether any read went wrong.
func (c *Cursor) Failed() bool { return c.failed }

// Fail marks the data as corrupt.
func (c *Cursor) Fail() { c.failed = true }

// More reports whether there is something left to read.
func (c *Cursor) More() bool { return !c.failed && c.offset < uint64(len(c.data)) }

// Bytes reads n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if c.failed || n > uint64(len(c.data))-c.offset {
		c.failed = true
		return nil
	}
	c.offset += n
	return c.data[c.offset-n : c.offset]
}

// Rest reads all that is left.
func (c *Cursor) Rest() []byte { return c.Bytes(uint64(len(c.data)) - c.offset) }

// Uint reads an unsigned integer of at most 8 bytes.
func (c *Cursor) Uint(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], c.Bytes(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// Int reads a signed integer of 1 to 8 bytes.
func (c *Cursor) Int(size uint64) int64 {
	unused := 64 - 8*size
	return int64(c.Uint(size)<<unused) >> unused
}

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	var value uint64
	for shift := 0; ; shift += 7 {
		b := c.Uint(1)
		value |= b & 0x7f << shift
		if b < 0x80 {
			return value
		}
	}
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	start := c.offset
	value := c.ULEB()
	unused := 64 - min(7*(c.offset-start), 64)
	return int64(value<<unused) >> unused
}

// CString reads text that ends in a zero byte.
func (c *Cursor) CString() string {
	if !c.More() {
		c.failed = true
		return ""
	}
	text := c.Bytes(uint64(bytes.IndexByte(c.data[c.offset:], 0)))
	c.Bytes(1)
	return string(text)
}

// Record reads a DWARF length and skips that much. It returns a cursor that is limited to
// the skipped bytes but keeps their offsets, and the size of a section offset in them.
func (c *Cursor) Record() (body *Cursor, offsetSize uint64) {
	length, offsetSize := c.Uint(4), 4
	if length == 0xffffffff {
		length, offsetSize = c.Uint(8), 8
	}
	start := c.offset
	if c.Bytes(length); c.failed {
		return &Cursor{failed: true}, offsetSize
	}
	return At(c.data[:c.offset], start), offsetSize
}
