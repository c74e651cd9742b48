package values

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"unhang/stat/internal/variable"
)

// shown has the fields of a variable that tell its value.
type shown = variable.Variable

const (
	opaque  = "{...}"
	notNull = "not null"
	// deepestValue is how far one value goes into elements, members and what pointers point to.
	deepestValue = 2
)

func missing(err error) shown {
	_, isState := errors.AsType[state](err)
	return shown{Value: err.Error(), Missing: !isState}
}

func (o object) show(l limits, depth int) shown {
	o = o.resolved().unwrapped()
	t := o.kind()
	switch {
	case o.place.err != nil:
		return missing(o.place.err)
	case !o.step():
		return missing(errTooComplex)
	case hasTag(t, dwarf.TagBaseType):
		return o.showBase(t)
	case hasTag(t, dwarf.TagEnumerationType):
		return o.showEnumerator(t)
	case hasTag(t, dwarf.TagStringType):
		return o.showFortranString(t, l)
	}
	if target, isPointer := o.pointee(); isPointer {
		return o.showPointer(target, l, depth)
	}
	if text, length, isString := o.characters(); isString {
		return o.showCharacters(text, length, l)
	}
	if a, err := o.asArray(); err == nil {
		return a.show(l, depth)
	} else if !errors.Is(err, errNotArray) {
		return missing(err)
	}
	if !isRecord(t) {
		return missing(errUnknownType)
	}
	return o.showRecord(depth)
}

func (o object) showRecord(depth int) shown {
	if count, isContainer := o.count(); isContainer {
		size, err := o.word(count.place, 8)
		if err != nil {
			return missing(err)
		}
		return shown{Value: fmt.Sprintf("[%d] %s", size, opaque)}
	}
	if depth > deepestValue || !o.hasMembers() {
		return shown{Value: opaque, Missing: true}
	}
	var all list
	for name, member := range o.shownFields() {
		if len(all.items) == nested.members {
			all.items = append(all.items, "...")
			break
		}
		all.add(name+"=", member.show(nested, depth+1))
	}
	if all.items == nil {
		return shown{Value: opaque, Missing: true}
	}
	return all.shown("")
}

// list gathers the values within braces.
type list struct {
	items   []string
	hasNaN  bool
	present bool
}

func (l *list) add(label string, v shown) {
	l.items = append(l.items, label+v.Value)
	l.hasNaN = l.hasNaN || v.NaN
	l.present = l.present || !v.Missing
}

func (l *list) shown(prefix string) shown {
	return shown{Value: prefix + "{" + strings.Join(l.items, ", ") + "}", NaN: l.hasNaN}
}

func (a array) show(l limits, depth int) shown {
	length := a.length()
	if isCharacter(a.first.kind()) && len(a.dimensions) == 1 {
		return a.first.showCString(uint64(length), l)
	}
	if isCharacter(a.first.kind()) && !a.fortran && length > 0 {
		return a.showStrings(l)
	}
	count := min(length, int64(l.elements))
	if length == unknownLength {
		count = 1
	}
	if depth > deepestValue {
		count = 0
	}
	var all list
	for n := range count {
		all.add("", a.at(a.indexes(n)).show(nested, depth+1))
	}
	if count > 0 && !all.present && !isRecord(a.first.kind()) {
		return a.first.show(nested, depth+1)
	}
	if count != length {
		all.items = append(all.items, "...")
	}
	v := all.shown(a.shape() + " ")
	if n, found := a.findNaN(min(length, int64(l.searched))); found && !v.NaN {
		var indexes []string
		for _, index := range a.indexes(n) {
			indexes = append(indexes, fmt.Sprint(index))
		}
		v.Value += " NaN at " + a.bracket(indexes)
		v.NaN = true
	}
	return v
}

// showStrings shows the rows of a table of characters.
func (a array) showStrings(l limits) shown {
	var all list
	rows := a.dimensions[0].count
	for row := range min(rows, int64(l.elements)) {
		all.add("", a.at([]int64{row}).show(nested, deepestValue))
	}
	if rows > int64(l.elements) {
		all.items = append(all.items, "...")
	}
	return all.shown(a.shape() + " ")
}

