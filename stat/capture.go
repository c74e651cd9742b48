package stat

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"unhang/stat/internal/proc"
	"unhang/stat/internal/python"
	"unhang/stat/internal/symbols"
	"unhang/stat/internal/unwind"
)

// capture is what must be read of a thread while it stands still. Both are innermost first.
type capture struct {
	native []unwind.Frame
	python []python.Activation
}

// captureThreads returns an error if the first thread could not be read in full. Other threads
// may come and go.
func (a *addressSpace) captureThreads(ctx context.Context, threads []proc.Thread) ([]capture, error) {
	interpreter := a.findPython()
	captures := make([]capture, len(threads))
	errs := proc.Visit(ctx, threads, func(i int, registers proc.Registers) (certain bool) {
		a.Forget()
		if a.maps.Find(registers.PC) == nil {
			a.rereadMaps() // the process has just loaded a library
		}
		c := &captures[i]
		symbols.Guard(func() { c.native, certain = a.walk(registers) })
		if interpreter == nil {
			return certain
		}
		c.python = interpreter.Stack(a.isThread(threads[i].ID, registers))
		lacksPython := len(c.python) == 0 && slices.ContainsFunc(c.native, a.isInInterpreter)
		return certain && !lacksPython
	})
	return captures, errs[0]
}

func (a *addressSpace) walk(registers proc.Registers) (frames []unwind.Frame, certain bool) {
	if !registers.Asleep {
		return unwind.Walk(a, registers.Registers), true
	}
	stackEnd := uint64(math.MaxUint64) // of a stack that has grown since the maps were read
	if stack := a.maps.Find(registers.SP()); stack != nil {
		stackEnd = stack.End
	}
	return unwind.WalkAsleep(a, registers.Registers, stackEnd)
}

func (a *addressSpace) isInInterpreter(frame unwind.Frame) bool {
	loaded, _ := a.moduleAt(frame.PC)
	return loaded.module != nil && loaded.interpreter
}

// isThread returns a test for whether a pthread_t is that of a thread.
func (a *addressSpace) isThread(id int, registers proc.Registers) func(pthread uint64) bool {
	if !registers.Asleep {
		// It is the thread pointer on x86-64, and lies just below it on arm64.
		const maxDescriptorSize = 4096
		return func(pthread uint64) bool { return registers.ThreadPointer-pthread < maxDescriptorSize }
	}
	ownID := uint32(proc.OwnID(id))
	return func(pthread uint64) bool {
		var stored [4]byte
		return a.Read(stored[:], pthread+proc.ThreadIDOffset) && binary.LittleEndian.Uint32(stored[:]) == ownID
	}
}
