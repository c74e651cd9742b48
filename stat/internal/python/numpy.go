package python

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"unhang/stat/internal/variable"
)

const arrayType = "numpy.ndarray"

type elementKind struct {
	letter byte // as in dtype.kind
	size   uint64
}

// elementKinds has the types of NumPy whose values are read.
var elementKinds = map[string]elementKind{
	"bool": {'b', 1}, "bool_": {'b', 1},
	"int8": {'i', 1}, "int16": {'i', 2}, "int32": {'i', 4}, "int64": {'i', 8}, "longlong": {'i', 8},
	"uint8": {'u', 1}, "uint16": {'u', 2}, "uint32": {'u', 4}, "uint64": {'u', 8}, "ulonglong": {'u', 8},
	"float32": {'f', 4}, "float64": {'f', 8}, "complex64": {'c', 8}, "complex128": {'c', 16},
}

// element reads a number of one of the elementKinds.
func (p *Interpreter) element(address uint64, dtype string) variable.Variable {
	kind := elementKinds[dtype]
	if p.read(address, kind.size) == nil {
		return unreadable
	}
	if kind.letter == 'c' {
		part := fmt.Sprint("float", 4*kind.size)
		re, im := p.element(address, part), p.element(address+kind.size/2, part)
		return variable.Variable{Value: "(" + re.Value + signed(im.Value) + "j)", NaN: re.NaN || im.NaN}
	}
	bits, unused := p.uint(address, kind.size), 64-8*kind.size
	switch {
	case kind.letter == 'b':
		return truth(bits != 0)
	case kind.letter == 'i':
		return whole(strconv.FormatInt(int64(bits<<unused)>>unused, 10))
	case kind.letter == 'u':
		return whole(strconv.FormatUint(bits, 10))
	case kind.size == 4:
		return floating(float64(math.Float32frombits(uint32(bits))), 32)
	}
	return floating(math.Float64frombits(bits), 64)
}

func signed(number string) string {
	if strings.HasPrefix(number, "-") || strings.HasPrefix(number, "+") {
		return number
	}
	return "+" + number
}

// array is a NumPy array, or a part of one.
type array struct {
	data           uint64
	shape, strides []int64
	dtype          string
	isReadable     bool // its elements are
}

// array reads the fields that are the same in NumPy 1 and 2.
func (p *Interpreter) array(o object) (a array, ok bool) {
	const dataField, rankField, shapeField, stridesField, dtypeField = 0, 8, 16, 24, 40
	const scalarTypeField, byteOrderField, mostDimensions = 0, 10, 64
	dimensions, dtype := p.uint(o+p.headerSize()+rankField, 4), p.field(o, dtypeField)
	a.data = p.field(o, dataField)
	a.dtype = strings.TrimSuffix(strings.TrimPrefix(p.cText(p.field(p.field(dtype, scalarTypeField), typeName)), "numpy."), "_")
	a.isReadable = elementKinds[a.dtype].size > 0 && p.uint(dtype+p.headerSize()+byteOrderField, 1) != '>' && p.mayRead(a.data)
	for i := range min(dimensions, mostDimensions) {
		a.shape = append(a.shape, int64(p.word(p.field(o, shapeField)+8*i)))
		a.strides = append(a.strides, int64(p.word(p.field(o, stridesField)+8*i)))
		if a.shape[i] < 0 {
			return a, false
		}
	}
	return a, a.dtype != "" && dimensions <= mostDimensions
}

func (a array) count() uint64 {
	count := uint64(1)
	for _, length := range a.shape {
		count *= uint64(length)
	}
	return count
}

// addressOf counts the elements as ndarray.flat does. The array must have some.
func (a array) addressOf(index uint64) uint64 {
	address := a.data
	for i := len(a.shape) - 1; i >= 0; i-- {
		address += index % uint64(a.shape[i]) * uint64(a.strides[i])
		index /= uint64(a.shape[i])
	}
	return address
}

// at returns the part with a first index, which is in bounds.
func (a array) at(index uint64) array {
	a.data += index * uint64(a.strides[0])
	a.shape, a.strides = a.shape[1:], a.strides[1:]
	return a
}

func (p *Interpreter) arrayValue(o object, d detail) variable.Variable {
	a, ok := p.array(o)
	if !ok {
		return unreadable
	}
	return p.describeArray(a, d)
}

// describeArray gives dtype, shape and the first elements: "float64 (2, 50) [0.0, 0.5, ... 100 in all]".
func (p *Interpreter) describeArray(a array, d detail) (v variable.Variable) {
	const searchedForNaN = 256
	shape := sequence("(", ")", uint64(len(a.shape)), asked, func(i uint64) variable.Variable { return whole(fmt.Sprint(a.shape[i])) })
	if !a.isReadable {
		return variable.Variable{Value: a.dtype + " " + shape.Value}
	}
	element := func(i uint64) variable.Variable { return p.element(a.addressOf(i), a.dtype) }
	v = sequence("[", "]", a.count(), d, element)
	v.Value = a.dtype + " " + shape.Value + " " + v.Value
	if a.count() == 1 {
		v.Number = element(0).Number // the usual buffer of a reduction
	}
	if isFloating := elementKinds[a.dtype].letter == 'f'; isFloating && d.depth >= brief.depth {
		for i := uint64(0); i < min(a.count(), searchedForNaN) && !v.NaN; i++ {
			v.NaN = element(i).NaN
		}
	}
	return v
}
