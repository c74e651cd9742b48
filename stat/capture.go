package stat

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"unhang/stat/internal/proc"
	"unhang/stat/internal/python"
	"unhang/stat/internal/symbols"
	"unhang/stat/internal/unwind"
)

// capture is what must be read of a thread while it stands still. Frames are innermost first.
type capture struct {
	native []unwind.Frame
	python []python.Activation

	variables []FrameVariables // if they were asked for
}

// captureThreads returns an error if the first thread could not be read in full. Other threads
// may come and go. Variables are read only if wanted is not nil.
func (a *addressSpace) captureThreads(ctx context.Context, threads []proc.Thread, wanted *wantedVariables) ([]capture, error) {
	a.interpreter() // before any thread is stopped
	captures := make([]capture, len(threads))
	errs := proc.Visit(ctx, threads, func(i int, registers proc.Registers) (certain bool) {
		if a.lateReading != nil {
			return true
		}
		captures[i], certain = a.captureThread(threads[i].ID, registers)
		if wanted == nil {
			return certain
		}
		lacksRegisters := false
		inTime := a.readUntil(wanted.deadline, func() {
			inspection := a.newInspection(captures[i], registers)
			captures[i].variables = inspection.Variables(wanted.paths...)
			lacksRegisters = inspection.thread.LacksRegisters()
		})
		return !inTime || certain && !lacksRegisters
	})
	if a.lateReading != nil {
		return nil, errVariablesLate
	}
	return captures, errs[0]
}

// readUntil reports whether a reading has ended in time. One that has not is left behind, so that its thread can run on:
// it may be indexing a huge binary, or waiting for a page that never comes. It then has the address space to itself.
func (a *addressSpace) readUntil(deadline time.Time, read func()) (inTime bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		read()
	}()
	select {
	case <-done:
		return true
	case <-time.After(time.Until(deadline)):
		a.lateReading = done
		return false
	}
}

// closeAfterReading lets a late reading finish, since the next sample gains from what that has indexed.
func (a *addressSpace) closeAfterReading() {
	if a.lateReading == nil {
		a.Close()
		return
	}
	go func() {
		<-a.lateReading
		a.Close()
	}()
}

// captureThread reports whether it took no guess.
func (a *addressSpace) captureThread(id int, registers proc.Registers) (c capture, certain bool) {
	a.Forget()
	if a.maps.Find(registers.PC) == nil {
		a.rereadMaps() // the process has just loaded a library
	}
	symbols.Guard(func() { c.native, certain = a.walk(registers) })
	interpreter := a.interpreter()
	if interpreter == nil {
		return c, certain
	}
	c.python = interpreter.Stack(a.isThread(id, registers))
	lacksPython := len(c.python) == 0 && slices.ContainsFunc(c.native, a.isInInterpreter)
	return c, certain && !lacksPython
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
