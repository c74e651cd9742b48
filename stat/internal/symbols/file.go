// Package symbols reads ELF binaries: where their segments lie, how to unwind them, and the
// function, file and line of an address. It parses a part only when that part is needed.
package symbols

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"unhang/stat/internal/cursor"
	"unhang/stat/internal/unwind"
)

// image is an ELF file in memory.
type image struct {
	*elf.File
	data []byte
	path string
}

// Guard runs read, and ends it quietly if a corrupt binary makes a parser panic, or if a
// mapped binary has been truncated.
func Guard(read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	read()
}

// Map maps a file into memory for the rest of this process's life, so that only the pages
// that are used are ever read.
func Map(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // it may be a FIFO
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
}

func parseImage(data []byte, path string) (*image, error) {
	var file *elf.File
	Guard(func() {
		var err error
		if file, err = elf.NewFile(bytes.NewReader(data)); err != nil {
			file, _ = elf.NewFile(withoutSections{bytes.NewReader(data)})
		}
	})
	if file == nil || file.Class != elf.ELFCLASS64 || file.Data != elf.ELFDATA2LSB {
		return nil, errors.New("not a 64-bit little-endian ELF file")
	}
	return &image{file, data, path}, nil
}

// withoutSections hides the section table, which a loaded image lacks and a damaged file
// can do without.
type withoutSections struct{ *bytes.Reader }

func (r withoutSections) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(buffer, offset)
	for i := range min(n, 64) {
		const shoff, flags, shnum, headerSize = 40, 48, 60, 64
		if at := offset + int64(i); shoff <= at && at < flags || shnum <= at && at < headerSize {
			buffer[i] = 0
		}
	}
	return n, err
}

func (m *image) slice(offset, size uint64) []byte { return cursor.At(m.data, offset).Bytes(size) }

func (m *image) contents(s *elf.Section) []byte {
	switch {
	case s == nil || s.Type == elf.SHT_NOBITS:
		return nil
	case s.Flags&elf.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, ".zdebug"):
		data, _ := s.Data()
		return data
	}
	return m.slice(s.Offset, s.FileSize)
}

// debugSection finds a DWARF section by its name without ".debug_".
func (m *image) debugSection(name string) *elf.Section {
	if s := m.Section(".debug_" + name); s != nil {
		return s
	}
	return m.Section(".zdebug_" + name)
}

// File is a binary. It is safe for concurrent use.
type File struct {
	*image
	// Frames is its call frame information.
	Frames *unwind.Table
	// Identity tells one build from another. It is empty if that cannot be done.
	Identity func() string

	debugImage func() *image // the file itself if it has DWARF or no separate debug file
	functions  func() []symbol
	dwarf      func() *dwarfIndex
	objects    objectIndex
}

// Parse reads the headers of a binary. Separate debug files are looked for beside path,
// and under debugRoot.
func Parse(data []byte, path, debugRoot string) (*File, error) {
	m, err := parseImage(data, path)
	if err != nil {
		return nil, err
	}
	f := &File{image: m, Identity: sync.OnceValue(m.identify)}
	f.debugImage = sync.OnceValue(func() *image { return m.findDebugImage(debugRoot) })
	f.functions = sync.OnceValue(func() []symbol { return indexFunctions(m, f.debugImage()) })
	f.dwarf = sync.OnceValue(func() *dwarfIndex { return newDWARFIndex(f.debugImage(), debugRoot) })
	f.objects.prepare(f)
	Guard(func() {
		frames, header := m.ehFrame()
		f.Frames = unwind.NewTable(frames, header, func() []byte {
			return f.debugImage().contents(f.debugImage().debugSection("frame"))
		})
	})
	return f, nil
}

func (m *image) ehFrame() (frames, header unwind.Section) {
	for _, p := range m.Progs {
		if p.Type == elf.PT_GNU_EH_FRAME {
			header = unwind.Section{Data: m.slice(p.Off, p.Filesz), Address: p.Vaddr}
		}
	}
	if s := m.Section(".eh_frame"); s != nil {
		return unwind.Section{Data: m.contents(s), Address: s.Addr}, header
	}
	// The header points to the entries, which linkers put in the same segment.
	for _, p := range m.Progs {
		if p.Type == elf.PT_LOAD && header.Data != nil && header.Address-p.Vaddr < p.Filesz {
			frames = unwind.Section{Data: m.slice(p.Off, p.Filesz), Address: p.Vaddr}
		}
	}
	return frames, header
}

// CodeAddress turns the file offset of an executable mapping into an ELF address.
func (f *File) CodeAddress(offset, size uint64) (uint64, bool) {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset < p.Off+p.Filesz && p.Off < offset+size {
			return p.Vaddr + offset - p.Off, true
		}
	}
	return 0, false
}

// Location is a place in the source. Any part may be unknown.
type Location struct {
	Function, File string
	Line           int
	FunctionLine   int // at which the function begins
}

// Locate returns the function that holds an address, and then those that are inlined into
// it there, outermost first. It is never empty.
func (f *File) Locate(address uint64) []Location {
	locations := []Location{{}}
	var fortran bool
	Guard(func() {
		if unit := f.dwarf().unitAt(address); unit != nil {
			locations, fortran = unit.locate(address), unit.fortran
		}
	})
	// A symbol has the name that callers use, and in C++ the scope too. Fortran's are decorated.
	if !fortran || locations[0].Function == "" {
		Guard(func() {
			if name := f.symbolAt(address); name != "" {
				locations[0].Function = name
			}
		})
	}
	return locations
}
