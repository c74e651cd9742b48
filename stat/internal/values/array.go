package values

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// array is an array of C or Fortran, or a container of C++ that is laid out like one.
type array struct {
	first      object
	dimensions []dimension // in the order of the source
	fortran    bool        // the first index runs fastest
	packed     bool        // its elements are single bits
}

type dimension struct {
	lower, count int64
	stride       int64 // in bytes
}

const (
	unknownLength = -1
	// Anything longer comes from a descriptor that was never set.
	longestArray   = 1 << 40
	mostDimensions = 15
)

var errNotArray = errors.New("not an array")

// asArray returns errNotArray for any other object.
func (o object) asArray() (array, error) {
	if o.rows != nil {
		return *o.rows, nil
	}
	if t := o.kind(); hasTag(t, dwarf.TagArrayType) {
		return o.nativeArray(t)
	}
	return o.containerArray()
}

func (o object) nativeArray(t *entry) (array, error) {
	data := o.dataOf(t)
	if data.err != nil {
		return array{}, data.err
	}
	a := array{first: o.at(t.Type(), data), fortran: o.inFortran(t)}
	for _, subrange := range t.Children() {
		if subrange.Tag != dwarf.TagSubrangeType || len(a.dimensions) == mostDimensions {
			return array{}, errUnknownType
		}
		d, err := o.dimension(subrange, a.fortran)
		if err != nil {
			return array{}, err
		}
		a.dimensions = append(a.dimensions, d)
	}
	if len(a.dimensions) == 0 {
		return array{}, errUnknownType
	}
	return a, a.setStrides()
}

// dataOf goes through a Fortran descriptor, if the type has one.
func (o object) dataOf(t *entry) place {
	if o.place.err != nil {
		return o.place
	}
	for attribute, otherwise := range map[dwarf.Attr]state{dwarf.AttrAllocated: stateUnallocated, dwarf.AttrAssociated: stateUnassociated} {
		if !t.Has(attribute) {
			continue
		}
		if exists, err := o.property(t, attribute, o.place); err != nil || exists == 0 {
			return nowhere(cmp.Or[error](err, otherwise))
		}
	}
	if !t.Has(dwarf.AttrDataLocation) {
		return o.place
	}
	address, err := o.property(t, dwarf.AttrDataLocation, o.place)
	return place{offset: uint64(address), err: err}
}

func (o object) dimension(subrange *entry, fortran bool) (d dimension, err error) {
	if fortran {
		d.lower = 1
	}
	if subrange.Has(dwarf.AttrLowerBound) {
		if d.lower, err = o.property(subrange, dwarf.AttrLowerBound, o.place); err != nil {
			return d, err
		}
	}
	if subrange.Has(dwarf.AttrStride) {
		if d.stride, err = o.property(subrange, dwarf.AttrStride, o.place); err != nil {
			return d, err
		}
	}
	d.count = unknownLength
	if count, err := o.property(subrange, dwarf.AttrCount, o.place); err == nil {
		d.count = max(count, 0)
	} else if upper, err := o.property(subrange, dwarf.AttrUpperBound, o.place); err == nil {
		d.count = max(upper-d.lower+1, 0)
	}
	return d, nil
}

// fastestFirst returns the indexes of the dimensions in the order of memory.
func (a array) fastestFirst() []int {
	order := make([]int, len(a.dimensions))
	for i := range order {
		order[i] = i
	}
	if !a.fortran {
		slices.Reverse(order)
	}
	return order
}

// setStrides leaves zero where a stride depends on an unknown length.
func (a array) setStrides() error {
	size, err := a.first.size()
	if err != nil {
		return err
	}
	stride, total := int64(size), 1.0
	for _, i := range a.fastestFirst() {
		d := &a.dimensions[i]
		d.stride = cmp.Or(d.stride, stride)
		stride = d.stride * max(d.count, 0)
		total *= float64(max(d.count, 1))
	}
	if total > longestArray {
		return ErrUnreadable
	}
	return nil
}

func (a array) length() int64 {
	length := int64(1)
	for _, d := range a.dimensions {
		if d.count == unknownLength {
			return unknownLength
		}
		length *= d.count
	}
	return length
}

// indexes returns those of the nth element in the order of memory.
func (a array) indexes(n int64) []int64 {
	indexes := make([]int64, len(a.dimensions))
	for _, i := range a.fastestFirst() {
		d := a.dimensions[i]
		indexes[i] = d.lower + n%max(d.count, 1)
		n /= max(d.count, 1)
	}
	return indexes
}

// at returns an element, or in C a row if there are fewer indexes than dimensions.
func (a array) at(indexes []int64) object {
	element := a.first
	if len(indexes) > len(a.dimensions) || a.fortran && len(indexes) < len(a.dimensions) {
		return element.failing(fmt.Errorf("the array's shape is %s", a.shape()))
	}
	for i, index := range indexes {
		d := a.dimensions[i]
		switch n := index - d.lower; {
		case n < 0 || d.count != unknownLength && n >= d.count:
			return element.failing(fmt.Errorf("outside the bounds %s", a.shape()))
		case a.packed:
			element.place = element.place.plus(uint64(n / 8))
			element.bits = bitField{uint64(n % 8), 1}
		case n > 0 && d.stride == 0:
			return element.failing(errOptimised)
		default:
			element.place = element.place.plus(uint64(n * d.stride))
		}
	}
	if len(indexes) < len(a.dimensions) {
		return object{reader: element.reader, place: element.place, rows: &array{first: element, dimensions: a.dimensions[len(indexes):]}}
	}
	return element
}

// shape is "[3][4]" in C, and "(3,0:4)" in Fortran.
func (a array) shape() string {
	extents := make([]string, len(a.dimensions))
	for i, d := range a.dimensions {
		switch {
		case d.count == unknownLength:
			extents[i] = "?"
		case a.fortran && d.lower != 1:
			extents[i] = fmt.Sprintf("%d:%d", d.lower, d.lower+d.count-1)
		default:
			extents[i] = fmt.Sprint(d.count)
		}
	}
	return a.bracket(extents)
}

func (a array) bracket(items []string) string {
	if a.fortran {
		return "(" + strings.Join(items, ",") + ")"
	}
	return "[" + strings.Join(items, "][") + "]"
}

// element indexes an array or a pointer.
func (o object) element(indexes []int64) object {
	o = o.resolved()
	target, isPointer := o.pointee()
	if !isPointer {
		a, err := o.asArray()
		if err != nil {
			return o.failing(cmp.Or(o.place.err, err))
		}
		return a.at(indexes)
	}
	size, err := target.size()
	switch {
	case target.place.isNull():
		return o.failing(errNullPointer)
	case len(indexes) > 1:
		return o.failing(errNotArray)
	case err != nil && indexes[0] != 0:
		return o.failing(err)
	}
	target.place = target.place.plus(uint64(indexes[0]) * size)
	return target
}

// stringLength is that of a Fortran string.
func (o object) stringLength(t *entry) (uint64, error) {
	if holder := t.Ref(dwarf.AttrStringLength); holder != nil {
		length, err := o.integerIn(holder)
		return uint64(length), err
	}
	if !t.Has(dwarf.AttrStringLength) {
		if !t.Has(dwarf.AttrByteSize) {
			return 0, errOptimised
		}
		return byteSize(t), nil
	}
	size, _ := t.Constant(dwarf.AttrStringLengthByteSize)
	return o.word(o.evaluate(t.Expression(dwarf.AttrStringLength, o.site.address), o.place), cmp.Or(uint64(size), byteSize(t), 8))
}
