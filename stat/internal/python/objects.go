package python

import "strings"

// Offsets within objects count from the end of their header, which is longer in a free-threaded build.
const (
	sizeField = 0 // of a tuple, list, deque or dict

	typeName, typeBasicSize, typeFlags = 8, 16, 152
	typeMembers, typeBase, typeDict    = 224, 240, 248
	typeGetter, typeDictOffset         = 256, 272
	typeAncestors                      = 328
)

// Flags of a type.
const (
	hasInlineValues = 1 << 2 // from 3.13 on
	hasManagedDict  = 1 << 4 // from 3.11 on
	isHeapType      = 1 << 9
)

const (
	mostBases   = 32
	mostEntries = 1 << 14 // that are read of one dict
	longestName = 100
)

// object is the address of a Python object.
type object = uint64

// class is a Python type.
type class struct {
	address object
	name    string
	flags   uint64
	// builtin names the type whose layout the objects have: itself, or a base that is written in C.
	builtin string
}

// headerSize is that of PyObject, which a str's length follows.
func (p *Interpreter) headerSize() uint64 { return p.textLength }

func (p *Interpreter) field(o object, offset uint64) uint64 {
	return p.word(o + p.headerSize() + offset)
}

func (p *Interpreter) classOf(o object) class {
	address := p.word(o + p.headerSize() - 8)
	c := class{address: address, name: p.cText(p.field(address, typeName)), flags: p.field(address, typeFlags)}
	for base, depth := address, 0; base != 0 && depth < mostBases; base, depth = p.field(base, typeBase), depth+1 {
		// A script may call a class "int" too, but that lies on the heap. Only C gives a name with a dot.
		name := p.cText(p.field(base, typeName))
		isInC := p.field(base, typeFlags)&isHeapType == 0 || strings.HasPrefix(name, "numpy.") || name == "collections.deque"
		if isInC && name != "collections.defaultdict" {
			c.builtin = name
			break
		}
	}
	return c
}

func (p *Interpreter) cText(address uint64) string {
	var text []byte
	for ; address != 0 && len(text) < longestName; address++ {
		letter := byte(p.uint(address, 1))
		if letter == 0 {
			break
		}
		text = append(text, letter)
	}
	return string(text)
}

// tupleItem does not check the index.
func (p *Interpreter) tupleItem(tuple object, index uint64) object {
	first := uint64(8)
	if p.minor >= 14 {
		first = 16 // after the hash
	}
	return p.field(tuple, first+8*index)
}

func (p *Interpreter) listItem(list object, index uint64) object {
	return p.word(p.field(list, 8) + 8*index)
}

// names reads a tuple of str.
func (p *Interpreter) names(tuple object) (names []string) {
	for i := range min(p.field(tuple, sizeField), mostEntries) {
		names = append(names, p.startOfText(p.tupleItem(tuple, i), longestName))
	}
	return names
}

// entry is one of a dict.
type entry struct{ key, value object }

// entries returns up to so many of a dict's.
func (p *Interpreter) entries(dict object, most int) []entry {
	const keysField, valuesField = 16, 24
	if dict == 0 {
		return nil
	}
	return p.entriesOf(p.field(dict, keysField), p.field(dict, valuesField), most)
}

// entriesOf reads a table of keys. The instances of a class share one, and then have their values apart.
func (p *Interpreter) entriesOf(keys, values uint64, most int) (found []entry) {
	first, size, count := p.tableOf(keys)
	if values != 0 && p.minor >= 13 {
		count = min(count, p.uint(values, 1)) // their capacity
		values += 8
	}
	for i := uint64(0); i < min(count, mostEntries) && len(found) < most; i++ {
		end := first + (i+1)*size
		e := entry{key: p.word(end - 16), value: p.word(end - 8)}
		if values != 0 {
			e.value = p.word(values + 8*i)
		}
		if e.key != 0 && e.value != 0 {
			found = append(found, e)
		}
	}
	return found
}

