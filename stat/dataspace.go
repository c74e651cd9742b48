package stat

import (
	"cmp"
	"slices"
	"strings"

	"unhang/stat/internal/proc"
	"unhang/stat/internal/values"
)

// dataSpace is an address space as the reader of variables sees it, which follows any pointer that it finds.
type dataSpace struct {
	space  *addressSpace
	reread bool
}

// Read implements values.Process.
func (d *dataSpace) Read(buffer []byte, address uint64) error {
	for next := address; next-address < uint64(len(buffer)); {
		mapping := d.mappingAt(next)
		switch {
		case mapping == nil:
			return values.ErrUnreadable
		case !d.isPlainMemory(mapping):
			return values.ErrLeftAlone
		}
		next = mapping.End
	}
	if !d.space.Read(buffer, address) {
		return values.ErrUnreadable
	}
	return nil
}

// mappingAt reads the maps anew only if they are out of date. That is slow, and stray pointers are common.
func (d *dataSpace) mappingAt(address uint64) *proc.Mapping {
	mapping := d.space.maps.Find(address)
	isUsable := mapping != nil && mapping.Readable
	if isUsable || d.reread || mapping == nil && !d.space.Read(make([]byte, 1), address) {
		return mapping
	}
	d.reread = true
	d.space.rereadMaps()
	return d.space.maps.Find(address)
}

var sharedMemory = []string{"/dev/shm/", "/dev/zero", "/dev/hugepages/", "/anon_hugepage", "/SYSV", "/memfd:"}

// isPlainMemory is false for a device, which may act on a read, and for a data file, whose file system may be
// what hangs. Nor is a reserved range read: a GPU's memory lies in one, and the kernel would show zeros.
func (d *dataSpace) isPlainMemory(mapping *proc.Mapping) bool {
	isShared := slices.ContainsFunc(sharedMemory, func(prefix string) bool { return strings.HasPrefix(mapping.Path, prefix) })
	return mapping.Readable && (mapping.Inode == 0 || isShared || d.codeOf(mapping) != nil)
}

// codeOf returns the executable mapping of the binary that a mapping belongs to, or nil.
func (d *dataSpace) codeOf(mapping *proc.Mapping) *proc.Mapping {
	const mostSegments = 8
	maps := d.space.maps
	at, _ := slices.BinarySearchFunc(maps, mapping.Start, func(m proc.Mapping, start uint64) int { return cmp.Compare(m.Start, start) })
	for i := max(at-mostSegments, 0); i < min(at+mostSegments, len(maps)); i++ {
		if maps[i].Executable && maps[i].Inode == mapping.Inode && maps[i].Path == mapping.Path {
			return &maps[i]
		}
	}
	return nil
}

// BinaryAt implements values.Process.
func (d *dataSpace) BinaryAt(address uint64) (values.Binary, bool) {
	mapping := d.space.maps.Find(address)
	if mapping != nil && mapping.Path == "" {
		mapping = d.space.maps.Find(mapping.Start - 1) // a binary's zeroed data follows its file
	}
	if mapping == nil || mapping.Inode == 0 {
		return values.Binary{}, false
	}
	if !mapping.Executable {
		mapping = d.codeOf(mapping)
	}
	if mapping == nil {
		return values.Binary{}, false
	}
	return d.space.binaryAt(mapping.Start)
}

// OwnBinaries implements values.Process.
func (d *dataSpace) OwnBinaries() []values.Binary { return d.space.ownBinaries() }

func (a *addressSpace) binaryAt(pc uint64) (values.Binary, bool) {
	loaded, _ := a.moduleAt(pc)
	if loaded.module == nil || loaded.variables == nil {
		return values.Binary{}, false
	}
	return values.Binary{Index: loaded.variables, Bias: loaded.bias}, true
}

func (a *addressSpace) findOwnBinaries() (own []values.Binary) {
	for _, mapping := range a.maps {
		if !mapping.Executable || mapping.Inode == 0 {
			continue
		}
		path := originalPath(mapping.Path)
		if isSharedObject(path) && a.sampler.disk.packageOf(path) == ofSystem || moduleKind(path) != Program {
			continue
		}
		if binary, ok := a.binaryAt(mapping.Start); ok {
			own = append(own, binary)
		}
	}
	return own
}
