package stat

import (
	"errors"
	"fmt"
	"slices"

	"unhang/stat/internal/proc"
	"unhang/stat/internal/symbols"
	"unhang/stat/internal/values"
	"unhang/stat/internal/variable"
)

// Limits on the variables of one sample. Each member counts as one.
const (
	variablesPerFrame  = 200
	variablesPerThread = 600
	variablesPerRank   = 2000
	// Of a recursion, only the innermost calls and the outermost are read.
	callsPerFunction = 3
)

// Inspection reads the variables of one thread. It is valid while that stands still, and is not safe for concurrent use.
type Inspection struct {
	frames  []Frame
	origins []origin
	thread  *values.Thread
}

// inspect is for a thread that the caller has stopped.
func (a *addressSpace) inspect(thread int, registers proc.Registers) *Inspection {
	c, _ := a.captureThread(thread, registers)
	return a.newInspection(c, registers)
}

func (a *addressSpace) newInspection(c capture, registers proc.Registers) *Inspection {
	frames, origins := a.symbolizeWithOrigins(c)
	a.sampler.MarkLibraries(frames)
	thread := &values.Thread{Process: &dataSpace{space: a}, Frames: c.native, Pointer: registers.ThreadPointer, Asleep: registers.Asleep}
	thread.Stoppable = registers.Stoppable
	return &Inspection{frames, origins, thread}
}

// Frames returns the thread's frames, outermost first.
func (in *Inspection) Frames() []Frame { return in.frames }

// scope is nil for a frame whose variables cannot be known.
func (in *Inspection) scope(frame int) variable.Scope {
	from := in.origins[frame]
	switch {
	case from.python != nil:
		return from.python.Scope(in.mayRead)
	case from.native < 0:
		return nil
	}
	return in.thread.Scope(from.native, from.inlined)
}

// mayRead is false for a mapped file or a device, as for native variables.
func (in *Inspection) mayRead(address uint64) bool {
	return !errors.Is(in.thread.Read(make([]byte, 1), address), values.ErrLeftAlone)
}

// Variables returns those of the user's own frames, outermost first. Given paths, it returns only those.
func (in *Inspection) Variables(paths ...string) (all []FrameVariables) {
	room := variablesPerThread
	for _, frame := range in.framesToRead() {
		read := in.readFrame(frame, paths, min(room, variablesPerFrame))
		if len(read.Variables) > 0 || read.More {
			all = append(all, read)
			room -= len(read.Variables)
		}
		if in.thread.WillBeReadAgain() {
			return nil
		}
	}
	slices.Reverse(all)
	return all
}

// framesToRead is innermost first, since those matter most.
func (in *Inspection) framesToRead() (chosen []int) {
	calls := map[string]int{}
	for i, frame := range slices.Backward(in.frames) {
		if !frame.Own() || frame.Line == 0 && frame.FunctionLine == 0 {
			continue
		}
		calls[frame.Function]++
		isSameFunction := func(other Frame) bool { return other.Function == frame.Function }
		if calls[frame.Function] <= callsPerFunction || slices.IndexFunc(in.frames, isSameFunction) == i {
			chosen = append(chosen, i)
		}
	}
	return chosen
}

func (in *Inspection) readFrame(frame int, paths []string, limit int) FrameVariables {
	read := FrameVariables{Frame: frame}
	if len(paths) == 0 {
		symbols.Guard(func() {
			if scope := in.scope(frame); scope != nil {
				read.Variables, read.More = scope.All(limit)
			}
		})
	}
	for _, path := range paths {
		found, _ := in.Lookup(frame, path) // another frame may see it
		for _, v := range found {
			if !slices.ContainsFunc(read.Variables, func(other Variable) bool { return other.Name == v.Name }) {
				read.Variables = append(read.Variables, v)
			}
		}
	}
	read.cut(limit)
	return read
}

func (f *FrameVariables) cut(limit int) {
	if len(f.Variables) > limit {
		f.Variables = f.Variables[:limit]
		f.More = true
	}
}

// Lookup returns the value at a path, or its members, as one of Frames sees it.
// The error is ErrNoVariable if the path's first name is not in scope.
func (in *Inspection) Lookup(frame int, path string) (found []Variable, err error) {
	parsed, err := variable.ParsePath(path)
	if err != nil {
		return nil, err
	}
	var visible bool
	symbols.Guard(func() {
		if scope := in.scope(frame); scope != nil {
			found, visible = scope.Lookup(parsed)
		}
	})
	if !visible {
		return nil, fmt.Errorf("%s: %w", parsed.Name, ErrNoVariable)
	}
	return found, nil
}

// InScope reports whether the first name of a path is visible to the instruction at an ELF address.
func (b Binary) InScope(address uint64, path string) (visible bool) {
	if parsed, err := variable.ParsePath(path); err == nil && b.m.variables != nil {
		symbols.Guard(func() { visible = b.m.variables.InScope(address, parsed.Name) })
	}
	return visible
}

// limitVariables drops those of frames that the other threads have shown to be a library's,
// and those beyond a rank's limit. The main thread and one that crashed keep theirs.
func limitVariables(stacks []Stack) {
	room := variablesPerRank - 2*variablesPerThread
	for i := range stacks {
		stack := &stacks[i]
		stack.Variables = slices.DeleteFunc(stack.Variables, func(f FrameVariables) bool {
			return f.Frame >= len(stack.Frames) || !stack.Frames[f.Frame].Own()
		})
		if stack.Main || slices.ContainsFunc(stack.Frames, Frame.isCrashHandler) {
			continue
		}
		for j := range slices.Backward(stack.Variables) {
			stack.Variables[j].cut(room)
			room -= len(stack.Variables[j].Variables)
		}
	}
}
