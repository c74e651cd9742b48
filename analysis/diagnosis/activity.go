package diagnosis

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/process"
	"unhang/session"
	"unhang/stat"
)

// doing is what a stack shows a thread to be doing. Of a rank's threads, the one with the highest tells most.
type doing uint8

const (
	unseen doing = iota
	inMPI
	joining
	sleeping
	onLock
	onChild
	inIO
	computing
	stopped
)

// activity is what a rank or one of its threads does.
type activity struct {
	doing   doing
	frame   stat.Frame // the innermost of the user's
	library string     // the library function that it calls
	callee  string     // what the program calls from there, if anything
	stack   stat.Stack
	awaited session.Awaited // zero unless the system has named it
}

// What a blocked thread waits for, by the system functions that it is in. The first that fits counts.
var systemWaits = []struct {
	doing     doing
	functions *regexp.Regexp
}{
	{joining, regexp.MustCompile(`join|barrier|_wait_for_tstate_lock`)},
	{sleeping, regexp.MustCompile(`sleep|pause|sigsuspend|sig(timed)?wait`)},
	{onChild, regexp.MustCompile(`waitpid|wait4|waitid|pclose|do_system`)},
	{onLock, regexp.MustCompile(`mutex|lll_lock|rwlock|sem_|cond_|futex|flock|lockf|fcntl|critical|set_lock`)},
	{joining, regexp.MustCompile(`lib[gi]?omp`)},
	{inIO, regexp.MustCompile(`read|write|open|sync|poll|select|recv|send|accept|connect|stat`)},
}

var threadStart = regexp.MustCompile(`^(start_thread|_*clone3?)$`)

func activityOf(stack stat.Stack) activity {
	a := activity{stack: stack}
	innermost := -1
	for i, frame := range stack.Frames {
		if frame.Kind == stat.Program {
			innermost = i
		}
	}
	if own := stat.Innermost(stack.Frames); own >= 0 {
		a.frame, a.library = stack.Frames[own], stat.LibraryCall(stack.Frames, own)
	}
	callees := stack.Frames[innermost+1:]
	var names []string
	for _, frame := range callees {
		if frame.Kind == stat.MPI || frame.Kind == stat.Shim && strings.Contains(frame.Function, "MPI_") {
			a.doing = inMPI
		}
		if name := strings.TrimPrefix(frame.Function, "P"); a.callee == "" && strings.HasPrefix(name, "MPI_") {
			a.callee = name
		}
		if frame.Kind == stat.System && !threadStart.MatchString(frame.Function) {
			names = append(names, strings.ReplaceAll(frame.Function, "thread", ""), filepath.Base(frame.Module))
		}
	}
	switch {
	case stack.State == "stopped" || stack.State == "traced":
		a.doing = stopped
	case a.doing == inMPI:
	case stack.State == "disk wait":
		a.doing = inIO
	case len(stack.Frames) == 0, innermost < 0 && !stack.Main: // an idle thread of some pool
	case stack.State == "sleeping", isWakingUp(callees):
		a.doing = systemWait(strings.Join(names, " "))
	default:
		a.doing = computing
	}
	return a
}

// isWakingUp reports whether a thread that can run is still inside a sleep, as it mostly is when it naps in a loop on a busy host.
func isWakingUp(callees []stat.Frame) bool {
	return slices.ContainsFunc(callees, func(frame stat.Frame) bool {
		return frame.Kind == stat.System && strings.Contains(frame.Function, "sleep")
	})
}

func systemWait(functions string) doing {
	for _, known := range systemWaits {
		if known.functions.MatchString(functions) {
			return known.doing
		}
	}
	return sleeping
}

// activities returns those of the rank's threads in the last sample, the main thread's first.
func (r *rank) activities() (all []activity) {
	if len(r.samples) > 0 {
		last := &r.samples[len(r.samples)-1]
		for _, stack := range last.Threads {
			if a := activityOf(stack); stack.Main || a.frame != (stat.Frame{}) && !last.Idle(stack) {
				all = append(all, a.awaiting(r.process.Awaited))
			}
		}
	}
	return all
}

