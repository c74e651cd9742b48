// Package payload puts the first bytes of a message into words.
package payload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Describe shows data as values of a predefined datatype, such as "MPI_INT", of size bytes each.
// It returns what the values are, and the values.
func Describe(element string, size int, data []byte) (kind, values string) {
	if len(data) == 0 {
		return element, "(empty)"
	}
	if decode := decoder(element, size); decode != nil && len(data) >= size {
		var words []string
		for ; len(data) >= size; data = data[size:] {
			words = append(words, decode(data[:size]))
		}
		return element, strings.Join(words, ", ")
	}
	if text, isPickle := disassemble(data); isPickle {
		return "Python pickle", text
	}
	if text := bytes.TrimRight(data, "\x00"); len(text) > 0 && size == 1 && isText(text) {
		return element, strconv.Quote(string(text))
	}
	return element, fmt.Sprintf("% x", data)
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

// decoder returns nil for bytes, characters, and types whose layout is not known.
func decoder(element string, size int) func([]byte) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(element, part) })
	}
	isWord := size == 1 || size == 2 || size == 4 || size == 8
	switch {
	case locationPairs[element].size == size && size > 0:
		return locationPairs[element].decode
	case has("LONG_DOUBLE", "_INT_", "FLOAT_INT", "DOUBLE_INT", "LONG_INT", "SHORT_INT", "MPI_2") && !has("LONG_LONG"):
		return nil
	case has("COMPLEX") && (size == 8 || size == 16):
		return func(b []byte) string { return "(" + float(b[:size/2]) + ", " + float(b[size/2:]) + ")" }
	case has("FLOAT", "DOUBLE", "REAL") && (size == 4 || size == 8):
		return float
	case has("BOOL", "LOGICAL") && isWord:
		return func(b []byte) string { return strconv.FormatBool(unsigned(b) != 0) }
	case has("UNSIGNED", "UINT") && isWord:
		return func(b []byte) string { return strconv.FormatUint(unsigned(b), 10) }
	case has("INT", "LONG", "SHORT", "SIGNED", "COUNT", "OFFSET") && isWord:
		return integer
	}
	return nil
}

// pair is a type for MPI_MAXLOC and MPI_MINLOC, without its padding.
type pair struct {
	size, valueSize int
	value, index    func([]byte) string
}

var locationPairs = map[string]pair{
	"MPI_DOUBLE_INT":        {12, 8, float, integer},
	"MPI_FLOAT_INT":         {8, 4, float, integer},
	"MPI_LONG_INT":          {12, 8, integer, integer},
	"MPI_SHORT_INT":         {6, 2, integer, integer},
	"MPI_2INT":              {8, 4, integer, integer},
	"MPI_2INTEGER":          {8, 4, integer, integer},
	"MPI_2REAL":             {8, 4, float, float},
	"MPI_2DOUBLE_PRECISION": {16, 8, float, float},
}

func (p pair) decode(data []byte) string {
	return "(" + p.value(data[:p.valueSize]) + ", " + p.index(data[p.valueSize:]) + ")"
}

func integer(data []byte) string { return strconv.FormatInt(signed(data), 10) }

// unsigned reads up to eight bytes. Every processor that unhang runs on is little-endian, and so are pickles.
func unsigned(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func signed(data []byte) int64 {
	unused := 64 - 8*len(data)
	return int64(unsigned(data)) << unused >> unused
}

func float(data []byte) string {
	if len(data) == 4 {
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(unsigned(data)))), 'g', -1, 32)
	}
	return strconv.FormatFloat(math.Float64frombits(unsigned(data)), 'g', -1, 64)
}
