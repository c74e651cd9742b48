// Package unwind walks a native stack by DWARF call frame information, on x86-64 and arm64.
package unwind

import (
	"encoding/binary"
	"errors"

	"github.com/go-delve/delve/pkg/dwarf/op"
)

// Space is the address space of a process.
type Space interface {
	// Read fills buffer from an address, and reports whether it could.
	Read(buffer []byte, address uint64) bool
	// Code reports whether pc is in executable memory. If a binary is mapped there,
	// it also gives its table, and pc as an ELF address.
	Code(pc uint64) (table *Table, address uint64, executable bool)
}

// Frame is one physical frame.
type Frame struct {
	PC, SP uint64
	Exact  bool // PC is the next instruction to run, not a return address
	Signal bool // the trampoline between a signal handler and the code that it interrupted
	// CFA is the caller's stack pointer, from which compilers count a frame's variables. It is zero if unknown.
	CFA uint64

	registers *Registers // nil if they rest on a guess, and in the middle of a deep recursion
}

// Instruction is an address within the instruction that the frame is at.
func (f Frame) Instruction() uint64 {
	if f.Exact {
		return f.PC
	}
	return f.PC - 1 // a call that never returns may be the last instruction of its function
}

// maxFrames is as many as a stack of the usual 8 MiB can hold.
const maxFrames = 8 << 20 / 16

// Walk returns the frames of a thread, innermost first. It ends where it can find no caller.
func Walk(space Space, registers Registers) []Frame {
	w := walker{space: space}
	return w.walk(registers)
}

func (w *walker) walk(registers Registers) []Frame {
	var frames []Frame
	for exact := true; len(frames) < maxFrames; {
		frame := Frame{PC: registers.PC, SP: registers.SP(), Exact: exact}
		if w.stackEnd != 0 {
			w.recoverFrameBase(frame, &registers)
		}
		caller, ok := w.step(&frame, registers)
		frames = w.appendFrame(frames, frame, registers)
		if !ok || !frame.Signal && !w.plausible(frame, caller) {
			break
		}
		caller.Vectors = w.interruptedVectors(frame, registers.arch)
		registers, exact = caller, frame.Signal
	}
	return frames
}

type walker struct {
	space   Space
	scratch [8]byte

	// For a thread whose registers are not all known.
	stackEnd uint64
	guessed  bool
}

func (w *walker) word(address uint64) (uint64, bool) {
	ok := w.space.Read(w.scratch[:], address)
	return binary.LittleEndian.Uint64(w.scratch[:]), ok
}

// plausible keeps a damaged stack from giving made-up or endless frames. It does not
// ask that the stack pointer rises, because coroutines switch stacks.
func (w *walker) plausible(callee Frame, caller Registers) bool {
	_, _, executable := w.space.Code(caller.PC)
	return executable && (caller.SP() != callee.SP || callee.Exact)
}

func (w *walker) step(frame *Frame, r Registers) (Registers, bool) {
	if r.arch == ARM64 && w.atARM64SignalReturn(r.PC) {
		frame.Signal = true
		return w.fromARM64SignalContext(r)
	}
	if row, _ := w.rowAt(frame.Instruction()); row != nil {
		frame.Signal = row.signal
		frame.CFA, _ = w.evaluate(&row.cfa, &r, 0)
		return w.byRow(row, r)
	}
	if frame.Exact {
		if caller, ok := w.asJustCalled(r); ok && w.plausible(*frame, caller) {
			return caller, true
		}
	}
	return w.byFramePointer(r)
}

// rowAt also gives the place in memory of the function that holds pc. The row is nil for code without tables.
func (w *walker) rowAt(pc uint64) (*row, span) {
	table, address, _ := w.space.Code(pc)
	if table == nil {
		return nil, span{}
	}
	row := table.row(address)
	if row == nil {
		return nil, span{}
	}
	return row, span{row.function.start + pc - address, row.function.size}
}

