package cdc

import (
	"encoding/binary"
	"slices"
)

// Prediction says how a column guesses each value from those before it. Only
// the error of the guess is stored. Values before the first count as zero.
type Prediction uint8

const (
	None     Prediction = iota // 0
	Previous                   // x[n-1]
	Linear                     // 2x[n-1] - x[n-2]
)

var predictions = [...]Prediction{None, Previous, Linear}

// AppendColumn appends values, self-delimiting and uncompressed. Arithmetic
// wraps, so any value survives any prediction.
func AppendColumn(dst []byte, values []int64, p Prediction) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	return appendErrors(dst, values, p)
}

// ReadColumn appends to dst the column that starts src, and returns the bytes
// after it. The prediction must be the one that wrote the column.
func ReadColumn(dst []int64, src []byte, p Prediction) (values []int64, rest []byte, err error) {
	count, size := binary.Uvarint(src)
	if size <= 0 || count > uint64(len(src)-size) {
		return dst, nil, corrupt("a column is longer than its data")
	}
	values, rest, err = readErrors(dst, src[size:], int(count))
	if err != nil {
		return dst, nil, err
	}
	p.restore(values[len(dst):])
	return values, rest, nil
}

// predictor follows a column and guesses its next value.
type predictor struct {
	// The masks are all ones where the prediction uses that term, which keeps
	// branches out of the loops.
	lastMask, slopeMask int64
	last, slope         int64
}

func (p Prediction) start() predictor {
	switch p {
	case Previous:
		return predictor{lastMask: -1}
	case Linear:
		return predictor{lastMask: -1, slopeMask: -1}
	default:
		return predictor{}
	}
}

func (p predictor) guess() int64 {
	return p.last&p.lastMask + p.slope&p.slopeMask
}

func (p predictor) after(value int64) predictor {
	p.last, p.slope = value, value-p.last
	return p
}

// restore turns errors back into values, in place.
func (p Prediction) restore(column []int64) {
	if p == None {
		return
	}
	state := p.start()
	for i := range column {
		column[i] += state.guess()
		state = state.after(column[i])
	}
}

func appendErrors(dst []byte, values []int64, p Prediction) []byte {
	dst = slices.Grow(dst, len(values))
	state := p.start()
	for _, value := range values {
		dst = binary.AppendVarint(dst, value-state.guess())
		state = state.after(value)
	}
	return dst
}

func readErrors(dst []int64, src []byte, count int) (column []int64, rest []byte, err error) {
	column, added := extend(dst, count)
	at := 0
	for i := range added {
		if at < len(src) && src[at] < 0x80 {
			added[i] = int64(src[at]>>1) ^ -int64(src[at]&1)
			at++
			continue
		}
		value, size := binary.Varint(src[at:])
		if size <= 0 {
			return dst, nil, corrupt("a number is incomplete")
		}
		added[i] = value
		at += size
	}
	return column, src[at:], nil
}

// extend lengthens s by n elements, which may hold anything.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}

// resize reuses s for n elements, which may hold anything.
func resize[T any](s []T, n int) []T {
	return slices.Grow(s[:0], n)[:n]
}