// findNaN searches the first elements of an array of real or complex numbers.
func (a array) findNaN(count int64) (n int64, found bool) {
	const mostScattered = 64 // each may lie on a page of its own
	t := a.first.unwrapped().kind()
	if count <= 0 || !hasTag(t, dwarf.TagBaseType) || encodingOf(t) != encodingFloat && encodingOf(t) != encodingComplex {
		return 0, false
	}
	size := int64(byteSize(t))
	part := size
	if encodingOf(t) == encodingComplex {
		part /= 2
	}
	if part != 4 && part != 8 {
		return 0, false
	}
	run := count
	if !a.isContiguous(size) {
		run, count = 1, min(count, mostScattered)
	}
	data := make([]byte, run*size)
	for start := int64(0); start < count && a.first.read(data, a.at(a.indexes(start)).place) == nil; start += run {
		for offset := int64(0); offset < int64(len(data)); offset += part {
			if math.IsNaN(decodeReal(data[offset : offset+part])) {
				return start + offset/size, true
			}
		}
	}
	return 0, false
}

func (a array) isContiguous(stride int64) bool {
	for _, i := range a.fastestFirst() {
		if a.dimensions[i].stride != stride {
			return false
		}
		stride *= a.dimensions[i].count
	}
	return true
}

// showPointer never shows the address, which differs between ranks for no reason of the program's.
func (o object) showPointer(target object, l limits, depth int) shown {
	t := target.kind()
	switch {
	case target.place.err != nil:
		return missing(target.place.err)
	case target.place.isNull():
		return shown{Value: string(stateNull)}
	}
	if name := o.nameOf(target); name != "" {
		return shown{Value: name}
	}
	if mpiTypeName(o.typ) != "" {
		return shown{Value: notNull}
	}
	switch err := o.read(make([]byte, 1), target.place); {
	case errors.Is(err, ErrUnreadable):
		return shown{Value: "invalid pointer"}
	case isCharacter(t) && err == nil:
		return target.showCString(math.MaxUint64, l)
	case err != nil, depth >= deepestValue, target.hasMembers(), !isData(t):
		return shown{Value: notNull}
	}
	v := target.show(l, depth+1)
	if v.Missing {
		return shown{Value: notNull}
	}
	return shown{Value: "-> " + v.Value, NaN: v.NaN}
}

// nameOf names a function, an object of MPI, or a static variable whose value the pointer cannot show.
func (o object) nameOf(target object) string {
	t := target.kind()
	isFunction := hasTag(t, dwarf.TagSubroutineType)
	if !target.place.isInMemory() || t != nil && !isFunction && !isRecord(t) || standardName(t) != "" {
		return ""
	}
	binary, found := o.thread.BinaryAt(target.place.offset)
	if !found {
		return ""
	}
	address := target.place.offset - binary.Bias
	if isFunction {
		return strings.TrimSuffix(binary.file.Locate(address)[0].Function, "@plt")
	}
	static, found := binary.file.ObjectAt(address)
	if !found || static.Address != address || static.Generated {
		return ""
	}
	return nameOfStatic(static.Name)
}

// showCString reads up to the first zero, within room bytes.
func (o object) showCString(room uint64, l limits) shown {
	const chunk = 16 // an aligned chunk never crosses into a page that is not there
	var text []byte
	for limit := min(room, uint64(l.characters)+1); uint64(len(text)) < limit; {
		from := o.place.plus(uint64(len(text)))
		data := make([]byte, min(chunk-from.offset%chunk, limit-uint64(len(text))))
		if !from.isInMemory() {
			data = data[:1]
		}
		if err := o.read(data, from); err != nil {
			return missing(err)
		}
		data, _, hasEnded := bytes.Cut(data, []byte{0})
		if text = append(text, data...); hasEnded {
			break
		}
	}
	return quoted(text, l)
}

func quoted(text []byte, l limits) shown {
	if len(text) > l.characters {
		return shown{Value: strconv.Quote(string(text[:l.characters])) + "..."}
	}
	return shown{Value: strconv.Quote(string(text))}
}

func (o object) showCharacters(from place, length uint64, l limits) shown {
	if length > longestArray {
		return missing(ErrUnreadable)
	}
	text := make([]byte, min(length, uint64(l.characters)+1))
	if err := o.read(text, from); err != nil {
		return missing(err)
	}
	return quoted(text, l)
}

// showFortranString leaves out the blanks that pad it.
func (o object) showFortranString(t *entry, l limits) shown {
	const longestPadded = 4096
	from := o.dataOf(t)
	length, err := o.stringLength(t)
	if err != nil {
		return missing(err)
	}
	if length > longestPadded {
		return o.showCharacters(from, length, l)
	}
	text := make([]byte, length)
	if err := o.read(text, from); err != nil {
		return missing(err)
	}
	return quoted(bytes.TrimRight(text, " \x00"), l)
}
