package values

import (
	"debug/dwarf"
	"encoding/binary"
	"math"
)

// place is where a value is: in memory, or in pieces.
type place struct {
	offset uint64  // the address, or how far into the pieces
	pieces []piece // nil in memory
	err    error   // why it is nowhere
}

// piece is a run of a value's bytes. It is in memory at address, unless another field is set.
type piece struct {
	size    uint64
	address uint64
	data    []byte
	target  *entry // it is a pointer that exists no more, to address bytes into this variable
	err     error
}

// whole is the size of a piece that is the only one.
const whole = math.MaxUint64

func inMemory(address uint64) place { return place{offset: address} }
func nowhere(err error) place       { return place{err: err} }
func holding(data []byte) place     { return place{pieces: []piece{{size: whole, data: data}}} }

func (p place) plus(offset uint64) place {
	p.offset += offset
	return p
}

func (p place) isInMemory() bool { return p.pieces == nil && p.err == nil }

// pieceAt also returns how far into that piece the place is.
func (p place) pieceAt() (piece, uint64) {
	offset := p.offset
	for _, part := range p.pieces {
		if offset < part.size {
			return part, offset
		}
		offset -= part.size
	}
	return piece{size: whole, err: errOptimised}, 0
}

func (r *reader) read(buffer []byte, p place) error {
	if p.err != nil {
		return p.err
	}
	if p.isInMemory() {
		return r.thread.Read(buffer, p.offset)
	}
	for len(buffer) > 0 {
		part, skip := p.pieceAt()
		size := min(uint64(len(buffer)), part.size-skip)
		if err := r.readPiece(buffer[:size], part, skip); err != nil {
			return err
		}
		buffer = buffer[size:]
		p = p.plus(size)
	}
	return nil
}

func (r *reader) readPiece(buffer []byte, part piece, skip uint64) error {
	switch {
	case part.err != nil:
		return part.err
	case part.target != nil:
		return errOptimised
	case part.data == nil:
		return r.thread.Read(buffer, part.address+skip)
	case skip > uint64(len(part.data)) || copy(buffer, part.data[skip:]) < len(buffer):
		return errOptimised
	}
	return nil
}

// word reads an unsigned number.
func (r *reader) word(p place, size uint64) (uint64, error) {
	var buffer [8]byte
	if size == 0 || size > 8 {
		return 0, errUnknownType
	}
	err := r.read(buffer[:size], p)
	return binary.LittleEndian.Uint64(buffer[:]), err
}

// follow returns the place that the pointer at p points to.
func (r *reader) follow(p place) place {
	if part, skip := p.pieceAt(); part.target != nil && skip == 0 {
		return r.locate(part.target).plus(part.address)
	}
	address, err := r.word(p, 8)
	if err != nil {
		return nowhere(err)
	}
	return inMemory(address)
}

func (p place) isNull() bool { return p.isInMemory() && p.offset == 0 }

// locate returns the place of a variable.
func (r *reader) locate(e *entry) place {
	if e == nil {
		return nowhere(errOptimised)
	}
	e = r.site.instanceOf(e)
	switch constant := e.Value(dwarf.AttrConstValue).(type) {
	case int64:
		return holding(binary.LittleEndian.AppendUint64(nil, uint64(constant)))
	case []byte:
		return holding(append([]byte{}, constant...))
	case string:
		return holding(append([]byte(constant), 0))
	}
	return r.evaluate(e.Expression(dwarf.AttrLocation, r.site.address), nowhere(errOptimised))
}

// property returns a bound, size or the like of the object at a place. It may be a constant, an expression or a variable.
func (r *reader) property(e *entry, attribute dwarf.Attr, of place) (int64, error) {
	if constant, ok := e.Constant(attribute); ok {
		return constant, nil
	}
	if holder := e.Ref(attribute); holder != nil {
		return r.integerIn(holder)
	}
	value, err := r.compute(e.Expression(attribute, r.site.address), of)
	return int64(value), err
}

func (r *reader) integerIn(variable *entry) (int64, error) {
	size, signed := uint64(8), false
	if t := underlying(variable.Type()); t != nil && t.Tag == dwarf.TagBaseType {
		size, signed = byteSize(t), isSigned(t)
	}
	bits, err := r.word(r.locate(variable), size)
	return int64(extend(bits, 8*size, signed)), err
}

// extend widens a number of so many bits to 64.
func extend(bits, width uint64, signed bool) uint64 {
	unused := 64 - min(width, 64)
	if signed {
		return uint64(int64(bits<<unused) >> unused)
	}
	return bits << unused >> unused
}
