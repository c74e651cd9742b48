package symbols

import (
	"debug/dwarf"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/loclist"

	"unhang/stat/internal/cursor"
)

// Expression is a program of DWARF's stack machine, with the unit to which its operands refer.
type Expression struct {
	Code []byte
	// Listed is true if it holds only for some of the code. The compiler then vouches for the value there.
	Listed bool

	tree *tree
}

// locationLists are the sections of DWARF 4 and of DWARF 5.
type locationLists struct{ old, current []byte }

// Expression returns what an attribute says for the code at an address. Its Code is empty if that is nothing.
func (e *Entry) Expression(attribute dwarf.Attr, address uint64) Expression {
	field, owner := e.field(attribute)
	if field == nil {
		return Expression{}
	}
	t := owner.tree
	switch value := field.Val.(type) {
	case []byte:
		return Expression{Code: value, tree: t}
	case int64:
		if field.Class == dwarf.ClassLocListPtr || field.Class == dwarf.ClassLocList {
			return Expression{Code: t.findInList(uint64(value), address), Listed: true, tree: t}
		}
	case uint64:
		if field.Class == dwarf.ClassLocList {
			base := t.base(dwarf.AttrLoclistsBase)
			offset := cursor.At(t.index.forest.lists().current, base+value*t.offsetSize).Uint(t.offsetSize)
			return Expression{Code: t.findInList(base+offset, address), Listed: true, tree: t}
		}
	}
	return Expression{}
}

func (t *tree) base(attribute dwarf.Attr) uint64 {
	offset, _ := t.root.raw.Val(attribute).(int64)
	return uint64(offset)
}

func (t *tree) findInList(offset, address uint64) (code []byte) {
	Guard(func() { // Delve panics on a list that is cut short
		lists := t.index.forest.lists()
		var reader loclist.Reader = loclist.NewDwarf2Reader(lists.old, 8)
		if t.version >= 5 {
			reader = loclist.NewDwarf5Reader(lists.current)
		}
		lowest, _ := t.root.raw.Val(dwarf.AttrLowpc).(uint64)
		addresses := godwarf.ParseAddr(t.index.sections["addr"]).GetSubsection(t.base(dwarf.AttrAddrBase))
		if found, _ := reader.Find(int(offset), 0, lowest, address, addresses); found != nil {
			code = found.Instr
		}
	})
	return code
}

// OffsetSize is the size of an operand for EntryInSection.
func (x Expression) OffsetSize() uint64 { return x.tree.offsetSize }

// EntryInSection returns the entry at an offset in .debug_info, or nil.
func (x Expression) EntryInSection(offset uint64) *Entry { return x.tree.entry(offset) }

// EntryInUnit returns the entry at an offset from the start of the unit, or nil.
func (x Expression) EntryInUnit(offset uint64) *Entry { return x.tree.entry(x.tree.start + offset) }

// Address returns an item of the unit's table of addresses.
func (x Expression) Address(index uint64) (uint64, bool) {
	c := cursor.At(x.tree.index.sections["addr"], x.tree.base(dwarf.AttrAddrBase)+8*index)
	return c.Uint(8), !c.Failed()
}
