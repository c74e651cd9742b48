package stat

import (
	"path/filepath"
	"slices"
	"strings"
)

// Own reports whether the frame runs the user's own code.
func (f Frame) Own() bool { return f.isProgram() && !f.InLibrary }

// Innermost returns the place of the innermost frame of the user's own code, or -1 if there is no program frame at all.
// Where none is the user's, the innermost that has a name stands in.
func Innermost(frames []Frame) int {
	isNamed := func(f Frame) bool { return f.isProgram() && f.Function != "" }
	for _, fits := range []func(Frame) bool{Frame.Own, isNamed, Frame.isProgram} {
		for i, frame := range slices.Backward(frames) {
			if fits(frame) {
				return i
			}
		}
	}
	return -1
}

// LibraryCall names the library function that frames[caller] calls. It is empty if that calls MPI or the system itself.
func LibraryCall(frames []Frame, caller int) string {
	if caller < 0 || !frames[caller].Own() {
		return ""
	}
	var library string
	for _, frame := range frames[caller+1:] {
		switch {
		case frame.Kind == MPI || frame.Kind == Shim || frame.isSignal():
			return library
		case !frame.isProgram():
		case frame.Function != "":
			return functionOfPackage(frame)
		case library == "" && frame.Module != "":
			library = libraryName(frame.Module)
		}
	}
	return library
}

// functionOfPackage adds the package to a Python name that says nothing alone, such as "__exit__" or "<module>".
func functionOfPackage(f Frame) string {
	isSpecial := strings.HasPrefix(f.Function, "__") || strings.HasPrefix(f.Function, "<")
	if f.Module != "" || !isSpecial {
		return f.Function
	}
	_, below, isInstalled := strings.Cut(f.File, "-packages/")
	if !isInstalled {
		below = filepath.Base(f.File)
	}
	name, _, _ := strings.Cut(below, "/")
	return strings.TrimSuffix(name, ".py") + "." + f.Function
}

// standing says how much suggests that a frame is the user's.
type standing uint8

const (
	packaged       standing = iota // in a system or package directory
	inSharedObject                 // without lines
	inExecutable                   // without lines
	withLines                      // whose file cannot be read
	withSource
)

// ownerSearch goes down a stack. A frame is the user's unless one of its callers looks more so. Thus a library without
// source is a library below a main that has source, whereas a program that was built without -g is still the user's.
type ownerSearch struct {
	disk  *disk
	bar   standing
	homes []string // the sources and binaries of the user's frames so far
}

// MarkLibraries sets InLibrary in the frames of one call path, which are outermost first.
func (s *Sampler) MarkLibraries(frames []Frame) {
	search := ownerSearch{disk: &s.disk}
	search.mark(frames)
	s.Ownership.Apply(frames)
}

// markThreads holds all threads to the standard of the first one's main function, since a library may start threads.
func (s *Sampler) markThreads(stacks []Stack) {
	first := ownerSearch{disk: &s.disk}
	if main := slices.IndexFunc(stacks[0].Frames, Frame.isProgram); main >= 0 {
		first.mark(stacks[0].Frames[:main+1])
	}
	for _, stack := range stacks {
		search := first
		search.homes = slices.Clone(first.homes)
		search.mark(stack.Frames)
		s.Ownership.Apply(stack.Frames)
	}
}

func (o *ownerSearch) mark(frames []Frame) {
	outermost := true
	for i, frame := range frames {
		if !frame.isProgram() {
			continue
		}
		if outermost && len(o.homes) == 0 && o.isUsersMain(frame) {
			o.addHomes(frame)
		}
		outermost = false
		found := o.standingOf(frame)
		frames[i].InLibrary = found == packaged || found < o.bar
		if !frames[i].InLibrary {
			o.bar = found
			o.addHomes(frame)
		}
	}
}

// isUsersMain is true wherever the source lies: a container often has the user's project in /opt.
func (o *ownerSearch) isUsersMain(f Frame) bool {
	isInstalledScript := f.Module == "" && filepath.Base(filepath.Dir(f.File)) == "bin"
	return !isSharedObject(f.Module) && !isInstalledScript && f.Line > 0 && o.disk.packageOf(f.File) != ofSystem && o.disk.hasFile(f.File)
}

func (o *ownerSearch) addHomes(f Frame) {
	for _, path := range []string{f.File, f.Module} {
		if path != "" && !slices.Contains(o.homes, path) {
			o.homes = append(o.homes, path)
		}
	}
}

func (o *ownerSearch) standingOf(f Frame) standing {
	isShared := isSharedObject(f.Module)
	switch {
	case isShared && (o.isPackaged(f.Module) || isWellKnown(f.Module)):
		return packaged
	case f.Line > 0 && (o.isPackaged(f.File) || o.isForeignHeader(f.File)):
		return packaged
	case f.Line > 0 && o.disk.hasFile(f.File):
		return withSource
	case o.isPackaged(f.Module):
		return packaged
	case f.Line > 0:
		return withLines
	case isShared || !filepath.IsAbs(f.Module): // or generated code
		return inSharedObject
	}
	return inExecutable
}

func (o *ownerSearch) isPackaged(path string) bool {
	root := o.disk.packageOf(path)
	return root == ofSystem || root != "" && !o.isHome(root)
}

// isForeignHeader tells PREFIX/include of a library from PROJECT/include, whose PROJECT also holds a caller.
func (o *ownerSearch) isForeignHeader(file string) bool {
	end := strings.LastIndex(file, "/include/")
	return end >= 0 && o.bar >= withLines && !o.isHome(file[:end+1])
}

func (o *ownerSearch) isHome(directory string) bool {
	return slices.ContainsFunc(o.homes, func(path string) bool { return strings.HasPrefix(path, directory) })
}

func isSharedObject(module string) bool {
	base := filepath.Base(module)
	return strings.HasSuffix(base, ".so") || strings.Contains(base, ".so.")
}
