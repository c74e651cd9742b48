package pylines

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"unhang/internal/branch"
	"unhang/internal/pysource"
	"unhang/rempi"
	"unhang/stat"
)

// An edge stops the thread this many times. One that bears on a destination is worth more, unless time runs short.
const (
	stopsOnAnyEdge = 4
	stopsOnFork    = 300
	generousTime   = 3 * time.Second
	mostStops      = 100_000
)

// Parts reports whether two destinations differ first in Python, so that it is for this package to find the branch.
func Parts(destinations branch.Destinations) bool {
	one, other := branch.OwnFrames(destinations[0]), branch.OwnFrames(destinations[1])
	if len(one) < len(other) {
		one, other = other, one
	}
	return len(one) > 0 && one[min(branch.SharedFrames(one, other), len(one)-1)].IsScript()
}

// Follower takes down the path of a thread, from the MPI call at which it is held.
type Follower struct {
	thread *thread
	path   *path
	stop   context.CancelFunc
	done   chan struct{}
	ended  atomic.Bool

	began time.Time
	stops int
	edges map[edge]int // how often each has stopped the thread
}

type edge struct {
	place *place
	rempi.PythonStop
}

// Follow must be called before the hold is lifted.
func Follow(rank Rank, destinations branch.Destinations) *Follower {
	t, err := openThread(rank)
	if err != nil {
		return Failed(err)
	}
	f := &Follower{thread: t, path: newPath(t, destinations), done: make(chan struct{}), began: time.Now(), edges: map[edge]int{}}
	t.onFile = func(*file) { f.path.begin(t.inspect()) }
	t.events.Follows.Store(1)
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	go f.follow(ctx)
	return f
}

// Failed returns a Follower that has ended, and whose path says why.
func Failed(err error) *Follower {
	f := &Follower{path: &path{}}
	f.path.giveUp(branch.Untraceable, err)
	f.ended.Store(true)
	return f
}

func (f *Follower) follow(ctx context.Context) {
	defer close(f.done)
	defer f.ended.Store(true)
	defer f.thread.events.End() // exit handlers may still run, and nobody would answer for them
	for f.path.Reason == "" && !f.path.HasExited {
		e, err := f.thread.next(ctx)
		if ctx.Err() != nil || errors.Is(err, stat.ErrEnded) {
			return
		}
		if err != nil {
			f.path.giveUp(branch.Untraceable, err)
			return
		}
		f.thread.resume(f.take(e))
	}
}

// take returns 1 to mute the event's edge.
func (f *Follower) take(e event) (answer uint32) {
	if e.file.problem != nil {
		f.path.giveUp(branch.Untraceable, e.file.problem)
		return 1
	}
	if f.stops++; f.stops > mostStops {
		f.path.giveUp(branch.Budget, nil)
	}
	at := f.path.move(e, f.thread.inspect())
	limit := stopsOnAnyEdge
	if at != nil && at.isFork && time.Since(f.began) < generousTime {
		limit = stopsOnFork
	}
	key := edge{at, e.PythonStop}
	if f.edges[key]++; f.edges[key] < limit {
		return 0
	}
	if at != nil {
		f.path.Conditions[at.condition].Skipped = true
	}
	return 1
}

// HasEnded reports whether the script has, or the thread can be followed no further.
func (f *Follower) HasEnded() bool { return f.ended.Load() }

// Finish ends the line events. A thread that has reached its destination must still be held there.
func (f *Follower) Finish() branch.Path {
	if f.thread == nil {
		return f.path.Path
	}
	f.stop()
	<-f.done
	defer f.thread.close()
	if err := f.thread.trouble(); err != nil && f.thread.events.IsInstalled() {
		f.path.giveUp(branch.Untraceable, err)
	}
	if !f.path.HasExited && f.thread.pthread != 0 {
		f.path.arrive(f.thread.inspect())
	}
	return f.path.Path
}

// ownFrames returns the user's frames, and the place of each among all.
func ownFrames(in *stat.Inspection) (frames []stat.Frame, places []int) {
	for i, frame := range in.Frames() {
		if frame.Own() {
			frames = append(frames, frame)
			places = append(places, i)
		}
	}
	return slices.Clip(frames), places
}

func isHandler(s *pysource.Statement) bool { return s != nil && s.Keyword == "except" }
