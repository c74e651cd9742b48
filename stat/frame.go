// Package stat samples the stacks of running processes and merges those of many
// ranks into one call tree.
package stat

import (
	"fmt"
	"path/filepath"
	"slices"
)

// Kind says whose code a frame runs.
type Kind uint8

const (
	// Program is the user's code and the libraries that it calls.
	Program Kind = iota
	// System is the C library, the loader, language runtimes and the Python interpreter.
	System
	// MPI is the MPI library with its bindings, components and transports.
	MPI
	// Shim is the library that unhang preloads.
	Shim
)

var kindNames = []string{Program: "program", System: "system", MPI: "mpi", Shim: "shim"}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kindNames[k]
}

// MarshalText makes a kind a word in JSON.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Kind) UnmarshalText(text []byte) error {
	index := slices.Index(kindNames, string(text))
	if index < 0 {
		return fmt.Errorf("%q is not a kind of frame", text)
	}
	*k = Kind(index)
	return nil
}

// Frame is one call on a stack. Its text comes from the job: pass it through
// plain.Text before it reaches a terminal.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"` // path of the binary; empty for a Python frame
	Offset   uint64 `json:"offset,omitempty"` // program counter as an ELF address in Module
	Inlined  bool   `json:"inlined,omitempty"`
	Kind     Kind   `json:"kind,omitempty"`
	// FunctionLine is the line at which the function begins, where the debug information tells.
	FunctionLine int `json:"function_line,omitempty"`
	// InLibrary is true for a Program frame that is not the user's own code.
	InLibrary bool `json:"in_library,omitempty"`
}

// Functions of frames that stand for something other than a call.
const (
	signalFunction = "<signal handler called>"
	gapFunction    = "<more frames>"
)

// Site is "file.c:42", else "module+0x1a2b". It is empty for a frame that has no
// single place, such as a tree's node for an MPI call.
func (f Frame) Site() string {
	switch {
	case f.File != "" && f.Line > 0:
		return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
	case f.Module != "" && f.Offset != 0:
		return f.address()
	}
	return ""
}

// Place is Site, but names the function where there is no line: "solve [module+0x1a2b]".
func (f Frame) Place() string {
	if f.Line > 0 || f.Function == "" || f.Site() == "" {
		return f.Site()
	}
	return f.Function + " [" + f.Site() + "]"
}

// Name is the function, else "module+0x1a2b". It is empty for the zero frame of a tree's root.
func (f Frame) Name() string {
	if f.Function != "" || f == (Frame{}) {
		return f.Function
	}
	return f.address()
}

func (f Frame) address() string {
	if f.Module == "" {
		return fmt.Sprintf("%#x", f.Offset)
	}
	return fmt.Sprintf("%s+%#x", filepath.Base(f.Module), f.Offset)
}

func (f Frame) isSignal() bool  { return f.Function == signalFunction }
func (f Frame) isProgram() bool { return f.Kind == Program }

func (f Frame) isCrashHandler() bool { return f.Kind == Shim && f.Function == "unhang_on_crash" }

// Stack is one thread at one moment.
type Stack struct {
	Thread int     `json:"thread"`
	Name   string  `json:"name,omitempty"`
	Main   bool    `json:"main,omitempty"`
	State  string  `json:"state,omitempty"`  // when it was sampled: "running", "sleeping", "disk wait", "stopped", ...
	Frames []Frame `json:"frames,omitempty"` // outermost first
	// Variables are those of the user's own frames, outermost first, if the sample asked for them.
	Variables []FrameVariables `json:"variables,omitempty"`
}

// Target is a process to sample.
type Target struct{ Rank, PID int }

// Sample is one process at one moment.
type Sample struct {
	Rank    int     `json:"rank"`
	PID     int     `json:"pid"`
	Threads []Stack `json:"threads,omitempty"` // the main thread first
	// Problem says why the process could not be stopped, and what to do about it.
	// Threads then holds whatever could be read without stopping it.
	Problem string `json:"problem,omitempty"`
	// Unread says why it has stacks, but not the variables that were asked for.
	Unread string `json:"-"`
}

// Where returns the [Innermost] frame of the thread that crashed, else of the
// main thread. Signal handlers do not count: the answer is the interrupted code.
func (s Sample) Where() (Frame, bool) {
	thread := slices.IndexFunc(s.Threads, func(t Stack) bool { return slices.ContainsFunc(t.Frames, Frame.isCrashHandler) })
	if thread < 0 {
		thread = slices.IndexFunc(s.Threads, func(t Stack) bool { return t.Main })
	}
	if thread < 0 {
		return Frame{}, false
	}
	frames := s.Threads[thread].Frames
	if signal := slices.IndexFunc(frames, Frame.isSignal); signal >= 0 {
		frames = frames[:signal]
	}
	if own := Innermost(frames); own >= 0 {
		return frames[own], true
	}
	return Frame{}, false
}
