package stat

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"unhang/stat/internal/values"
)

// IsScript reports whether the frame runs Python.
func (f Frame) IsScript() bool { return f.Module == "" && f.File != "" }

// Script reads only the Python frames of a process whose thread waits for the reader. That takes no ptrace, and some microseconds.
// It is not safe for concurrent use.
type Script struct {
	space *addressSpace
	paths map[string]string
}

// OpenScript is for a process whose interpreter keeps the code objects that have been read.
func (s *Sampler) OpenScript(pid int) (*Script, error) {
	space, err := s.openSpace(pid)
	if err != nil {
		return nil, errors.New(describe(err, nil))
	}
	if space.interpreter() == nil {
		space.Close()
		return nil, errors.New("the rank runs no CPython of a version that unhang knows")
	}
	return &Script{space: space, paths: map[string]string{}}, nil
}

// Close releases the process's memory.
func (s *Script) Close() { s.space.Close() }

// Inspect returns the Python frames of the thread with a pthread_t. Their files have a RealPath.
func (s *Script) Inspect(pthread uint64) *Inspection {
	s.space.Forget()
	in := &Inspection{thread: &values.Thread{Process: &dataSpace{space: s.space}}}
	for _, activation := range slices.Backward(s.space.interpreter().Stack(func(other uint64) bool { return other == pthread })) {
		for _, f := range slices.Backward(activation.Frames) {
			in.frames = append(in.frames, ScriptFrame(f.Function, s.RealPath(f.File), f.Line))
			in.origins = append(in.origins, origin{python: &f})
		}
	}
	s.space.sampler.MarkLibraries(in.frames)
	return in
}

// RealPath resolves the name of a Python file as the shim does for its sites. One that is no file stays as it is.
func (s *Script) RealPath(file string) string {
	if known, is := s.paths[file]; is {
		return known
	}
	path := file
	if !filepath.IsAbs(file) {
		path = fmt.Sprintf("/proc/%d/cwd/%s", s.space.thread, file)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		path = file
	}
	s.paths[file] = path
	return path
}

// Started returns when the process began. A file that is newer may not be what it runs.
func (s *Script) Started() time.Time { return s.space.started }
