package stat

import (
	"regexp"
	"slices"
	"strings"
)

// step is a frame as a tree shows it.
type step struct {
	Frame
	call    bool // the program's call into MPI
	problem bool // not a frame: Function says why the rank was not sampled
}

// unnamedCall stands for an MPI call whose entry point has left the stack by a tail call.
const unnamedCall = "MPI library"

var mpiEntryPoint = regexp.MustCompile(
	`(?i)^(?:(?:unhang_)?p?(mpix?)r?_(\w+?)(?:_f08(?:ts)?(?:_large)?|_f|_fts)?_*|o(mpi)_(\w+)_f)$`)

// callName gives the C name of the MPI call that a frame is an entry point of, in any binding.
func callName(f Frame) (string, bool) {
	if f.Kind != MPI && f.Kind != Shim {
		return "", false
	}
	if f.Function == "ompi_mpi_finalize" {
		return "MPI_Finalize", true // which jumps there, and so is not on the stack
	}
	match := mpiEntryPoint.FindStringSubmatch(f.Function)
	// MPIR_ is MPICH's prefix for its internals; pmpir_ is that of its mpi_f08 binding.
	if match == nil || strings.HasPrefix(f.Function, "MPIR_") {
		return "", false
	}
	prefix, call := match[1]+match[3], match[2]+match[4]
	return strings.ToUpper(prefix+"_"+call[:1]) + strings.ToLower(call[1:]), true
}

// present turns a stack into the steps that a tree shows for it.
func present(frames []Frame, byFunction bool) []step {
	frames = withoutStartUp(withoutCrashHandler(frames))
	var steps []step
	for len(frames) > 0 {
		run := frames[:1]
		if _, isCall := callName(frames[0]); isCall || frames[0].Kind == MPI {
			run = frames
			if end := slices.IndexFunc(frames, func(f Frame) bool { return f.isProgram() || f.isSignal() }); end > 0 {
				run = frames[:end]
			}
		}
		frames = frames[len(run):]

		call, internals := splitCall(run)
		if call == "" && run[0].Kind == MPI && len(steps) > 0 && steps[len(steps)-1].isProgram() {
			call = unnamedCall
		}
		if call != "" {
			steps = append(steps, step{Frame: Frame{Function: call, Kind: MPI}, call: true})
		}
		for _, frame := range internals {
			if frame.Kind != Shim {
				steps = append(steps, step{Frame: generalize(frame, byFunction)})
			}
		}
	}
	return steps
}

// splitCall names the call that a run of MPI's frames serves, and returns the frames
// below its entry points. The shim knows the call best.
func splitCall(run []Frame) (call string, internals []Frame) {
	entry := -1
	for i, frame := range run {
		name, isCall := callName(frame)
		inShim := entry >= 0 && run[entry].Kind == Shim
		if isCall && (entry < 0 || frame.Kind == Shim && !inShim) {
			entry, call = i, name
		}
	}
	internals = run[entry+1:]
	for i, frame := range slices.Backward(internals) {
		if name, isCall := callName(frame); isCall && name == call {
			return call, internals[i+1:]
		}
	}
	return call, internals
}

func withoutCrashHandler(frames []Frame) []Frame {
	handler := slices.IndexFunc(frames, Frame.isCrashHandler)
	if handler < 0 {
		return frames
	}
	if handler > 0 && frames[handler-1].isSignal() {
		handler--
	}
	return frames[:handler]
}

func withoutStartUp(frames []Frame) []Frame {
	first := slices.IndexFunc(frames, func(f Frame) bool {
		_, isCall := callName(f)
		return f.isProgram() || f.Kind == MPI || isCall
	})
	if first < 0 {
		first = slices.IndexFunc(frames, func(f Frame) bool { return !systemFunction.MatchString(f.Function) && !startsScript(f) })
	}
	return frames[max(first, 0):]
}

func startsScript(f Frame) bool {
	return f.File == "<frozen runpy>" || strings.HasSuffix(f.File, "/runpy.py") || strings.HasSuffix(f.File, "/threading.py")
}

// generalize clears what must not keep two frames apart.
func generalize(f Frame, byFunction bool) Frame {
	if f.Function == "" {
		return f
	}
	// Without a line, only the address tells the program's call sites apart.
	if byFunction || f.Line > 0 || !f.isProgram() {
		f.Offset = 0
	}
	if byFunction {
		f.Line = 0
	}
	return f
}

// label is a step's text in exported files.
func (s step) label() string {
	if site := s.Site(); site != "" && site != s.Name() {
		return s.Name() + " " + site
	}
	return s.Name()
}
