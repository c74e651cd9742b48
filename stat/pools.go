package stat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// poolLibraries start threads that work only on what another thread has handed them, and waits for.
// The shim counts their threads by the same names, in rempi/shim/preload/threads.c.
var poolLibraries = strings.Fields(`libgomp. libomp. libiomp5. libopenblas libscipy_openblas`)

// What a pool calls to wait for work. None of these ends by itself, but for a yield within a loop.
var waitsForWork = regexp.MustCompile(`cond_wait|sem_wait|sched_yield|^syscall(@plt)?$`)

// InPoolLibrary reports whether the frame is code of OpenMP's runtime or of OpenBLAS.
func (f Frame) InPoolLibrary() bool { return isOneOf(poolLibraries, filepath.Base(f.Module)) }

// isThreadStart knows the frames above a thread's function, which have no names in a stripped C library.
func (f Frame) isThreadStart() bool {
	return f.Kind == Shim || isOneOf([]string{"libc.", "libpthread.", "libasan.", "libtsan."}, filepath.Base(f.Module))
}

// afterStart returns the frames from the thread's own function on.
func (s Stack) afterStart() []Frame {
	first := slices.IndexFunc(s.Frames, func(f Frame) bool { return !f.isThreadStart() })
	if first <= 0 || s.Main {
		return nil // the stack is not known as far as its start
	}
	return s.Frames[first:]
}

// Pool returns the path of the library whose worker this thread is, or nothing.
func (s Stack) Pool() string {
	if frames := s.afterStart(); len(frames) > 0 && frames[0].InPoolLibrary() {
		return frames[0].Module
	}
	return ""
}

// AwaitsWork reports whether the thread is a pool's worker that runs no code but the pool's, and either
// sleeps until it gets work or spins in OpenMP's runtime.
func (s Stack) AwaitsWork() bool {
	pool, frames := s.Pool(), s.afterStart()
	if pool == "" {
		return false
	}
	outside := slices.IndexFunc(frames, func(f Frame) bool { return f.Module != pool })
	if outside < 0 {
		return frames[0].Kind == System // OpenBLAS computes in its own code
	}
	isSystemCall := func(f Frame) bool { return f.isThreadStart() && !f.isCrashHandler() }
	callees := frames[outside:]
	waits := slices.ContainsFunc(callees, func(f Frame) bool { return waitsForWork.MatchString(f.Function) })
	return waits && !slices.ContainsFunc(callees, func(f Frame) bool { return !isSystemCall(f) })
}

// IsWhole reports whether the stack has every frame since the thread began. That of a coroutine has not.
func (s Stack) IsWhole() bool {
	const startFrames = 4
	isGap := func(f Frame) bool { return f.Function == gapFunction }
	isContext := func(f Frame) bool { return strings.Contains(f.Function, "context") }
	top := s.Frames[:min(len(s.Frames), startFrames)]
	switch {
	case len(top) < 2 || slices.ContainsFunc(s.Frames, isGap):
		return false
	case s.Main:
		return slices.ContainsFunc(top, func(f Frame) bool { return strings.HasPrefix(f.Function, "__libc_start_") })
	}
	return top[0].isThreadStart() && top[1].isThreadStart() && !isContext(top[0])
}

// Idle reports whether one of the sample's threads only waits for work, so that it tells nothing about the rank.
func (s *Sample) Idle(thread Stack) bool {
	if thread.AwaitsWork() {
		return true
	}
	matters := func(f Frame) bool { return f.Own() || f.Kind == MPI }
	if thread.Main || thread.State != "sleeping" || slices.ContainsFunc(thread.Frames, matters) {
		return false
	}
	// Without any code of the user's, a library's thread may be all there is to see.
	return slices.ContainsFunc(s.Threads[0].Frames, Frame.Own)
}
