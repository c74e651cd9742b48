package cdc

import (
	"encoding/binary"
	"math"
)

// unpacker reads the parts of a block in turn. After the first error every
// read is empty, so a caller checks err once, before it uses what it read.
type unpacker struct {
	src        []byte
	err        error
	plain      []byte
	complement []int64
}

func (u *unpacker) fail(err error) {
	if u.err == nil {
		u.err = err
	}
	u.src = nil
}

// number reads an unsigned number of at most limit.
func (u *unpacker) number(limit int) int {
	value, size := binary.Uvarint(u.src)
	if size <= 0 || value > uint64(limit) {
		u.fail(corrupt("a header is missing or out of range"))
		return 0
	}
	u.src = u.src[size:]
	return int(value)
}

// column reads at most limit values, reusing buffer.
func (u *unpacker) column(buffer []int64, limit int) []int64 {
	header := u.number(math.MaxInt32)
	size, prediction := header>>layoutBits, Prediction(header&predictionMask)
	if header == 0 {
		return buffer[:0]
	}
	if size > len(u.src) || prediction > Linear {
		u.fail(corrupt("bad column header"))
		return buffer[:0]
	}
	var err error
	u.plain, err = Decompress(u.plain[:0], u.src[:size], limit*maxBytesPerValue)
	u.src = u.src[size:]
	if err == nil && header&runsFlag != 0 {
		buffer, err = readRuns(buffer[:0], u.plain, limit)
	} else if err == nil {
		buffer, err = readAllErrors(buffer[:0], u.plain, limit)
	}
	if err != nil {
		u.fail(err)
		return buffer[:0]
	}
	prediction.restore(buffer)
	return buffer
}

// exactly reads a column of n values.
func (u *unpacker) exactly(buffer []int64, n int) []int64 {
	buffer = u.column(buffer, n)
	if len(buffer) != n {
		u.fail(errUnevenTable)
	}
	return buffer
}

// positions reads an ascending subset of 0..n-1.
func (u *unpacker) positions(buffer []int64, n int) []int64 {
	complemented := u.number(1) == 1
	u.complement = u.column(u.complement, n)
	switch {
	case !ascendsBelow(u.complement, n):
		u.fail(errBadPositions)
		return buffer[:0]
	case complemented:
		return appendComplement(buffer[:0], u.complement, n)
	default:
		return append(buffer[:0], u.complement...)
	}
}

// finish reports the first error, or bytes that are left over.
func (u *unpacker) finish() error {
	if len(u.src) > 0 {
		return corrupt("data follows a block")
	}
	return u.err
}

var (
	errLongColumn   = corrupt("a column is longer than its block")
	errUnevenTable  = corrupt("the columns of a table differ in length")
	errBadPositions = corrupt("positions are out of order or out of range")
)

func readAllErrors(dst []int64, src []byte, limit int) ([]int64, error) {
	count := len(src)
	for _, b := range src {
		count -= int(b >> 7)
	}
	if count > limit {
		return dst, errLongColumn
	}
	dst, rest, err := readErrors(dst, src, count)
	if len(rest) > 0 {
		return dst, corrupt("a number is incomplete")
	}
	return dst, err
}

func readRuns(dst []int64, src []byte, limit int) ([]int64, error) {
	for len(src) > 0 {
		miss, size := binary.Varint(src)
		if size <= 0 {
			return dst, corrupt("a number is incomplete")
		}
		repeats, more := binary.Uvarint(src[size:])
		if more <= 0 || repeats >= uint64(limit-len(dst)) {
			return dst, errLongColumn
		}
		src = src[size+more:]
		var run []int64
		dst, run = extend(dst, int(repeats)+1)
		for i := range run {
			run[i] = miss
		}
	}
	return dst, nil
}

func ascendsBelow(positions []int64, n int) bool {
	previous := int64(-1)
	for _, position := range positions {
		if position <= previous {
			return false
		}
		previous = position
	}
	return previous < int64(n)
}

func within(values []int64, low, high int64) bool {
	for _, value := range values {
		if value < low || value > high {
			return false
		}
	}
	return true
}