func (w *walker) byRow(row *row, r Registers) (Registers, bool) {
	cfa, ok := w.evaluate(&row.cfa, &r, 0)
	if !ok {
		return r, false
	}
	caller := r
	caller.Set(r.arch.stackPointer, cfa)
	for register := range uint64(registerCount) {
		rule := &row.registers[register]
		if rule.kind == unchanged {
			continue
		}
		if value, ok := w.evaluate(rule, &r, cfa); ok {
			caller.Set(register, value)
		} else {
			caller.forget(register)
		}
	}
	address, ok := caller.get(row.returnColumn)
	caller.forget(row.returnColumn) // the call overwrote it
	caller.returnTo(address)
	return caller, ok
}

func (w *walker) evaluate(rule *rule, r *Registers, cfa uint64) (uint64, bool) {
	switch rule.kind {
	case savedAtOffset:
		return w.word(cfa + uint64(rule.offset))
	case isOffset:
		return cfa + uint64(rule.offset), true
	case inRegister:
		value, ok := r.get(rule.register)
		return value + uint64(rule.offset), ok
	case isExpression:
		return w.expression(rule.expression, r, cfa)
	case savedAtExpression:
		if address, ok := w.expression(rule.expression, r, cfa); ok {
			return w.word(address)
		}
	}
	return 0, false
}

var errUnreadable = errors.New("unreadable memory")

func (w *walker) expression(code []byte, r *Registers, cfa uint64) (value uint64, ok bool) {
	defer func() {
		if recover() != nil { // Delve panics on malformed code
			ok = false
		}
	}()
	const amd64PC = 16 // the rule for a PLT depends on the position within an entry
	values := make([]*op.DwarfRegister, registerCount)
	for register := range uint64(registerCount) {
		if value, known := r.get(register); known {
			values[register] = op.DwarfRegisterFromUint64(value)
		}
	}
	if r.arch == AMD64 {
		values[amd64PC] = op.DwarfRegisterFromUint64(r.PC)
	}
	registers := op.NewDwarfRegisters(0, values, binary.LittleEndian, 0, 0, 0, 0)
	if cfa != 0 {
		// A register's expression starts with the CFA on its stack.
		registers.CFA = int64(cfa)
		code = append([]byte{byte(op.DW_OP_call_frame_cfa)}, code...)
	}
	result, pieces, err := op.ExecuteStackProgram(*registers, code, 8, func(buffer []byte, address uint64) (int, error) {
		if !w.space.Read(buffer, address) {
			return 0, errUnreadable
		}
		return len(buffer), nil
	})
	return uint64(result), err == nil && pieces == nil
}

// asJustCalled unwinds code that has no frame yet: a PLT stub, or the target of a call
// through a bad pointer.
func (w *walker) asJustCalled(r Registers) (Registers, bool) {
	var address uint64
	var ok bool
	if link := r.arch.linkRegister; link != 0 {
		address, ok = r.get(link)
		r.forget(link)
	} else {
		address, ok = w.word(r.SP())
		r.Set(r.arch.stackPointer, r.SP()+8)
	}
	r.returnTo(address)
	return r, ok
}

// byFramePointer is the last resort, for generated code and assembly without tables.
func (w *walker) byFramePointer(r Registers) (Registers, bool) {
	record, known := r.get(r.arch.framePointer)
	if !known || record < r.SP() {
		return r, false
	}
	previous, hasPrevious := w.word(record)
	address, hasAddress := w.word(record + 8)
	r.known = 0
	r.Set(r.arch.framePointer, previous)
	r.Set(r.arch.stackPointer, record+16)
	r.returnTo(address)
	return r, hasPrevious && hasAddress
}

// atARM64SignalReturn goes by the code, because the kernel's trampoline has no usable table.
func (w *walker) atARM64SignalReturn(pc uint64) bool {
	const signalReturn = 0xd4000001_d2801168 // mov x8, #__NR_rt_sigreturn; svc #0
	code, ok := w.word(pc)
	return ok && code == signalReturn
}

func (w *walker) fromARM64SignalContext(r Registers) (Registers, bool) {
	// On the stack are a siginfo_t and a ucontext_t, whose machine context holds the
	// fault address, x0 to x30, sp and pc.
	const siginfoSize, machineContextOffset = 128, 176
	saved := r.SP() + siginfoSize + machineContextOffset + 8
	for register := range uint64(registerCount) {
		value, _ := w.word(saved + 8*register)
		r.Set(register, value)
	}
	var ok bool
	r.PC, ok = w.word(saved + 8*registerCount)
	return r, ok
}
