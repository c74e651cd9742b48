package symbols

import (
	"cmp"
	"debug/elf"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"unhang/stat/internal/cursor"
)

// symbol leaves its name in the string table: of a large binary's names, few are ever wanted.
type symbol struct {
	address, size uint64
	kind          elf.SymType
	local         bool
	defined       bool
	nameOffset    uint32
	names         *[]byte
}

func (s symbol) name() string { return cursor.At(*s.names, uint64(s.nameOffset)).CString() }

// symbols yields a symbol table's entries with their indexes.
func (m *image) symbols(kind elf.SectionType) iter.Seq2[uint64, symbol] {
	return func(yield func(uint64, symbol) bool) {
		table := m.SectionByType(kind)
		if table == nil || int(table.Link) >= len(m.Sections) {
			return
		}
		names := m.contents(m.Sections[table.Link])
		for c, index := cursor.At(m.contents(table), 0), uint64(0); c.More(); index++ {
			name, info, _, section := c.Uint(4), uint8(c.Uint(1)), c.Uint(1), elf.SectionIndex(c.Uint(2))
			s := symbol{
				address: c.Uint(8), size: c.Uint(8), kind: elf.ST_TYPE(info), local: elf.ST_BIND(info) == elf.STB_LOCAL,
				defined: section != elf.SHN_UNDEF, nameOffset: uint32(name), names: &names,
			}
			if !yield(index, s) {
				return
			}
		}
	}
}

// Exported returns the address of a symbol that the binary exports.
func (f *File) Exported(name string) (address uint64, ok bool) {
	Guard(func() {
		for _, s := range f.symbols(elf.SHT_DYNSYM) {
			if s.defined && s.name() == name {
				address, ok = s.address, true
				return
			}
		}
	})
	return address, ok
}

func indexFunctions(binary, debug *image) []symbol {
	table := debug.symbols(elf.SHT_SYMTAB)
	if debug.SectionByType(elf.SHT_SYMTAB) == nil {
		table = binary.symbols(elf.SHT_DYNSYM)
	}
	var functions []symbol
	for _, s := range table {
		if s.defined && s.size > 0 && (s.kind == elf.STT_FUNC || s.kind == elf.STT_GNU_IFUNC) {
			functions = append(functions, s)
		}
	}
	slices.SortFunc(functions, func(a, b symbol) int { return cmp.Compare(a.address, b.address) })
	return functions
}

// symbolAt names an address only after a symbol that covers it. In a stripped library the
// nearest exported symbol is usually another function.
func (f *File) symbolAt(address uint64) string {
	functions := f.functions()
	after := sort.Search(len(functions), func(i int) bool { return functions[i].address > address })
	var aliases []symbol
	for i := after - 1; i >= 0 && functions[i].address == functions[after-1].address; i-- {
		if address-functions[i].address < functions[i].size {
			aliases = append(aliases, functions[i])
		}
	}
	if len(aliases) == 0 {
		return f.pltName(address)
	}
	best := slices.MinFunc(aliases, func(a, b symbol) int {
		return cmp.Or(a.obscurity()-b.obscurity(), strings.Compare(a.name(), b.name()))
	})
	return readable(best.name())
}

// obscurity ranks the aliases of a function, so that "read" wins over "__libc_read".
func (s symbol) obscurity() int {
	name, _, _ := strings.Cut(s.name(), "@")
	score := 1000*(len(name)-len(strings.TrimLeft(name, "_"))) + len(name)
	if s.local {
		score += 10000
	}
	return score
}

// pltName relies on the stubs being in the order of their relocations.
func (f *File) pltName(address uint64) string {
	const relocationSize, symbolIndexOffset = 24, 12
	stubs, headerSize := f.Section(".plt.sec"), uint64(0)
	if stubs == nil {
		stubs, headerSize = f.Section(".plt"), 16
		if f.Machine == elf.EM_AARCH64 {
			headerSize = 32
		}
	}
	if stubs == nil || address < stubs.Addr+headerSize || address >= stubs.Addr+stubs.Size {
		return ""
	}
	relocations := f.contents(f.Section(".rela.plt"))
	stub := (address - stubs.Addr - headerSize) * uint64(len(relocations)/relocationSize) / (stubs.Size - headerSize)
	wanted := cursor.At(relocations, stub*relocationSize+symbolIndexOffset).Uint(4)
	for index, s := range f.symbols(elf.SHT_DYNSYM) {
		if index == wanted && index > 0 {
			return readable(s.name()) + "@plt"
		}
	}
	return ""
}

var (
	// Compilers split and specialise functions, and the parts are still the same function.
	partSuffix = regexp.MustCompile(`(\.(cold|part|isra|constprop|lto_priv|llvm|localalias|__uniq)(\.\d+)?)+$`)
	// A procedure in a module, as gfortran, Intel Fortran and flang spell it.
	moduleProcedure = regexp.MustCompile(`^(?:__(\w+)_MOD_(\w+)|([a-z]\w*)_mp_(\w+)_|_QM([a-z0-9_]+)P([a-z0-9_]+))$`)
)

const fortranMain = "MAIN__"

// readable turns a linker's name into the one in the source, with no parameters of any kind.
func readable(name string) string {
	const maxLengthLog2 = 12 // a short mangled name can expand exponentially
	name, _, _ = strings.Cut(name, "@")
	name = partSuffix.ReplaceAllString(name, "")
	if name == fortranMain {
		return "MAIN"
	}
	name = moduleProcedure.ReplaceAllString(name, "$1$3$5::$2$4$6")
	return demangle.Filter(name, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams, demangle.MaxLength(maxLengthLog2))
}
