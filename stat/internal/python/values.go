package python

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"unhang/stat/internal/variable"
)

// detail says how much of a value is spelled out.
type detail struct {
	items      uint64 // of a container
	characters uint64 // of a text
	depth      int    // of containers within containers
	bytes      int    // after which a container's further items are left out
}

var (
	brief = detail{items: 8, characters: 60, depth: 2, bytes: 120}
	asked = detail{items: 100, characters: 1000, depth: 3, bytes: 2000}
)

func (d detail) within() detail {
	return detail{items: min(d.items, brief.items), characters: min(d.characters, brief.characters/2), depth: d.depth - 1, bytes: d.bytes / 2}
}

var unreadable = variable.Variable{Value: "unreadable", Missing: true}

// describe gives an object's type and value, much as repr would, but never an address.
func (p *Interpreter) describe(o object, d detail) variable.Variable {
	c := p.classOf(o)
	if c.name == "" {
		return unreadable
	}
	v, isPlain := p.plainValue(o, c, d)
	if !isPlain {
		v.Value = "<" + c.name + ">"
	}
	v.Type = c.name
	return v
}

func (p *Interpreter) plainValue(o object, c class, d detail) (v variable.Variable, isPlain bool) {
	switch c.builtin {
	case "NoneType":
		v.Value = "None"
	case "bool":
		v = truth(p.integer(o).Number != "0")
	case "int":
		v = p.integer(o)
	case "float":
		v = p.element(o+p.headerSize(), "float64")
	case "complex":
		v = p.element(o+p.headerSize(), "complex128")
	case "str":
		if c.flags&isHeapType != 0 {
			return v, false // its characters lie elsewhere
		}
		v.Value = quoted(p.startOfText(o, d.characters), p.word(o+p.textLength) > d.characters)
	case "bytes":
		size := p.word(o + p.bytesSize)
		v.Value = "b" + quoted(string(p.read(o+p.bytesData, min(size, d.characters))), size > d.characters)
	case "range":
		v.Value = fmt.Sprintf("range(%s, %s, %s)", p.integer(p.field(o, 0)).Value, p.integer(p.field(o, 8)).Value, p.integer(p.field(o, 16)).Value)
		v.Value = strings.Replace(v.Value, ", 1)", ")", 1)
	case "tuple":
		v = sequence("(", ")", p.field(o, sizeField), d, func(i uint64) variable.Variable { return p.describe(p.tupleItem(o, i), d.within()) })
	case "list":
		v = sequence("[", "]", p.field(o, sizeField), d, func(i uint64) variable.Variable { return p.describe(p.listItem(o, i), d.within()) })
	case "dict":
		v = p.dict(o, d)
	case "set", "frozenset":
		v.Value = fmt.Sprintf("<%s of %d>", c.name, p.field(o, 8))
	case "collections.deque", "collections.OrderedDict", "bytearray":
		v.Value = fmt.Sprintf("<%s of %d>", c.name, p.field(o, sizeField))
	case arrayType:
		v = p.arrayValue(o, d)
	default:
		dtype, isNumPy := strings.CutPrefix(c.builtin, "numpy.")
		if !isNumPy || elementKinds[dtype].size == 0 {
			return v, false
		}
		v = p.element(o+p.headerSize(), dtype)
	}
	return v, true
}

func truth(is bool) variable.Variable {
	if is {
		return variable.Variable{Value: "True", Number: "1"}
	}
	return variable.Variable{Value: "False", Number: "0"}
}

func whole(decimal string) variable.Variable {
	return variable.Variable{Value: decimal, Number: decimal}
}

func quoted(text string, isCut bool) string {
	if isCut {
		return strconv.Quote(text) + "..."
	}
	return strconv.Quote(text)
}

func (p *Interpreter) integer(o object) variable.Variable {
	const digitBits, mostDigits = 30, 16
	size := int64(p.field(o, sizeField))
	digits, isNegative := uint64(max(size, -size)), size < 0
	if p.minor >= 12 {
		digits, isNegative = uint64(size)>>3, size&3 == 2
	}
	if digits > mostDigits {
		return variable.Variable{Value: "<int of over 480 bits>"}
	}
	value := new(big.Int)
	for ; digits > 0; digits-- {
		digit := p.uint(o+p.headerSize()+8+4*(digits-1), 4)
		value.Lsh(value, digitBits).Or(value, new(big.Int).SetUint64(digit))
	}
	if isNegative {
		value.Neg(value)
	}
	return whole(value.String())
}

// floating writes a number of so many bits as Python does.
func floating(x float64, bits int) variable.Variable {
	v := variable.Variable{Number: strconv.FormatFloat(x, 'g', -1, bits), NaN: math.IsNaN(x)}
	switch size := math.Abs(x); {
	case v.NaN || math.IsInf(x, 0):
		v.Value = v.Number
	case size != 0 && (size < 1e-4 || size >= 1e16):
		v.Value = strconv.FormatFloat(x, 'e', -1, bits)
	case x == math.Trunc(x):
		v.Value = strconv.FormatFloat(x, 'f', -1, bits) + ".0"
	default:
		v.Value = strconv.FormatFloat(x, 'f', -1, bits)
	}
	return v
}

// sequence spells out the first items, and says how many there are if that is not all.
func sequence(opening, closing string, count uint64, d detail, item func(index uint64) variable.Variable) (v variable.Variable) {
	var texts []string
	for length := 0; d.depth > 0 && uint64(len(texts)) < min(count, d.items) && length < d.bytes; {
		next := item(uint64(len(texts)))
		texts = append(texts, next.Value)
		length += len(next.Value)
		v.NaN = v.NaN || next.NaN
	}
	switch {
	case uint64(len(texts)) < count:
		texts = append(texts, fmt.Sprintf("... %d in all", count))
	case count == 1 && opening == "(":
		closing = ",)"
	}
	v.Value = opening + strings.Join(texts, ", ") + closing
	return v
}

func (p *Interpreter) dict(o object, d detail) variable.Variable {
	entries := p.entries(o, int(d.items))
	d.items = uint64(len(entries))
	inner := brief.within()
	inner.depth = d.depth - 1
	return sequence("{", "}", p.field(o, sizeField), d, func(i uint64) variable.Variable {
		v := p.describe(entries[i].value, inner)
		v.Value = p.describe(entries[i].key, inner).Value + ": " + v.Value
		return v
	})
}
