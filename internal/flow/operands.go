package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// Reals are the two floating-point numbers that a comparison takes.
type Reals struct {
	Size     int // of each, in bytes; 0 if the comparison is of something else
	Operands [2]Operand
}

// Operand is a vector register, or else a place in memory. Registers go by their DWARF numbers, and NoRegister is none.
type Operand struct {
	Vector      int // from 0
	Base, Index int
	Scale       uint64
	// Offset is an ELF address if there is no Base.
	Offset uint64
}

// NoRegister is for the parts that an Operand lacks.
const NoRegister = -1

var inDWARFOrder = []x86asm.Reg{
	x86asm.RAX, x86asm.RDX, x86asm.RCX, x86asm.RBX, x86asm.RSI, x86asm.RDI, x86asm.RBP, x86asm.RSP,
	x86asm.R8, x86asm.R9, x86asm.R10, x86asm.R11, x86asm.R12, x86asm.R13, x86asm.R14, x86asm.R15,
}

func (in *instruction) reals() Reals {
	var reals Reals
	switch in.Op {
	case x86asm.COMISD, x86asm.UCOMISD, x86asm.VCOMISD, x86asm.VUCOMISD:
		reals.Size = 8
	case x86asm.COMISS, x86asm.UCOMISS, x86asm.VCOMISS, x86asm.VUCOMISS:
		reals.Size = 4
	default:
		return Reals{}
	}
	for i := range reals.Operands {
		register, _ := in.Args[i].(x86asm.Reg)
		memory, isMemory := in.Args[i].(x86asm.Mem)
		operand := Operand{NoRegister, slices.Index(inDWARFOrder, memory.Base), slices.Index(inDWARFOrder, memory.Index), uint64(memory.Scale), uint64(int32(memory.Disp))}
		switch {
		case x86asm.X0 <= register && register <= x86asm.X15:
			operand.Vector = int(register - x86asm.X0)
		case !isMemory || memory.Segment != 0:
			return Reals{}
		case operand.Base == NoRegister:
			operand.Offset = in.memory()
		}
		reals.Operands[i] = operand
	}
	return reals
}