// tableOf returns where the entries begin, the size of one, and their number. Each ends with its key and its value.
func (p *Interpreter) tableOf(keys uint64) (first, size, count uint64) {
	const withHash, withoutHash = 24, 16
	if p.minor >= 11 {
		size = withoutHash
		if hasAnyKeys := p.uint(keys+10, 1) == 0; hasAnyKeys {
			size = withHash
		}
		return keys + 32 + 1<<p.uint(keys+9, 1), size, p.word(keys + 24)
	}
	slots, width := p.word(keys+8), uint64(1)
	for width < 8 && slots >= 1<<(8*width) {
		width *= 2
	}
	return keys + 40 + slots*width, withHash, p.word(keys + 32)
}

// attribute is a value with a name.
type attribute struct {
	name  string
	value object
}

func (p *Interpreter) named(entries []entry) (found []attribute) {
	for _, e := range entries {
		if p.classOf(e.key).name == "str" {
			found = append(found, attribute{p.startOfText(e.key, longestName), e.value})
		}
	}
	return found
}

// attributes returns what is stored in an object's slots and its dict.
func (p *Interpreter) attributes(o object, most int) []attribute {
	c := p.classOf(o)
	return append(p.slots(o, c), p.named(p.ownEntries(o, c, most))...)
}

// slots reads the fields that classes declare with __slots__.
func (p *Interpreter) slots(o object, c class) (found []attribute) {
	const memberSize, kindField, offsetField, holdsObject, mostSlots = 40, 8, 16, 16, 256
	base := c.address
	for depth := 0; depth < mostBases && p.field(base, typeFlags)&isHeapType != 0; depth++ {
		member := p.field(base, typeMembers)
		for i := 0; member != 0 && i < mostSlots && p.word(member) != 0; i, member = i+1, member+memberSize {
			if p.uint(member+kindField, 4) != holdsObject {
				continue
			}
			if value := p.word(o + p.word(member+offsetField)); value != 0 {
				found = append(found, attribute{p.cText(p.word(member)), value})
			}
		}
		base = p.field(base, typeBase)
	}
	return found
}

// ownEntries reads an object's dict. From 3.11 on, most objects have only the values of one, and their class has the keys.
func (p *Interpreter) ownEntries(o object, c class, most int) []entry {
	if p.minor < 11 || c.flags&hasManagedDict == 0 {
		if offset := int64(p.field(c.address, typeDictOffset)); offset > 0 {
			return p.entries(p.word(o+uint64(offset)), most)
		}
		return nil
	}
	dict, values, keysField := p.word(o-24), uint64(0), uint64(864)
	switch p.minor {
	case 11:
		values, keysField = p.word(o-32), 856
	case 12:
		if isValues := dict&1 != 0; isValues {
			values = dict + 1
		}
	default:
		if isFreeThreaded := p.headerSize() > 16; isFreeThreaded {
			dict = p.word(o - 8)
		}
		const validField = 3
		inline := o + p.field(c.address, typeBasicSize)
		if p.minor == 13 {
			inline = o + p.headerSize()
		}
		if c.flags&hasInlineValues != 0 && p.uint(inline+validField, 1) != 0 {
			values = inline
		}
	}
	if values != 0 {
		return p.entriesOf(p.field(c.address, keysField), values, most)
	}
	return p.entries(dict, most)
}

// classAttribute searches an object's class and the ancestors of that.
func (p *Interpreter) classAttribute(c class, name string) object {
	ancestors := p.field(c.address, typeAncestors)
	for i := range min(p.field(ancestors, sizeField), mostBases) {
		dict := p.field(p.tupleItem(ancestors, i), typeDict)
		if value := valueNamed(p.named(p.entries(dict, mostEntries)), name); value != 0 {
			return value
		}
	}
	return 0
}

func valueNamed(attributes []attribute, name string) object {
	for _, a := range attributes {
		if a.name == name {
			return a.value
		}
	}
	return 0
}
