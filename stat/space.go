package stat

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"unhang/stat/internal/proc"
	"unhang/stat/internal/python"
	"unhang/stat/internal/unwind"
	"unhang/stat/internal/values"
)

// addressSpace is the memory of one process, with the binaries in it.
type addressSpace struct {
	*proc.Memory
	sampler *Sampler
	thread  int // any that is alive
	started time.Time
	maps    proc.Maps
	loaded  map[*proc.Mapping]loadedModule
	// lateReading is nil unless a reading of variables was left behind. It is closed when that ends.
	lateReading chan struct{}

	// Found once they are needed, and again after the maps have been read anew.
	interpreter func() *python.Interpreter
	ownBinaries func() []values.Binary
}

type loadedModule struct {
	*module        // nil for generated code
	bias    uint64 // runtime address minus ELF address
}

func (s *Sampler) openSpace(thread int) (*addressSpace, error) {
	maps, err := proc.ReadMaps(thread)
	if err != nil {
		return nil, err
	}
	memory, err := proc.OpenMemory(thread)
	if err != nil {
		return nil, err
	}
	a := &addressSpace{Memory: memory, sampler: s, thread: thread, started: proc.Started(thread)}
	a.setMaps(maps)
	return a, nil
}

func (a *addressSpace) setMaps(maps proc.Maps) {
	a.maps = maps
	a.loaded = map[*proc.Mapping]loadedModule{}
	a.interpreter = sync.OnceValue(a.findPython)
	a.ownBinaries = sync.OnceValue(a.findOwnBinaries)
}

func (a *addressSpace) rereadMaps() {
	if maps, _ := proc.ReadMaps(a.thread); len(maps) > 0 {
		a.setMaps(maps)
	}
}

// Code implements unwind.Space.
func (a *addressSpace) Code(pc uint64) (table *unwind.Table, address uint64, executable bool) {
	loaded, executable := a.moduleAt(pc)
	if loaded.module == nil || loaded.file == nil {
		return nil, 0, executable
	}
	return loaded.file.Frames, pc - loaded.bias, true
}

func (a *addressSpace) moduleAt(pc uint64) (loaded loadedModule, executable bool) {
	mapping := a.maps.Find(pc)
	if mapping == nil || !mapping.Executable {
		return loadedModule{}, false
	}
	loaded, known := a.loaded[mapping]
	if !known {
		loaded = loadedModule{a.load(mapping), mapping.Start - mapping.Offset}
		if loaded.module != nil && loaded.file != nil {
			if address, ok := loaded.file.CodeAddress(mapping.Offset, mapping.End-mapping.Start); ok {
				loaded.bias = mapping.Start - address
			}
		}
		a.loaded[mapping] = loaded
	}
	return loaded, true
}

func (a *addressSpace) load(mapping *proc.Mapping) *module {
	if strings.HasPrefix(mapping.Path, "/") {
		if m := a.loadFile(mapping); m != nil {
			noteRun(m.path, Run{m.built, a.started})
			return m
		}
	} else if mapping.Path != "[vdso]" {
		return nil
	}
	return a.sampler.cachedModule(moduleKey{path: mapping.Path, inode: mapping.Inode}, func() *module {
		return newModule(originalPath(mapping.Path), a.copyImage(mapping))
	})
}

// mappedFile names a file as /proc/PID/maps does. No other gets its inode while a module holds it.
type mappedFile struct {
	device string
	inode  uint64
}

type heldModule struct {
	*module
	opened time.Time
}

// loadFile returns the file behind a mapping, and never one that has taken its name.
func (a *addressSpace) loadFile(mapping *proc.Mapping) *module {
	key := mappedFile{mapping.Device, mapping.Inode}
	entry, _ := a.sampler.held.Load(key)
	held, _ := entry.(heldModule)
	// Before this process began, the file may have been overwritten in place.
	if held.opened.After(a.started) {
		return held.module
	}
	for _, source := range mapping.Files(a.thread) {
		if m := a.sampler.moduleFromFile(originalPath(mapping.Path), source); m != nil && a.isMapped(m, mapping) {
			a.sampler.held.Store(key, heldModule{m, time.Now()})
			return m
		}
	}
	return held.module
}

// isMapped goes by the contents where a file system, such as an overlay, shows two inodes for one file.
func (a *addressSpace) isMapped(m *module, mapping *proc.Mapping) bool {
	if m.inode == mapping.Inode {
		return true
	}
	first := slices.IndexFunc(a.maps, func(other proc.Mapping) bool {
		return other.Inode == mapping.Inode && other.Path == mapping.Path && other.Offset == 0
	})
	if first < 0 || m.file == nil {
		return false
	}
	header := m.file.Header()
	inMemory := make([]byte, len(header))
	return a.Read(inMemory, a.maps[first].Start) && bytes.Equal(inMemory, header)
}

// copyImage rebuilds from memory as much as is mapped of a binary that has no file.
func (a *addressSpace) copyImage(of *proc.Mapping) []byte {
	const maxSize = 1 << 30
	var image []byte
	for _, m := range a.maps {
		end := m.Offset + m.End - m.Start
		if m.Path != of.Path || m.Inode != of.Inode || end > maxSize || end <= uint64(len(image)) {
			continue
		}
		// Segments can share a page of the file, and the later, writable one may have changed it.
		start := max(m.Offset, uint64(len(image)))
		part := make([]byte, end-start)
		if a.Read(part, m.Start+start-m.Offset) {
			image = append(append(image, make([]byte, start-uint64(len(image)))...), part...)
		}
	}
	return image
}

// frames gives the frames, outermost first, that a physical frame stands for.
func (a *addressSpace) frames(physical unwind.Frame) []Frame {
	loaded, executable := a.moduleAt(physical.PC)
	switch {
	case physical.Signal:
		return []Frame{{Function: signalFunction, Kind: System}}
	case !executable:
		return []Frame{{Offset: physical.PC, Kind: System}} // the fault is its caller's
	case loaded.module == nil:
		return []Frame{{Offset: physical.PC}}
	}
	return loaded.frames(physical.PC-loaded.bias, physical.Exact)
}
