package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"unhang/internal/process"
	"unhang/stat"
)

// poolSighting is one look at the workers of OpenMP and OpenBLAS in a rank.
//
// A worker gets work only from a thread that stays inside the pool's library until that work is done. So one that
// awaits work, while no thread is inside that library, cannot call MPI before another thread has left MPI.
type poolSighting struct {
	inCalls, others []stat.Stack
	started         int // the workers that the shim has counted
	now, before     map[int]process.Thread
}

// idle counts the workers that cannot call MPI.
func (s poolSighting) idle() (count int) {
	workers := 0
	for _, stack := range slices.Concat(s.inCalls, s.others) {
		if stack.Pool() != "" {
			workers++
		}
	}
	// A worker that MPI has started is none of the program's threads, and must not make up for one that is.
	if workers != s.started {
		return 0
	}
	for _, stack := range s.others {
		if stack.AwaitsWork() && s.rests(stack) && !s.mayHaveWork(stack.Pool()) {
			count++
		}
	}
	return count
}

// rests is false for a worker that has been woken and has yet to run. Under OMP_WAIT_POLICY=active it never sleeps.
// That counts only for GCC's runtime: LLVM's also polls for offloaded tasks, which need no parallel region.
func (s poolSighting) rests(worker stat.Stack) bool {
	thread := sighting{now: s.now[worker.Thread], before: s.before[worker.Thread]}
	spins := strings.HasPrefix(filepath.Base(worker.Pool()), "libgomp") && thread.hasRun()
	return !thread.now.Suspended && (thread.now.State == 'S' || spins)
}

// mayHaveWork is true if a thread has called MPI from within a parallel region, or might have.
func (s poolSighting) mayHaveWork(pool string) bool {
	return slices.ContainsFunc(s.inCalls, func(stack stat.Stack) bool {
		return !stack.IsWhole() || slices.ContainsFunc(stack.Frames, func(frame stat.Frame) bool { return frame.Module == pool })
	})
}