// awaiting adds what the system has named, if that fits the thread. It knows better than the names of functions do.
func (a activity) awaiting(awaited session.Awaited) activity {
	isBlocked := a.doing >= sleeping && a.doing <= inIO
	if awaited.Action == "" || !isBlocked || awaited.ByThread == a.stack.Main || awaited.ByThread && a.doing < onChild {
		return a
	}
	a.awaited = awaited
	return a
}

// activity is the main thread's, unless that only waits for other threads.
func (r *rank) activity() activity {
	all := r.activities()
	switch {
	case len(all) == 0:
		return activity{}
	case all[0].doing == joining:
		return slices.MaxFunc(all, func(a, b activity) int { return cmp.Compare(a.doing, b.doing) })
	}
	return all[0]
}

// busyThread returns the activity of a thread that is at work outside MPI and may call it later.
func (r *rank) busyThread() (activity, bool) {
	all := r.activities()
	i := slices.IndexFunc(all, func(a activity) bool { return a.doing >= inIO })
	if i < 0 || !r.mayCallFromOtherThreads() || len(r.Threads) >= r.process.Threads {
		return activity{}, false
	}
	return all[i], true
}

// stackShowsAbsence reports whether a rank that waits by its record is held up by something else: it is
// stopped, MPI has called back into the program, or only helper threads wait while the main one works.
func (r *rank) stackShowsAbsence() bool {
	all := r.activities()
	if len(all) == 0 {
		return false
	}
	main := all[0]
	mainWait := slices.IndexFunc(r.waits, func(w *wait) bool { return w.Thread == 0 })
	switch {
	case main.doing == stopped:
		return true
	case mainWait < 0:
		return main.doing > joining && main.doing != onLock
	}
	calledBack := slices.ContainsFunc(main.stack.Frames, func(frame stat.Frame) bool { return frame.Kind == stat.MPI })
	return !r.waits[mainWait].Polling && main.doing > inMPI && calledBack
}

// phrase is for a subject that is one rank, or several.
func (a activity) phrase(one bool) string {
	verbs := [...][2]string{
		unseen:    {"is outside MPI", "are outside MPI"},
		inMPI:     {"is in " + cmp.Or(a.callee, "MPI"), "are in " + cmp.Or(a.callee, "MPI")},
		joining:   {"waits for its own threads", "wait for their own threads"},
		sleeping:  {"is asleep", "are asleep"},
		onLock:    {"waits for a lock or a condition", "wait for a lock or a condition"},
		onChild:   {"waits for a child process", "wait for a child process"},
		inIO:      {"is blocked in I/O", "are blocked in I/O"},
		computing: {"is computing", "are computing"},
		stopped:   {"is stopped by a signal or a debugger", "are stopped by a signal or a debugger"},
	}[a.doing]
	place := within(a.frame)
	if a.library != "" {
		place = " in " + a.library + ", called at " + a.frame.Place()
	}
	if object := objectOf(a.awaited); object != "" {
		verbs = [2]string{"waits " + object, "wait " + object}
		if place != "" {
			place = "," + place
		}
	}
	if one {
		return verbs[0] + place
	}
	return verbs[1] + place
}

// objectOf is what follows "waits", or empty.
func objectOf(awaited session.Awaited) string {
	if awaited.Object == process.StandardInput {
		return "for " + awaited.Object
	}
	link, known := map[string]string{"read": "to read from ", "write": "to write to ", "open": "to open ", "lock": "for a lock on ", "child": "for "}[awaited.Action]
	if !known {
		return ""
	}
	return link + awaited.Object
}

// callChain lists the user's innermost frames, or is empty if there is at most one.
func callChain(stack stat.Stack) string {
	const mostFrames = 6
	var names []string
	var callee stat.Frame
	hasOwn := slices.ContainsFunc(stack.Frames, stat.Frame.Own)
	for _, frame := range slices.Backward(stack.Frames) {
		// A compiler may split a function and inline one part into the other.
		split := callee.Inlined && callee.Function == frame.Function
		if callee = frame; frame.Kind == stat.Program && frame.Own() == hasOwn && !split && len(names) < mostFrames {
			names = append(names, withSite(frame.Name(), frame))
		}
	}
	if len(names) < 2 {
		return ""
	}
	return strings.Join(names, ", called from ")
}
