// Package follow watches a process at those branches of the user's code that bear on where it goes next.
// It sets breakpoints only in the functions on its stack and on the paths to two destinations, so all other code runs at full speed.
package follow

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"

	"unhang/internal/branch"
	"unhang/stat"
	"unhang/stat/internal/symbols"
)

// Request says whom to follow.
type Request struct {
	PID int
	// Thread must be below the user's frames, as in a call of MPI, and stay there until Start has returned.
	Thread       int
	Destinations branch.Destinations
	// HoldAtExit keeps a process that exits from doing so until Finish.
	HoldAtExit bool
}

// Follower follows one thread in the background.
type Follower struct {
	cancel context.CancelFunc
	done   chan struct{}
	ended  atomic.Bool
	path   branch.Path
}

// Start returns once the breakpoints are set. The caller must Finish. If the process cannot be followed, the path says why.
func Start(sampler *stat.Sampler, request Request) *Follower {
	ctx, cancel := context.WithCancel(context.Background())
	f := &Follower{cancel: cancel, done: make(chan struct{})}
	ready := make(chan struct{})
	go func() {
		defer close(f.done)
		w, err := newWatch(sampler, request)
		if err != nil {
			f.path = pathWithout(err)
			f.ended.Store(true)
			close(ready)
			return
		}
		close(ready)
		defer w.tracee.Detach()
		isHeld := false
		f.path = pathWithout(errUnreadable)
		symbols.Guard(func() {
			isHeld = w.run(ctx)
			f.path = w.path
		})
		if f.ended.Store(true); isHeld {
			<-ctx.Done()
		}
	}()
	<-ready
	return f
}

// HasEnded is true once the path can grow no more.
func (f *Follower) HasEnded() bool { return f.ended.Load() }

// Finish lets the process go.
func (f *Follower) Finish() branch.Path {
	f.cancel()
	<-f.done
	return f.path
}

// errUnreadable stands for a panic, after which the breakpoints must still be removed.
var errUnreadable = errors.New("its machine code or source could not be read")

func pathWithout(err error) branch.Path {
	switch {
	case errors.Is(err, stat.ErrCannotTrace):
		return branch.Path{Reason: branch.Unsupported}
	case errors.Is(err, stat.ErrNoDebugInfo):
		return branch.Path{Reason: branch.NoDebugInfo, Problem: "build it with -g, and record it again"}
	}
	return branch.Path{Reason: branch.Untraceable, Problem: err.Error()}
}

func newWatch(sampler *stat.Sampler, request Request) (*watch, error) {
	tracee, err := sampler.Trace(request.PID)
	if err != nil {
		return nil, err
	}
	w := &watch{
		Request: request, tracee: tracee, binaries: tracee.Binaries(), probes: probes{tracee: tracee, at: map[uint64][]*probe{}},
		recorder: newRecorder(), meanings: map[string]meaning{}, arrivals: map[fork]*arrival{}, muted: map[fork]bool{}, watched: map[*routine]bool{},
	}
	w.program = newProgram(sampler, w.findBinary)
	err = errUnreadable
	if symbols.Guard(func() { err = w.prepare() }); err != nil {
		tracee.Detach()
		return nil, err
	}
	return w, nil
}

// findBinary allows for a replay in another directory.
func (w *watch) findBinary(module string) (stat.Binary, bool) {
	for _, name := range []func(string) string{filepath.Clean, filepath.Base} {
		if i := slices.IndexFunc(w.binaries, func(each stat.Loaded) bool { return name(each.Path()) == name(module) }); i >= 0 {
			return w.binaries[i].Binary, true
		}
	}
	return stat.Binary{}, false
}

func (w *watch) prepare() error {
	stop, err := w.tracee.Where(w.Thread)
	if err != nil {
		return err
	}
	routines, callers, err := w.watchReturns(w.tracee.Frames(stop))
	if err != nil {
		return err
	}
	for i, path := range w.Destinations {
		if w.destinations[i], err = w.program.destinationOf(path); err != nil {
			return err
		}
		routines = append(routines, w.destinations[i].routines()...)
		for _, a := range w.destinations[i].anchors {
			if a.isCall() && a.call.Target == 0 && !a.call.IsTail && a.routine.binary.CalleeName(a.call.Call) == "" {
				w.watchIndirectCall(a.routine, a.call)
			}
		}
	}
	w.watchRoutines(slices.Concat(routines, w.program.throwers(callers, routines)))
	w.watchDepartures()
	return w.probes.err
}

func (w *watch) watchRoutines(routines []*routine) {
	for _, r := range routines {
		if w.watched[r] {
			continue
		}
		w.watched[r] = true
		// The branches that lead to these are watched too: the other rank may never get further.
		forks := slices.Concat(w.program.forks(w.destinations[0], r), w.program.forks(w.destinations[1], r), r.departures())
		for _, node := range r.Controllers(forks) {
			if len(r.Next[node]) > 1 {
				w.watchFork(fork{r, node})
			}
		}
	}
}

// watchIndirectCall is for a call through a pointer, whose function may have left the destination's stack by a tail call.
func (w *watch) watchIndirectCall(r *routine, c call) {
	address := w.biasOf(r) + c.Address
	if slices.ContainsFunc(w.probes.at[address], func(p *probe) bool { return p.goesLast }) {
		return
	}
	w.probes.add(&probe{address: address, goesLast: true, hit: func(ctx context.Context, stop stat.Stop) (stat.Stop, error) {
		stop, err := w.tracee.Step(ctx, stop.Thread)
		if err != nil {
			return stop, err
		}
		if stack := w.tracee.Frames(stop); len(stack) > 0 && stack[0].Frames[0].Own() {
			entry := stack[0].Frames[0]
			if binary, found := w.findBinary(entry.Module); found {
				callee, _ := w.program.routineAt(binary, entry.Offset) // nil without debug information
				w.watchRoutines(w.program.withTailCalls([]stat.Frame{entry}, callee))
			}
		}
		return stop, nil
	}})
}

// watchReturns returns the user's routines on a stack, and the frames of the outermost.
func (w *watch) watchReturns(stack []stat.TracedFrame) (routines []*routine, outermost []stat.Frame, _ error) {
	for _, physical := range stack {
		own := branch.OwnFrames(physical.Frames)
		if len(own) == 0 {
			continue
		}
		binary, _ := w.findBinary(own[0].Module)
		r, err := w.program.routineAt(binary, own[0].Offset-1)
		if err != nil {
			return nil, nil, err
		}
		routines = append(routines, r)
		outermost = own
		w.watchReturn(r, own[0].Offset)
	}
	if len(routines) == 0 {
		return nil, nil, stat.ErrNoDebugInfo
	}
	return routines, outermost, nil
}
