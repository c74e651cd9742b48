package symbols

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"sync"

	"unhang/stat/internal/cursor"
)

// span says that the addresses from start up to end belong to value.
type span[T any] struct {
	start, end uint64
	value      T
}

type spans[T any] []span[T]

// add leaves out code that the linker discarded, which it puts at address zero.
func (s *spans[T]) add(start, end uint64, value T) {
	if start != 0 && start < end {
		*s = append(*s, span[T]{start, end, value})
	}
}

// sort keeps the first of the spans that start alike. They describe copies of a C++ inline
// function, and the linker keeps the first copy.
func (s *spans[T]) sort() {
	slices.SortStableFunc(*s, func(a, b span[T]) int { return cmp.Compare(a.start, b.start) })
	*s = slices.CompactFunc(*s, func(a, b span[T]) bool { return a.start == b.start })
}

func (s spans[T]) find(address uint64) (value T, ok bool) {
	after := sort.Search(len(s), func(i int) bool { return s[i].start > address })
	if after == 0 || address >= s[after-1].end {
		return value, false
	}
	return s[after-1].value, true
}

// dwarfIndex finds the compile unit of an address, and parses no other.
type dwarfIndex struct {
	sections   map[string][]byte
	listed     spans[uint64]        // unit offsets from .debug_aranges
	unlisted   func() spans[uint64] // those of the units that it omits, as clang's
	whole      func() *dwarf.Data
	supplement func() *dwarfIndex
	units      sync.Map // offset to func() *unit
	forest     forest
	lineTables sync.Map // offset to func() lineTable
}

func newDWARFIndex(m *image, debugRoot string) *dwarfIndex {
	x := &dwarfIndex{sections: map[string][]byte{}}
	x.whole = sync.OnceValue(func() *dwarf.Data { return x.open(x.sections["info"]) })
	x.supplement = sync.OnceValue(func() *dwarfIndex { return newDWARFIndex(m.findSupplement(debugRoot), debugRoot) })
	if m == nil {
		return x
	}
	for _, name := range []string{"abbrev", "addr", "aranges", "info", "line", "line_str", "ranges", "rnglists", "str", "str_offsets"} {
		x.sections[name] = m.contents(m.debugSection(name))
	}
	x.forest.prepare(x, m)
	listedUnits := x.readAddressRanges()
	x.unlisted = sync.OnceValue(func() spans[uint64] { return x.scanUnits(listedUnits) })
	return x
}

func (x *dwarfIndex) open(info []byte) *dwarf.Data {
	s := x.sections
	data, err := dwarf.New(s["abbrev"], nil, nil, info, s["line"], nil, s["ranges"], s["str"])
	if err != nil {
		return nil
	}
	for _, name := range []string{"addr", "line_str", "rnglists", "str_offsets"} {
		if data.AddSection(".debug_"+name, s[name]) != nil {
			return nil
		}
	}
	return data
}

func (x *dwarfIndex) readAddressRanges() (units map[uint64]bool) {
	units = map[uint64]bool{}
	for c := cursor.At(x.sections["aranges"], 0); c.More(); {
		start := c.Offset()
		set, offsetSize := c.Record()
		set.Uint(2) // version
		unit := set.Uint(offsetSize)
		set.Uint(2) // sizes of an address and of a segment selector
		set.Bytes((start - set.Offset()) & 15)
		units[unit] = true
		for set.More() {
			address, size := set.Uint(8), set.Uint(8)
			x.listed.add(address, address+size, unit)
		}
	}
	x.listed.sort()
	return units
}

func (x *dwarfIndex) scanUnits(skip map[uint64]bool) (found spans[uint64]) {
	for c := cursor.At(x.sections["info"], 0); c.More(); c.Record() {
		if skip[c.Offset()] {
			continue
		}
		if data, root := x.openAlone(c.Offset()); root != nil {
			ranges, _ := data.Ranges(root)
			for _, r := range ranges {
				found.add(r[0], r[1], c.Offset())
			}
		}
	}
	found.sort()
	return found
}

// openAlone hands debug/dwarf a single unit, because it parses the abbreviations of all
// that it is given. Offsets in the result count from the start of the unit.
func (x *dwarfIndex) openAlone(offset uint64) (data *dwarf.Data, root *dwarf.Entry) {
	c := cursor.At(x.sections["info"], offset)
	if c.Record(); c.Failed() {
		return nil, nil
	}
	if data = x.open(x.sections["info"][offset:c.Offset()]); data != nil {
		root, _ = data.Reader().Next()
	}
	return data, root
}

// refersToOtherUnits is true after link-time optimisation and after dwz.
func (x *dwarfIndex) refersToOtherUnits(offset uint64) bool {
	const formRefAddr, formImplicitConst = 0x10, 0x21
	header, offsetSize := cursor.At(x.sections["info"], offset).Record()
	if version := header.Uint(2); version >= 5 {
		header.Uint(2) // unit type and address size
	}
	c := cursor.At(x.sections["abbrev"], header.Uint(offsetSize))
	for c.ULEB() != 0 {
		c.ULEB()  // tag
		c.Uint(1) // whether it has children
		for attribute, form := c.ULEB(), c.ULEB(); attribute != 0; attribute, form = c.ULEB(), c.ULEB() {
			switch form {
			case formRefAddr:
				return true
			case formImplicitConst:
				c.SLEB()
			}
		}
	}
	return false
}

// openUnit also returns the place in the section from which the offsets in data count.
func (x *dwarfIndex) openUnit(offset uint64) (data *dwarf.Data, root *dwarf.Entry, origin uint64) {
	data, root = x.openAlone(offset)
	if root == nil || !x.refersToOtherUnits(offset) {
		return data, root, offset
	}
	return x.whole(), entryAt(x.whole(), dwarf.Offset(offset)+root.Offset), 0
}

func (x *dwarfIndex) unitOffsetAt(address uint64) (uint64, bool) {
	if offset, ok := x.listed.find(address); ok {
		return offset, true
	}
	return x.unlisted().find(address)
}

func (x *dwarfIndex) unitAt(address uint64) *unit {
	offset, ok := x.unitOffsetAt(address)
	if !ok {
		return nil
	}
	load, _ := x.units.LoadOrStore(offset, sync.OnceValue(func() *unit {
		data, root, _ := x.openUnit(offset)
		if root == nil {
			return nil
		}
		return parseUnit(x, data, root)
	}))
	return load.(func() *unit)()
}

func entryAt(data *dwarf.Data, offset dwarf.Offset) *dwarf.Entry {
	if data == nil {
		return nil
	}
	reader := data.Reader()
	reader.Seek(offset)
	entry, _ := reader.Next()
	return entry
}

// text reads a string attribute, which dwz may have moved to the supplement.
func (x *dwarfIndex) text(entry *dwarf.Entry, attribute dwarf.Attr) string {
	field := entry.AttrField(attribute)
	if field == nil {
		return ""
	}
	if offset, ok := field.Val.(int64); ok && field.Class == dwarf.ClassStringAlt {
		return cursor.At(x.supplement().sections["str"], uint64(offset)).CString()
	}
	text, _ := field.Val.(string)
	return text
}
