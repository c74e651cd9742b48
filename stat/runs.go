package stat

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Run says how old the code of a process is, so that a source file can be told to be newer.
type Run struct {
	Built   time.Time // zero for a script
	Started time.Time
}

// runs is by the path of a binary or script. It is not a sampler's, because those who
// copy source lines have only frames.
var runs = struct {
	sync.Mutex
	byPath map[string][]Run
}{byPath: map[string][]Run{}}

// noteRun keeps the first run of each build. A script is read anew each time, so its latest is kept too.
func noteRun(path string, run Run) {
	runs.Lock()
	defer runs.Unlock()
	known := runs.byPath[path]
	isScript := run.Built.IsZero()
	switch {
	case !slices.ContainsFunc(known, func(other Run) bool { return other.Built.Equal(run.Built) }):
		runs.byPath[path] = append(known, run)
	case isScript && run.Started.After(known[len(known)-1].Started):
		runs.byPath[path] = append(known[:1], run)
	}
}

// RunsOf returns the runs of a frame's code that this process has seen.
func RunsOf(frame Frame) []Run {
	runs.Lock()
	defer runs.Unlock()
	return slices.Clone(runs.byPath[cmp.Or(frame.Module, frame.File)])
}
