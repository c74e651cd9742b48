// Package pylines follows a Python thread of a replay from line to line: to find the deciding branch, and for breakpoints and steps.
// The shim stops the thread at the interpreter's line events, and stack and variables are read from outside.
package pylines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"unhang/internal/process"
	"unhang/internal/pysource"
	"unhang/rempi"
	"unhang/stat"
)

// Rank is what it takes to follow one.
type Rank struct {
	Number  int
	Process process.Process
	Thread  int               // the kernel's id
	Events  *rempi.LineEvents // which this package closes
	Sampler *stat.Sampler
}

// clockSlack allows for the coarse clock by which a process's start is known.
const clockSlack = 2 * time.Second

// thread is the followed one.
type thread struct {
	rank          Rank
	events        *rempi.LineEvents
	script        *stat.Script
	files         []*file // by number, from 1
	pthread       uint64
	standsAtEvent bool // which next has returned
	// onFile is told of each of the user's files, before the first of its lines runs.
	onFile func(*file)
}

// file is one of the user's.
type file struct {
	number uint32
	path   string
	*pysource.File
	problem error // why its source is not known; File is nil then
}

func openThread(rank Rank) (*thread, error) {
	script, err := rank.Sampler.OpenScript(rank.Process.PID)
	if err != nil {
		rank.Events.Close()
		return nil, err
	}
	return &thread{rank: rank, events: rank.Events, script: script}, nil
}

func (t *thread) close() {
	t.events.Close()
	t.script.Close()
}

// trouble says why line events do not come, or no longer do.
func (t *thread) trouble() error {
	switch t.events.Trouble.Load() {
	case rempi.TroubleNoAPI:
		return errors.New("this Python gives no line events")
	case rempi.TroubleDisplaced:
		return errors.New("the program has called sys.settrace, which has displaced unhang's line events")
	}
	return nil
}

// event is a frame's move from one line to the next, or out of its function.
type event struct {
	rempi.PythonStop
	file *file
}

func (e event) has(flag uint32) bool { return e.Flags&flag != 0 }

// next waits until the thread stands at an event. It stays there until resume.
func (t *thread) next(ctx context.Context) (event, error) {
	for ctx.Err() == nil {
		if !t.events.Await(ctx) {
			if !t.rank.Process.Alive() {
				return event{}, stat.ErrEnded
			}
			if err := t.trouble(); err != nil && t.events.IsInstalled() {
				return event{}, err
			}
			continue
		}
		stop := t.events.Stop
		t.pthread = stop.Pthread
		switch {
		case stop.Kind == rempi.StopForFile:
			t.events.Resume(t.numberOf(t.events.FileName()))
		case stop.File >= 1 && int(stop.File) <= len(t.files):
			t.standsAtEvent = true
			return event{stop, t.files[stop.File-1]}, nil
		default:
			t.events.Resume(0)
		}
	}
	return event{}, ctx.Err()
}

func (t *thread) resume(answer uint32) {
	if t.standsAtEvent {
		t.standsAtEvent = false
		t.events.Resume(answer)
	}
}

func (t *thread) advance(ctx context.Context) (event, error) {
	if ctx.Err() == nil {
		t.resume(0)
	}
	return t.next(ctx)
}

// numberOf gives 0 for a file that is not the user's. The thread has a frame of it.
func (t *thread) numberOf(path string) uint32 {
	if known := t.fileNamed(path); known != nil {
		return known.number
	}
	if !slices.ContainsFunc(t.inspect().Frames(), func(f stat.Frame) bool { return f.File == path && f.Own() }) {
		return 0
	}
	f := &file{number: uint32(len(t.files) + 1), path: path}
	f.File, f.problem = t.read(path)
	t.files = append(t.files, f)
	t.onFile(f)
	return f.number
}

func (t *thread) read(path string) (*pysource.File, error) {
	if info, err := os.Stat(path); err == nil && info.ModTime().After(t.script.Started().Add(clockSlack)) {
		return nil, fmt.Errorf("%s has changed since the job started", filepath.Base(path))
	}
	return pysource.Read(path)
}

func (t *thread) fileNamed(path string) *file {
	if at := slices.IndexFunc(t.files, func(f *file) bool { return f.path == path }); at >= 0 {
		return t.files[at]
	}
	return nil
}

func (t *thread) inspect() *stat.Inspection { return t.script.Inspect(t.pthread) }

// statementAt is nil for line 0, and if the source is not known.
func (f *file) statementAt(line uint32) *pysource.Statement {
	if f == nil || f.File == nil {
		return nil
	}
	return f.At(int(line))
}
