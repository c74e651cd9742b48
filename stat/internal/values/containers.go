package values

import (
	"cmp"
	"debug/dwarf"
	"strings"
)

// standardName is "vector" for std::vector<double>, and empty outside the standard library.
func standardName(t *entry) string {
	if !isRecord(t) {
		return ""
	}
	outermost := t.Declaration()
	for outermost.Parent != nil && outermost.Parent.Parent != nil {
		outermost = outermost.Parent
	}
	if outermost.Tag != dwarf.TagNamespace || outermost.Name() != "std" {
		return ""
	}
	name, _, _ := strings.Cut(t.Name(), "<")
	return name
}

// inner searches a container's members, and theirs, for one of its library's own.
func (o object) inner(names ...string) (object, bool) {
	if part, found := o.field(names...); found || !o.enter() {
		return part, found
	}
	defer o.leave()
	for _, part := range o.fields() {
		if deeper, found := part.inner(names...); found {
			return deeper, true
		}
	}
	return o.failing(errUnknownType), false
}

// unwrapped returns the one value that a standard type holds, and any other object as it is.
func (o object) unwrapped() object {
	var content object
	var found bool
	switch standardName(o.kind()) {
	case "array":
		content, found = o.field("_M_elems", "__elems_")
	case "complex":
		content, found = o.field("_M_value")
	case "atomic":
		content, found = o.inner("_M_i", "_M_fp", "_M_p")
	case "optional":
		engaged, _ := o.inner("_M_engaged")
		content, found = o.inner("_M_value")
		if isEngaged, err := o.word(engaged.place, 1); err != nil || isEngaged == 0 {
			content.place = nowhere(cmp.Or[error](err, state("empty")))
		}
	}
	if !found {
		return o
	}
	return content
}

// rawPointer returns the pointer within a smart one.
func (o object) rawPointer() (raw object, isSmart bool) {
	switch standardName(o.kind()) {
	case "shared_ptr":
		raw, _ = o.field("_M_ptr", "__ptr_")
	case "unique_ptr":
		tuple, _ := o.field("_M_t")
		tuple, _ = tuple.field("_M_t")
		for _, part := range tuple.fields() {
			if hasTag(part.kind(), dwarf.TagPointerType) && isData(part.kind().Type()) {
				raw = part
			}
		}
	}
	return raw, hasTag(underlying(raw.typ), dwarf.TagPointerType)
}

func (o object) containerArray() (array, error) {
	switch standardName(o.kind()) {
	case "array":
		if content := o.unwrapped(); hasTag(content.kind(), dwarf.TagArrayType) {
			return content.nativeArray(content.kind())
		}
	case "vector":
		start, _ := o.inner("_M_start", "__begin_")
		end, _ := o.inner("_M_finish", "__end_")
		if isRecord(start.kind()) {
			return o.bitVector(start, end)
		}
		return vectorBetween(start, end)
	}
	return array{}, errNotArray
}

func vectorBetween(start, end object) (array, error) {
	if !hasTag(start.kind(), dwarf.TagPointerType) {
		return array{}, errUnknownType
	}
	first, _ := start.pointee()
	last := end.follow(end.place)
	size, err := first.size()
	if err := cmp.Or(first.place.err, last.err, err); err != nil {
		return array{}, err
	}
	if !first.place.isInMemory() || !last.isInMemory() {
		return array{}, errOptimised
	}
	bytes := last.offset - first.place.offset
	if size == 0 || bytes%size != 0 || bytes/size > longestArray {
		return array{}, ErrUnreadable
	}
	return array{first: first, dimensions: []dimension{{count: int64(bytes / size), stride: int64(size)}}}, nil
}

// bitVector is for std::vector<bool>, whose ends are each a word and a bit in it.
func (o object) bitVector(start, end object) (array, error) {
	firstWord, _ := start.field("_M_p")
	lastWord, _ := end.field("_M_p")
	lastBit, _ := end.field("_M_offset")
	words, err := vectorBetween(firstWord, lastWord)
	bits, errOfBits := o.word(lastBit.place, 4)
	if err := cmp.Or(err, errOfBits); err != nil {
		return array{}, err
	}
	for _, e := range o.kind().Children() {
		if e.Tag == dwarf.TagTemplateTypeParameter {
			count := 64*words.length() + int64(bits)
			return array{first: o.at(e.Type(), words.first.place), dimensions: []dimension{{count: count}}, packed: true}, nil
		}
	}
	return array{}, errUnknownType
}

const gnuStringSize = 32

// isGNUString goes by the name, because clang leaves out the members of libstdc++'s std::string.
func isGNUString(t *entry) bool {
	return standardName(t) == "basic_string" && strings.HasPrefix(t.Name(), "basic_string<char,") && t.Declaration().Parent.Name() == "__cxx11"
}

// characters returns those of a std::string or a std::string_view.
func (o object) characters() (text place, length uint64, isString bool) {
	var pointer, count place
	switch t := o.kind(); {
	case isGNUString(t):
		pointer, count = o.place, o.place.plus(8)
	case standardName(t) == "basic_string_view" && strings.HasPrefix(t.Name(), "basic_string_view<char,"):
		data, _ := o.field("_M_str", "__data_")
		size, _ := o.field("_M_len", "__size_")
		pointer, count = data.place, size.place
	default:
		return place{}, 0, false
	}
	length, err := o.word(count, 8)
	if err != nil {
		return nowhere(err), 0, true
	}
	return o.follow(pointer), length, true
}

// count returns the member in which a container of nodes keeps its size.
func (o object) count() (object, bool) {
	switch standardName(o.kind()) {
	case "map", "multimap", "set", "multiset":
		return o.inner("_M_node_count")
	case "unordered_map", "unordered_multimap", "unordered_set", "unordered_multiset":
		return o.inner("_M_element_count")
	case "list":
		return o.inner("_M_size")
	}
	return o, false
}
