package stat

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"unhang/stat/internal/symbols"
	"unhang/stat/internal/values"
)

const debugRoot = "/usr/lib/debug"

// StagedPrefix starts the name of a directory of copies. In it lie a number, and then the original's whole path.
const StagedPrefix = "unhang-staged-"

var stagedCopy = regexp.MustCompile(`^.*?/` + StagedPrefix + `\d+/\d+/`)

func originalPath(path string) string {
	if !strings.Contains(path, StagedPrefix) {
		return path // the pattern is slow, and each rank has hundreds of mappings
	}
	return stagedCopy.ReplaceAllString(path, "/")
}

// module is a binary, shared by all the processes that map it.
type module struct {
	path        string
	kind        Kind
	interpreter bool
	file        *symbols.File // nil if it cannot be read
	variables   *values.Index // nil if file is
	inode       uint64
	built       time.Time // zero for a copy from memory
	resolved    sync.Map  // codeAddress to []Frame
	code        moduleCode
}

type codeAddress struct {
	address uint64
	exact   bool
}

// moduleKey tells a binary from one that has replaced it.
type moduleKey struct {
	path          string
	device, inode uint64
	size          int64
	modified      unix.Timespec
}

func newModule(path string, data []byte) *module {
	file, _ := symbols.Parse(data, path, debugRoot) // without it, frames are module+offset
	return &module{path: path, kind: moduleKind(path), interpreter: isInterpreter(path), file: file, variables: values.NewIndex(file)}
}

// moduleFromFile returns the binary called path, read from source; nil if that cannot be opened.
func (s *Sampler) moduleFromFile(path, source string) *module {
	// The descriptor keeps what is read and its key together, if a linker replaces the file meanwhile.
	descriptor, err := unix.Open(source, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(descriptor)
	var status unix.Stat_t
	if unix.Fstat(descriptor, &status) != nil {
		return nil
	}
	return s.cachedModule(moduleKey{path, status.Dev, status.Ino, status.Size, status.Mtim}, func() *module {
		data, err := symbols.Map(fmt.Sprint("/proc/self/fd/", descriptor))
		if err != nil {
			return nil
		}
		m := newModule(path, data)
		m.inode = status.Ino
		m.built = time.Unix(status.Mtim.Unix())
		return m
	})
}

func (s *Sampler) cachedModule(key moduleKey, load func() *module) *module {
	once, _ := s.modules.LoadOrStore(key, sync.OnceValue(load))
	return once.(func() *module)()
}

// frames returns the frames at an ELF address, outermost first. They must not be changed.
func (m *module) frames(address uint64, exact bool) []Frame {
	key := codeAddress{address, exact}
	if cached, ok := m.resolved.Load(key); ok {
		return cached.([]Frame)
	}
	instruction := address
	if !exact {
		instruction-- // a return address may already belong to the next line or function
	}
	locations := []symbols.Location{{}}
	if m.file != nil {
		locations = m.file.Locate(instruction)
	}
	frames := make([]Frame, len(locations))
	for i, at := range locations {
		frames[i] = Frame{Function: at.Function, File: at.File, Line: at.Line, FunctionLine: at.FunctionLine, Module: m.path, Offset: address, Inlined: i > 0, Kind: m.kind}
		if m.kind == Program {
			frames[i].Kind = frameKind(frames[i])
		}
	}
	m.resolved.Store(key, frames)
	return frames
}
