package stat

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/stat/internal/proc"
)

// Binary is a program or library as a process has loaded it, whatever has become of its file since.
// Two are equal if they are the same file. It is safe for concurrent use.
type Binary struct{ m *module }

// Path is where the binary was loaded from.
func (b Binary) Path() string { return b.m.path }

// Kind says whose code it is.
func (b Binary) Kind() Kind { return b.m.kind }

// Identity tells one build from another. It is empty if the binary cannot be read,
// and takes long for a large one without a build id.
func (b Binary) Identity() string {
	if b.m.file == nil {
		return ""
	}
	return b.m.file.Identity()
}

// Resolve returns the frames at a return address, outermost first; at least one.
// The address is an ELF address: the runtime address minus the load bias.
func (b Binary) Resolve(address uint64) []Frame { return slices.Clone(b.m.frames(address, false)) }

// ResolveCall is Resolve for a return address that was seen on entry to a wanted function. An optimiser
// turns a function's last call into a jump, so the address may be its caller's; the frames of that jump then follow.
func (b Binary) ResolveCall(address uint64, wanted func(function string) bool) []Frame {
	frames := b.Resolve(address)
	if b.m.file == nil {
		return frames
	}
	if jump, found := b.m.file.TailCall(address, wanted); found {
		frames = append(frames, b.m.frames(jump, true)...)
	}
	return frames
}

// Callee returns the function that was called at a return address, if the code tells that and it is none of MPI's.
// It is InLibrary if it lies in another binary.
func (b Binary) Callee(address uint64) (Frame, bool) {
	if b.m.file == nil {
		return Frame{}, false
	}
	at, start, found := b.m.file.Callee(address)
	name, isElsewhere := strings.CutSuffix(at.Function, "@plt")
	frame := Frame{Function: name, File: at.File, Line: at.Line, Module: b.m.path, Offset: start, InLibrary: isElsewhere}
	return frame, found && frameKind(frame) == Program && !mpiBinding.MatchString(name)
}

// Binaries are those of one process. They are opened early and held, because a library that
// the linker has replaced can no longer be opened without privileges. It is not safe for concurrent use.
type Binaries struct {
	sampler *Sampler
	pid     int
	started time.Time
	byPath  map[string]Binary
	updated time.Time
}

// Binaries has opened none yet.
func (s *Sampler) Binaries(pid int) *Binaries {
	return &Binaries{sampler: s, pid: pid, started: proc.Started(pid), byPath: map[string]Binary{}}
}

// Hold opens the program and the user's libraries that the process has loaded by now.
func (all *Binaries) Hold() { all.open("") }

func (all *Binaries) open(alsoWanted string) {
	all.updated = time.Now()
	space, err := all.sampler.openSpace(all.pid)
	if err != nil {
		return // Find then goes by the files
	}
	defer space.Close()
	for _, mapping := range space.maps {
		path := originalPath(mapping.Path)
		isCode := mapping.Executable && filepath.IsAbs(path)
		if isCode && (path == alsoWanted || moduleKind(path) == Program) {
			loaded, _ := space.moduleAt(mapping.Start)
			all.byPath[path] = Binary{loaded.module}
		}
	}
}

// Find returns the binary that the process knows by a path. If that cannot be read, its frames have only addresses.
func (all *Binaries) Find(path string) Binary {
	const mayHaveLoadedMore = time.Second
	path = strings.TrimSuffix(path, " (deleted)")
	if _, known := all.byPath[path]; !known || time.Since(all.updated) > mayHaveLoadedMore {
		all.open(path)
	}
	if _, known := all.byPath[path]; !known {
		all.byPath[path] = all.findUnmapped(path)
	}
	return all.byPath[path]
}

// findUnmapped is for a path that came through a link which leads elsewhere by now, or for a process that has gone.
func (all *Binaries) findUnmapped(path string) Binary {
	var namesakes []Binary
	for other, binary := range all.byPath {
		if libraryName(other) == libraryName(path) && !slices.Contains(namesakes, binary) {
			namesakes = append(namesakes, binary)
		}
	}
	if len(namesakes) == 1 {
		return namesakes[0]
	}
	if m := all.sampler.moduleFromFile(path, path); m != nil && m.built.Before(all.started) {
		noteRun(path, Run{m.built, all.started})
		return Binary{m}
	}
	return Binary{all.sampler.cachedModule(moduleKey{path: path}, func() *module { return newModule(path, nil) })}
}

// libraryName is "libsolver" for "/lib/libsolver.so.2".
func libraryName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".so")
	return name
}

// NoteScript lets RunsOf know that the process runs a script.
func (all *Binaries) NoteScript(file string) { noteRun(file, Run{Started: all.started}) }
