package values

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/op"
)

// object is a value of some type in some place.
type object struct {
	*reader
	typ   *entry // nil if unknown
	place place
	bits  bitField
	rows  *array // for a part of an array of several dimensions, which has no type of its own
}

// bitField has no width for any other object.
type bitField struct{ shift, width uint64 }

// state stands in the place of an object that does not exist. Unlike other errors, it is a fact about the program.
type state string

func (s state) Error() string { return string(s) }

const (
	stateNull         state = "null"
	stateAbsent       state = "absent"
	stateUnallocated  state = "not allocated"
	stateUnassociated state = "not associated"
)

var errNullPointer = errors.New("behind a null pointer")

func (o object) at(t *entry, p place) object { return object{reader: o.reader, typ: t, place: p} }

func (o object) failing(err error) object { return o.at(nil, nowhere(err)) }

// kind returns the type without its aliases.
func (o object) kind() *entry { return o.binary.complete(underlying(o.typ)) }

func (o object) inFortran(t *entry) bool {
	if fortran, known := t.InFortran(); known {
		return fortran
	}
	return o.fortran
}

// resolved looks through what the source does not show: references, and Fortran's pointers and classes.
func (o object) resolved() object {
	for range longestChain {
		t := o.kind()
		switch {
		case isReference(t), hasTag(t, dwarf.TagPointerType) && o.inFortran(t) && isData(t.Type()):
			o = o.at(t.Type(), o.follow(o.place))
			if o.place.isNull() {
				o.place = nowhere(stateNull)
			}
		case isRecord(t) && strings.HasPrefix(t.Name(), "__class_"):
			o, _ = o.field("_data")
		default:
			return o
		}
	}
	return o.failing(errTooComplex)
}

func isData(t *entry) bool {
	return underlying(t) != nil && underlying(t).Tag != dwarf.TagSubroutineType
}

// pointee returns what a plain or smart pointer points to.
func (o object) pointee() (target object, isPointer bool) {
	if t := o.kind(); hasTag(t, dwarf.TagPointerType) {
		return o.at(t.Type(), o.follow(o.place)), true
	}
	if raw, isSmart := o.rawPointer(); isSmart {
		return raw.at(raw.kind().Type(), raw.follow(raw.place)), true
	}
	return o, false
}

// fields yields the data members of a record, and then those of its base classes.
func (o object) fields() iter.Seq2[string, object] {
	return func(yield func(string, object) bool) { o.yieldFields(yield) }
}

func (o object) yieldFields(yield func(string, object) bool) (goOn bool) {
	t := o.kind()
	if !isRecord(t) || !o.enter() {
		return true
	}
	defer o.leave()
	for _, tag := range []dwarf.Tag{dwarf.TagMember, dwarf.TagInheritance} {
		for _, e := range t.Children() {
			if e.Tag != tag || e.IsDeclaration() { // a static member is declared here
				continue
			}
			part := o.part(e)
			if name := e.Name(); name == "" {
				goOn = part.yieldFields(yield)
			} else {
				goOn = yield(name, part)
			}
			if !goOn || !o.step() {
				return false
			}
		}
	}
	return true
}

// part returns a member or a base class.
func (o object) part(e *entry) object {
	offset, isFixed := e.Constant(dwarf.AttrDataMemberLoc)
	if !isFixed && e.Has(dwarf.AttrDataMemberLoc) {
		return o.at(e.Type(), o.computedPart(e))
	}
	width, isBitField := e.Constant(dwarf.AttrBitSize)
	if !isBitField {
		return o.at(e.Type(), o.place.plus(uint64(offset)))
	}
	first, _ := e.Constant(dwarf.AttrDataBitOffset)
	if fromTop, isOldStyle := e.Constant(dwarf.AttrBitOffset); isOldStyle {
		first = 8*(offset+int64(byteSize(e))) - fromTop - width
	}
	part := o.at(e.Type(), o.place.plus(uint64(first/8)))
	part.bits = bitField{uint64(first % 8), uint64(width)}
	return part
}

// computedPart finds a virtual base class.
func (o object) computedPart(e *entry) place {
	location := e.Expression(dwarf.AttrDataMemberLoc, o.site.address)
	location.Code = append([]byte{byte(op.DW_OP_push_object_address)}, location.Code...)
	if !o.place.isInMemory() || len(location.Code) == 1 {
		return nowhere(errOptimised)
	}
	return o.evaluate(location, o.place)
}

// field returns the first member that has one of the names.
func (o object) field(names ...string) (object, bool) {
	for name, part := range o.fields() {
		for _, wanted := range names {
			if name == wanted || o.fortran && strings.EqualFold(name, wanted) {
				return part, true
			}
		}
	}
	return o.failing(errUnknownType), false
}

// findMember goes through a pointer too, so that ".", "->" and "%" are all the same.
func (o object) findMember(name string) (object, bool) {
	o, _ = o.resolved().pointee()
	if _, isState := errors.AsType[state](o.place.err); isState || o.place.isNull() {
		o.place = nowhere(errNullPointer)
	}
	return o.field(name)
}

func (o object) member(name string) object {
	part, found := o.findMember(name)
	switch {
	case found:
		return part
	case o.typ == nil && o.place.err != nil:
		return o
	}
	return o.failing(fmt.Errorf("no member %s", name))
}

// size returns the distance between such objects in an array.
func (o object) size() (uint64, error) {
	t := o.kind()
	if t == nil || !o.enter() {
		return 0, errUnknownType
	}
	defer o.leave()
	switch {
	case t.Has(dwarf.AttrByteSize):
		size, err := o.property(t, dwarf.AttrByteSize, o.place)
		return uint64(size), err
	case t.Tag == dwarf.TagPointerType, isReference(t):
		return 8, nil
	case t.Tag == dwarf.TagStringType:
		return o.stringLength(t)
	case t.Tag == dwarf.TagArrayType:
		a, err := o.nativeArray(t)
		if err != nil || a.length() == unknownLength {
			return 0, errUnknownType
		}
		size, err := a.first.size()
		return size * uint64(a.length()), err
	case isGNUString(t):
		return gnuStringSize, nil
	}
	return 0, errUnknownType
}
