package symbols

import (
	"debug/dwarf"
	"slices"
	"sort"
	"sync"

	"unhang/stat/internal/cursor"
)

// Entry is one entry of the debug information, in the tree of its unit. There is only one for
// each, so it can be a key. It is safe for concurrent use, and must be used within Guard.
type Entry struct {
	Tag    dwarf.Tag
	Parent *Entry // nil for a unit

	raw  *dwarf.Entry
	tree *tree

	childrenOnce sync.Once
	children     []*Entry
	originOnce   sync.Once
	origin       *Entry
}

// tree is a unit whose entries are read as they are needed.
type tree struct {
	index      *dwarfIndex
	data       *dwarf.Data
	start, end uint64 // in the section
	origin     uint64 // from which the offsets in data count
	version    uint64
	offsetSize uint64
	root       *Entry
}

// forest has the trees of a binary.
type forest struct {
	trees     sync.Map // a unit's offset to func() *tree
	starts    func() []uint64
	lists     func() locationLists
	mentioned func() map[uint64][]uint64
}

func (f *forest) prepare(x *dwarfIndex, m *image) {
	f.starts = sync.OnceValue(func() (starts []uint64) {
		for c := cursor.At(x.sections["info"], 0); c.More(); c.Record() {
			starts = append(starts, c.Offset())
		}
		return starts
	})
	f.lists = sync.OnceValue(func() locationLists {
		return locationLists{m.contents(m.debugSection("loc")), m.contents(m.debugSection("loclists"))}
	})
	f.mentioned = sync.OnceValue(x.findStaticAddresses)
}

func (x *dwarfIndex) treeAt(start uint64) *tree {
	load, _ := x.forest.trees.LoadOrStore(start, sync.OnceValue(func() *tree {
		data, root, origin := x.openUnit(start)
		if root == nil {
			return nil
		}
		c := cursor.At(x.sections["info"], start)
		header, offsetSize := c.Record()
		t := &tree{index: x, data: data, start: start, end: c.Offset(), origin: origin, version: header.Uint(2), offsetSize: offsetSize}
		t.root = &Entry{Tag: root.Tag, raw: root, tree: t}
		return t
	}))
	return load.(func() *tree)()
}

// unitStart returns the start of the unit that holds an offset in the section.
func (x *dwarfIndex) unitStart(offset uint64) (uint64, bool) {
	if offset >= uint64(len(x.sections["info"])) {
		return 0, false
	}
	starts := x.forest.starts()
	return starts[sort.Search(len(starts), func(i int) bool { return starts[i] > offset })-1], true
}

// entry returns the entry at an offset in the section, or nil.
func (x *dwarfIndex) entry(offset uint64) *Entry {
	start, ok := x.unitStart(offset)
	if !ok || x.treeAt(start) == nil {
		return nil
	}
	return x.treeAt(start).entry(offset)
}

func (t *tree) entry(offset uint64) *Entry {
	const deepestNesting = 256
	if offset < t.start || offset >= t.end {
		return t.index.entry(offset)
	}
	wanted := dwarf.Offset(offset - t.origin)
	e := t.root
	for range deepestNesting {
		if e.raw.Offset == wanted {
			return e
		}
		children := e.Children()
		after := sort.Search(len(children), func(i int) bool { return children[i].raw.Offset > wanted })
		if after == 0 {
			break
		}
		e = children[after-1]
	}
	return nil
}

// FunctionAt returns the function whose code holds an address, or nil.
func (f *File) FunctionAt(address uint64) *Entry {
	u := f.dwarf().unitAt(address)
	if u == nil {
		return nil
	}
	function, found := u.functions.find(address)
	if !found {
		return nil
	}
	start, _ := u.index.unitOffsetAt(address)
	t := u.index.treeAt(start)
	return t.entry(t.origin + uint64(function.entry.Offset))
}

// Children must not be changed.
func (e *Entry) Children() []*Entry {
	e.childrenOnce.Do(e.readChildren)
	return e.children
}

func (e *Entry) readChildren() {
	reader := e.tree.data.Reader()
	reader.Seek(e.raw.Offset)
	if self, _ := reader.Next(); self == nil || !self.Children {
		return
	}
	for depth := 1; depth > 0; {
		raw, _ := reader.Next()
		if raw == nil || e.tree.origin+uint64(raw.Offset) >= e.tree.end {
			return
		}
		if raw.Tag == 0 {
			depth--
			continue
		}
		if depth == 1 {
			e.children = append(e.children, &Entry{Tag: raw.Tag, Parent: e, raw: raw, tree: e.tree})
		}
		if sibling, _ := raw.Val(dwarf.AttrSibling).(dwarf.Offset); sibling > raw.Offset {
			reader.Seek(sibling)
		} else if raw.Children {
			depth++
		}
	}
}

