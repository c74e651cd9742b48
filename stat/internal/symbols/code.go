package symbols

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"unhang/stat/internal/cursor"
)

// Ranges returns the addresses of the function that has one, as its debug information gives them. The first range begins with its entry.
func (f *File) Ranges(address uint64) (ranges [][2]uint64) {
	Guard(func() {
		if unit := f.dwarf().unitAt(address); unit != nil {
			if function, found := unit.functions.find(address); found {
				ranges = slices.Clone(function.ranges)
			}
		}
	})
	return ranges
}

// SizeAt returns that of the function that begins at an address, by its symbol, or else 0.
func (f *File) SizeAt(entry uint64) (size uint64) {
	Guard(func() {
		if i, found := slices.BinarySearchFunc(f.functions(), entry, func(s symbol, wanted uint64) int { return cmp.Compare(s.address, wanted) }); found {
			size = f.functions()[i].size
		}
	})
	return size
}

// Bytes returns what the file has at an address, or nothing unless it has all of it. It must not be changed.
func (f *File) Bytes(address, size uint64) []byte { return f.codeBefore(address+size, size) }

// SymbolAt names the function at an address, or the one that a stub there leads to.
func (f *File) SymbolAt(address uint64) (name string) {
	Guard(func() { name = strings.TrimSuffix(f.symbolAt(address), "@plt") })
	return name
}

// ImportAt names the function whose address the loader puts into a slot.
func (f *File) ImportAt(slot uint64) (name string) {
	Guard(func() {
		var wanted uint64
		for _, section := range []string{".rela.plt", ".rela.dyn"} {
			for c := cursor.At(f.contents(f.Section(section)), 0); c.More() && wanted == 0; c.Uint(8) {
				if offset, info := c.Uint(8), c.Uint(8); offset == slot {
					wanted = info >> 32
				}
			}
		}
		for index, s := range f.symbols(elf.SHT_DYNSYM) {
			if index == wanted {
				name = readable(s.name())
				return
			}
		}
	})
	return name
}
