package stat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"unhang/stat/internal/python"
	"unhang/stat/internal/unwind"
)

// Of a deep recursion, a stack keeps its two ends.
const framesAtEachEnd = 128

// origin says where in a capture a frame comes from.
type origin struct {
	native  int           // the physical frame; -1 for the gap in a deep stack
	inlined int           // how many inlined calls deep within it
	python  *python.Frame // nil for a native frame
}

// symbolize names the frames of a capture, outermost first.
func (a *addressSpace) symbolize(c capture) []Frame {
	frames, _ := a.symbolizeWithOrigins(c)
	return frames
}

func (a *addressSpace) symbolizeWithOrigins(c capture) (frames []Frame, origins []origin) {
	pythonFrames := a.placePython(c)
	shorten := func() {
		frames = elide(frames, Frame{Function: gapFunction, Kind: System})
		origins = elide(origins, origin{native: -1})
	}
	for i, physical := range slices.Backward(c.native) {
		if len(c.python) == 0 || !a.isInInterpreter(physical) {
			for inlined, frame := range a.frames(physical) {
				frames = append(frames, frame)
				origins = append(origins, origin{native: i, inlined: inlined})
			}
		}
		for _, f := range slices.Backward(pythonFrames[i]) {
			noteRun(f.File, Run{Started: a.started})
			frames = append(frames, ScriptFrame(f.Function, f.File, f.Line))
			origins = append(origins, origin{native: i, python: &f})
		}
		if len(frames) > 16*framesAtEachEnd {
			shorten()
		}
	}
	shorten()
	refineKinds(frames)
	return frames, origins
}

func elide[T any](frames []T, gap T) []T {
	if len(frames) <= 2*framesAtEachEnd+1 {
		return frames
	}
	return slices.Replace(frames, framesAtEachEnd, len(frames)-framesAtEachEnd, gap)
}

// placePython returns the Python frames, innermost first, that each native frame runs.
func (a *addressSpace) placePython(c capture) map[int][]python.Frame {
	placed := map[int][]python.Frame{}
	next, host := 0, len(c.native)-1
	for _, activation := range c.python {
		// One whose native frame is not found stays with its callee, which keeps the order.
		for i := next; i < len(c.native); i++ {
			if a.hosts(c.native[i:], activation) {
				host = i
				break
			}
		}
		next = host + 1
		placed[host] = append(placed[host], activation.Frames...)
	}
	return placed
}

// hosts reports whether the first of the native frames is the activation's.
func (a *addressSpace) hosts(native []unwind.Frame, activation python.Activation) bool {
	if activation.StackAddress == 0 {
		return a.frames(native[0])[0].Function == python.EvalFunction
	}
	return len(native) > 1 && !native[0].Signal && native[0].SP <= activation.StackAddress && activation.StackAddress < native[1].SP
}

func (a *addressSpace) findPython() *python.Interpreter {
	for _, mapping := range a.maps {
		if !mapping.Executable || !interpreterName.MatchString(filepath.Base(mapping.Path)) {
			continue
		}
		loaded, _ := a.moduleAt(mapping.Start)
		if loaded.module == nil || loaded.file == nil {
			continue
		}
		found := python.Find(a, func(name string) (uint64, bool) {
			address, ok := loaded.file.Exported(name)
			return address + loaded.bias, ok
		})
		if found != nil {
			return found
		}
	}
	return nil
}

// ScriptFrame is the frame of a line of Python.
func ScriptFrame(function, file string, line int) Frame {
	return Frame{Function: function, File: file, Line: line, Kind: pythonKind(file)}
}

var standardLibrary = regexp.MustCompile(`^<frozen |/lib(64)?/python3\.\d+t?/`)

// pythonKind counts the standard library as system code, like libc. So is the part of
// mpi4py that is written in Python, which runs the program under "python -m mpi4py". Its pool of workers is a library.
func pythonKind(file string) Kind {
	isStandard := standardLibrary.MatchString(file) && !strings.Contains(file, "-packages/")
	isBinding := strings.Contains(file, "-packages/mpi4py/") && !strings.Contains(file, "/mpi4py/futures/")
	if isStandard || isBinding {
		return System
	}
	return Program
}