// Unit returns the root of the entry's tree.
func (e *Entry) Unit() *Entry { return e.tree.root }

// Origin returns the abstract entry of which this is an instance, or the declaration that it defines, or nil.
func (e *Entry) Origin() *Entry {
	e.originOnce.Do(func() {
		if e.origin = e.follow(e.raw.AttrField(dwarf.AttrAbstractOrigin)); e.origin == nil {
			e.origin = e.follow(e.raw.AttrField(dwarf.AttrSpecification))
		}
	})
	return e.origin
}

const mostOrigins = 8

// Declaration returns the last of the origins, which lies in the namespace, class or module of the source.
func (e *Entry) Declaration() *Entry {
	for hop := 0; hop < mostOrigins && e.Origin() != nil; hop++ {
		e = e.Origin()
	}
	return e
}

// field looks in the entry and then in its origins.
func (e *Entry) field(attribute dwarf.Attr) (field *dwarf.Field, owner *Entry) {
	for hop := 0; hop < mostOrigins && e != nil; hop++ {
		if field := e.raw.AttrField(attribute); field != nil {
			return field, e
		}
		e = e.Origin()
	}
	return nil, nil
}

// Value returns an attribute of the entry or its origins, as debug/dwarf does; nil without one.
func (e *Entry) Value(attribute dwarf.Attr) any {
	if field, _ := e.field(attribute); field != nil {
		return field.Val
	}
	return nil
}

// Has reports whether the entry or one of its origins has an attribute.
func (e *Entry) Has(attribute dwarf.Attr) bool { return e.Value(attribute) != nil }

// Constant returns an attribute that is a plain number.
func (e *Entry) Constant(attribute dwarf.Attr) (int64, bool) {
	field, _ := e.field(attribute)
	if field == nil || field.Class != dwarf.ClassConstant {
		return 0, false
	}
	number, ok := field.Val.(int64)
	return number, ok
}

// IsDeclaration is true for a variable or type that is defined elsewhere.
func (e *Entry) IsDeclaration() bool { return e.raw.Val(dwarf.AttrDeclaration) != nil }

// Name is empty if there is none.
func (e *Entry) Name() string { return e.text(dwarf.AttrName) }

// SymbolName is the linker's name for the entry, in the form of the source. It is empty if that is just its name.
func (e *Entry) SymbolName() string { return readable(e.text(dwarf.AttrLinkageName)) }

func (e *Entry) text(attribute dwarf.Attr) string {
	if _, owner := e.field(attribute); owner != nil {
		return owner.tree.index.text(owner.raw, attribute)
	}
	return ""
}

// Ref returns the entry that an attribute refers to, or nil.
func (e *Entry) Ref(attribute dwarf.Attr) *Entry {
	field, owner := e.field(attribute)
	return owner.follow(field)
}

// Type is nil for void.
func (e *Entry) Type() *Entry { return e.Ref(dwarf.AttrType) }

func (e *Entry) follow(field *dwarf.Field) *Entry {
	if field == nil {
		return nil
	}
	if offset, ok := field.Val.(dwarf.Offset); ok {
		return e.tree.entry(e.tree.origin + uint64(offset))
	}
	if offset, ok := field.Val.(int64); ok && field.Class == dwarf.ClassReferenceAlt {
		return e.tree.index.supplement().entry(uint64(offset))
	}
	return nil
}

// Ranges returns the addresses of the entry's code.
func (e *Entry) Ranges() [][2]uint64 {
	ranges, _ := e.tree.data.Ranges(e.raw)
	return ranges
}

// Covers reports whether an address is in the entry's code.
func (e *Entry) Covers(address uint64) bool { return (&scope{ranges: e.Ranges()}).covers(address) }

// InFortran tells the language of the entry's unit. One that dwz has made does not say.
func (e *Entry) InFortran() (fortran, known bool) {
	language, known := e.Declaration().Unit().Constant(dwarf.AttrLanguage)
	return slices.Contains(fortranLanguages, language), known
}
