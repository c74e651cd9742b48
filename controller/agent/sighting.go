package agent

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/mpi"
	"unhang/internal/process"
	"unhang/session"
	"unhang/stat"
)

var callFinalize = mpi.Named("Finalize")

// sighting is one look at a thread that is in a call by its record.
type sighting struct {
	call        mpi.Call
	frames      []stat.Frame
	callers     map[string]bool // the modules from which the rank has called MPI
	now, before process.Thread
}

// wrapperOf returns the place of the innermost frame in which the shim makes a call, or -1.
func wrapperOf(call mpi.Call, frames []stat.Frame) int {
	for i, frame := range slices.Backward(frames) {
		function, _, _ := strings.Cut(frame.Function, ".") // the compiler names the parts of a function so
		if frame.Kind == stat.Shim && strings.TrimSuffix(function, "_c") == "unhang_"+call.String() {
			return i
		}
	}
	return -1
}

// doubt says why the thread is not waiting for other ranks in MPI itself.
func (s sighting) doubt() session.Doubt {
	inside := s.frames[wrapperOf(s.call, s.frames)+1:]
	switch {
	case s.now.Suspended:
		return session.NotRunning
	case slices.ContainsFunc(s.frames, stat.Frame.CallsHandler):
		return session.InHandler
	case slices.ContainsFunc(inside, s.isProgramCode):
		return session.InCallback
	case s.now.State == 'D':
		return session.InSystemCall
	case s.call != callFinalize && slices.ContainsFunc(inside, asksLauncher):
		return session.InSystemCall
	case s.now.State == 'S' && !s.hasRun() && !slices.ContainsFunc(inside, wakesOnMessage):
		return session.InSystemCall
	}
	return ""
}

// isProgramCode also knows a callback in a library of the program's, which a stack alone takes for one of MPI's.
func (s sighting) isProgramCode(frame stat.Frame) bool {
	return frame.Kind == stat.Program || frame.Kind == stat.MPI && s.callers[frame.Module] && !mpi.IsLibrary(frame.Module)
}

// A first message to a rank may wait until the launcher has told its address.
func asksLauncher(frame stat.Frame) bool {
	return strings.HasPrefix(frame.Function, "PMI") || strings.HasPrefix(filepath.Base(frame.Module), "libpmi")
}

// The system's functions in which a library sleeps until another process acts.
var waitsForEvent = regexp.MustCompile(`poll|select|futex|cond_|sem_|recv|^(__)?(GI_)?(__libc_)?read$|^syscall$`)

func wakesOnMessage(frame stat.Frame) bool {
	return frame.Kind == stat.System && waitsForEvent.MatchString(frame.Function)
}

// hasRun is false for a thread that load has kept from the processors. One that yields uses little time, but often.
func (s sighting) hasRun() bool {
	const manySwitches = 16
	return s.now.Ticks > s.before.Ticks+1 || s.now.Switches >= s.before.Switches+manySwitches
}

// hadTurn is also true for a thread that sleeps, since nothing has woken it.
func (s sighting) hadTurn() bool { return s.hasRun() || s.now.State == 'S' }
