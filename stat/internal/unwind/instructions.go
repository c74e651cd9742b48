package unwind

import (
	"bytes"
	"encoding/binary"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// endbr64 starts functions and stubs on some systems, and does nothing.
var endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// decode reads the first instruction. It pads the code, because x86asm panics on a vector instruction that is cut short.
func decode(code []byte) (x86asm.Inst, error) {
	var padded [32]byte
	copy(padded[:], code)
	instruction, err := x86asm.Decode(padded[:], 64)
	if instruction.Op == 0 || instruction.Len > len(code) {
		return instruction, x86asm.ErrUnrecognized
	}
	return instruction, err
}

// code is nil if the memory cannot be read.
func (w *walker) code(address, size uint64) []byte {
	code := make([]byte, size)
	if !w.space.Read(code, address) {
		return nil
	}
	return code
}

// fixedFrameSize returns how far at least a function's stack pointer lies below its frame pointer.
func (w *walker) fixedFrameSize(arch *Arch, function span) (size uint64) {
	const longestPrologue = 256
	if arch != AMD64 {
		return 0
	}
	code := bytes.TrimPrefix(w.code(function.start, min(function.size, longestPrologue)), endbr64)
	framed := false  // the frame pointer has been set
	probing := false // in the loop with which -fstack-clash-protection touches each page
	for {
		instruction, err := decode(code)
		if err != nil {
			return size
		}
		code = code[instruction.Len:]
		op, target, source := instruction.Op, instruction.Args[0], instruction.Args[1]
		amount, isConstant := source.(x86asm.Imm)
		memory, _ := source.(x86asm.Mem)
		_, branches := target.(x86asm.Rel)
		switch {
		case !framed:
			framed = op == x86asm.MOV && target == x86asm.RBP && source == x86asm.RSP
		case probing:
			probing = !branches
		case op == x86asm.PUSH:
			size += 8
		case op == x86asm.SUB && target == x86asm.RSP && isConstant && amount > 0:
			size += uint64(amount)
		case op == x86asm.ADD && target == x86asm.RSP && isConstant && amount < 0:
			size += uint64(-amount)
		case op == x86asm.LEA && target == x86asm.R11 && memory.Base == x86asm.RSP && int32(memory.Disp) < 0:
			size += uint64(-int32(memory.Disp))
			probing = true
		case branches, op == x86asm.CALL, op == x86asm.JMP, op == x86asm.RET:
			return size
		}
	}
}

// evidenceOfCall says whether a function can have been entered with this return address.
func (w *walker) evidenceOfCall(arch *Arch, returnAddress uint64, function span) evidence {
	if row, _ := w.rowAt(returnAddress - 1); row != nil && row.signal {
		return throughPointer // the kernel called a handler
	}
	if arch == ARM64 {
		return w.evidenceOfARM64Call(returnAddress, function)
	}
	const shortestCall, longestCall = 2, 8
	code := w.code(returnAddress-longestCall, longestCall)
	best := refuted
	for length := shortestCall; length <= len(code); length++ {
		call, err := decode(code[len(code)-length:])
		if err != nil || call.Op != x86asm.CALL || call.Len != length {
			continue
		}
		distance, isDirect := call.Args[0].(x86asm.Rel)
		target := returnAddress + uint64(distance)
		_, _, leadsToCode := w.space.Code(target)
		switch {
		case !isDirect:
			best = throughPointer
		case leadsToCode && function == span{}:
			return throughPointer
		case leadsToCode && w.leadsTo(target, function):
			return direct
		case leadsToCode:
			return w.evidenceOfJumpThroughPointer(target)
		}
	}
	return best
}

func (w *walker) evidenceOfARM64Call(returnAddress uint64, function span) evidence {
	before, _ := w.word(returnAddress - 4)
	instruction := uint32(before)
	isBL := instruction>>26 == 0b100101
	isBLR := instruction&0xfffffc1f == 0xd63f0000
	switch {
	case isBL && returnAddress-4+uint64(int32(instruction<<6)>>4) == function.start:
		return direct
	case isBL, isBLR: // the first may call a stub
		return throughPointer
	}
	return refuted
}

// leadsTo reports whether a call of target gets to a function: at once, or by jumps, as in stubs and tail calls.
func (w *walker) leadsTo(target uint64, function span) bool {
	const mostFunctions = 16
	reached := []uint64{target}
	for i := 0; i < min(len(reached), mostFunctions) && !slices.Contains(reached, function.start); i++ {
		reached = append(reached, w.jumpsOutOf(reached[i])...)
	}
	return slices.Contains(reached, function.start)
}

// stubTarget is for an entry of a procedure linkage table, which is one jump through a pointer.
func (w *walker) stubTarget(address uint64) (target uint64, isStub bool) {
	const stubSize = 16
	stub := w.code(address, stubSize)
	code := bytes.TrimPrefix(stub, endbr64)
	jump, err := decode(code)
	slot, _ := jump.Args[0].(x86asm.Mem)
	if err != nil || jump.Op != x86asm.JMP || slot.Base != x86asm.RIP {
		return 0, false
	}
	next := address + uint64(len(stub)-len(code)+jump.Len)
	return w.word(next + uint64(int32(slot.Disp)))
}

// functionCode is empty unless a function of modest size starts at the address.
func (w *walker) functionCode(address uint64) []byte {
	const largestFunction = 64 << 10
	_, function := w.rowAt(address)
	if function.start != address || function.size > largestFunction {
		return nil
	}
	return w.code(address, function.size)
}

// jumpsOutOf lists where the code at an address jumps to other functions. It looks at every
// byte, so that an unknown instruction hides none. Few false finds lead to code.
func (w *walker) jumpsOutOf(address uint64) (targets []uint64) {
	const nearJump, shortJump, twoByteOpcode, nearConditional = 0xe9, 0xeb, 0x0f, 0x80
	if target, isStub := w.stubTarget(address); isStub {
		return []uint64{target}
	}
	code := w.functionCode(address)
	for i, opcode := range code {
		operand := code[i+1:]
		isConditional := i > 0 && code[i-1] == twoByteOpcode && opcode&0xf0 == nearConditional
		var offset int
		switch {
		case (opcode == nearJump || isConditional) && len(operand) >= 4:
			offset = i + 5 + int(int32(binary.LittleEndian.Uint32(operand)))
		case opcode == shortJump && len(operand) >= 1:
			offset = i + 2 + int(int8(operand[0]))
		}
		target := address + uint64(offset)
		if _, _, isCode := w.space.Code(target); isCode && (offset < 0 || offset >= len(code)) {
			targets = append(targets, target)
		}
	}
	return targets
}

// evidenceOfJumpThroughPointer is for a function that may end in a tail call of any other, such as a virtual one.
func (w *walker) evidenceOfJumpThroughPointer(address uint64) evidence {
	if target, isStub := w.stubTarget(address); isStub {
		address = target
	}
	code := bytes.TrimPrefix(w.functionCode(address), endbr64)
	for len(code) > 0 {
		instruction, err := decode(code)
		if err != nil {
			break
		}
		if _, isDirect := instruction.Args[0].(x86asm.Rel); instruction.Op == x86asm.JMP && !isDirect {
			return throughPointer
		}
		code = code[instruction.Len:]
	}
	return refuted
}
