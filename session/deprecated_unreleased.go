package session

import (
	"unhang/internal/memory"
	"unhang/internal/store"
)

// CheckFree says why no session can be created at a path.
//
// Deprecated: No release has it, so it may go. unhang itself uses store.CheckFree.
func CheckFree(path string) error { return store.CheckFree(path) }

// CheckMemory says if an analysis of this job would run out of memory.
//
// Deprecated: No release has it, so it may go. unhang itself uses store.Job.CheckMemory.
func (j *Job) CheckMemory(task memory.Task) error { return store.JobOf(j).CheckMemory(task) }
