package stat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/mpi"
	"unhang/internal/statement"
)

// Libraries by the start of their file names. A name that ends in a dot is whole:
// "libc." is libc.so.6 and libc-2.28.so, but not libcurl.so.
var (
	systemLibraries = strings.Fields(`ld. ld64. [vdso] libc. libm. libmvec. libdl. librt. libpthread. libutil.
		libresolv. libnss_ libgcc_s. libstdc++. libc++. libc++abi. libatomic. libunwind. libgfortran. libquadmath.
		libgomp. libomp. libiomp5. libifcore libifport. libintlc. libflang libasan. libtsan. libubsan. libffi.
		libcuda. libhsa.`)

	interpreterName = regexp.MustCompile(`^(lib)?python[0-9.]*[dmt]*(-dbg)?(\.so.*)?$`)
	// Headers whose code the compiler puts into the program.
	systemHeader = regexp.MustCompile(`/include/c\+\+/|/lib/gcc/.*/include/|^/usr/include/([^/]+/)?bits/`)
	// These find the libraries where they are linked statically, and the C++ bindings.
	mpiFunction    = regexp.MustCompile(`^(P?MPI(X?_[A-Z][a-z]|::)|MPI(R|DI?)_|ompi_)`)
	mpiBinding     = regexp.MustCompile(`(?i)^[po]?mpi\w?(_|::)`)
	systemFunction = regexp.MustCompile(`^(_start$|__libc_|_gfortran_|GOMP_|start_thread$|_*clone3?$)|@plt$`)
)

func isInterpreter(module string) bool {
	return interpreterName.MatchString(filepath.Base(module)) || strings.Contains(module, "/lib-dynload/")
}

func isOneOf(libraries []string, base string) bool {
	return slices.ContainsFunc(libraries, func(library string) bool {
		stem, whole := strings.CutSuffix(library, ".")
		return strings.HasPrefix(base, library) || whole && strings.HasPrefix(base, stem+"-")
	})
}

func moduleKind(module string) Kind {
	base := filepath.Base(module)
	isLibrary := strings.Contains(base, ".so") || strings.HasPrefix(base, "[")
	switch {
	case strings.HasPrefix(base, "libunhang"):
		return Shim
	case mpi.IsLibrary(module), isLibrary && strings.Contains(module, "/mpi4py/"):
		return MPI
	case isLibrary && isOneOf(systemLibraries, base), isInterpreter(module):
		return System
	}
	return Program
}

// frameKind tells apart the code within one of the program's own modules.
func frameKind(f Frame) Kind {
	// The main of a Fortran program is the compiler's, and only calls the main program.
	generatedMain := f.Function == "main" && statement.IsFortran(f.File)
	switch {
	case generatedMain, systemFunction.MatchString(f.Function), systemHeader.MatchString(f.File):
		return System
	case mpiFunction.MatchString(f.Function):
		return MPI
	}
	return Program
}

// refineKinds corrects the kinds that only a frame's neighbours can tell.
func refineKinds(frames []Frame) {
	if len(frames) > 1 && strings.HasPrefix(frames[1].Function, "__libc_start_main") {
		frames[0].Kind = System // _start, which has no name in a stripped program
	}
	// Code that MPI calls is a callback if its module called MPI; otherwise it is a
	// library that MPI uses, or a statically linked MPI itself.
	programModules := map[string]bool{"": true} // Python frames have no module
	var mpiModule string
	for i := range frames {
		switch frame := &frames[i]; {
		case frame.isSignal():
			mpiModule = ""
		case frame.Kind == MPI:
			mpiModule = frame.Module
		case !frame.isProgram():
		case mpiModule != "" && (!programModules[frame.Module] || frame.Module == mpiModule):
			frame.Kind = MPI
		default:
			programModules[frame.Module] = true
			mpiModule = ""
		}
	}
}

// CallsHandler reports whether the frames after this one are those of a signal handler.
func (f Frame) CallsHandler() bool { return f.isSignal() }
