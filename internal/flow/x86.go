package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

type instruction struct {
	x86asm.Inst
	address uint64
}

func (in *instruction) end() uint64 { return in.address + uint64(in.Len) }

// decode reads one instruction. Those that cannot branch may come out with no more than their length.
func decode(code []byte, address uint64) (instruction, bool) {
	if length := vectorLength(code); length > 0 {
		if length > len(code) {
			return instruction{}, false
		}
		return instruction{decodeVector(code[:length]), address}, true
	}
	if isBranchTargetMark := len(code) >= 4 && code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e; isBranchTargetMark {
		return instruction{x86asm.Inst{Op: x86asm.NOP, Len: 4}, address}, true
	}
	var padded [32]byte // x86asm reads past the end of an AVX instruction that is cut short
	copy(padded[:], code)
	decoded, err := x86asm.Decode(padded[:], 64)
	return instruction{decoded, address}, err == nil && decoded.Op != 0 && decoded.Len <= len(code)
}

// The first bytes of the instructions of AVX, AVX-512 and BMI, of which x86asm knows only some.
const shortVEX, longVEX, evex = 0xc5, 0xc4, 0x62

// vectorOpcode returns the table of an instruction with such a prefix, and the place of its opcode; zeros for any other.
func vectorOpcode(code []byte) (table byte, at int) {
	switch {
	case len(code) > 2 && code[0] == shortVEX:
		return 1, 2
	case len(code) > 3 && code[0] == longVEX:
		return code[1] & 0x1f, 3
	case len(code) > 4 && code[0] == evex:
		return code[1] & 0x07, 4
	}
	return 0, 0
}

func vectorLength(code []byte) int {
	const vzeroupper = 0x77
	table, at := vectorOpcode(code)
	if at == 0 {
		return 0
	}
	if table == 1 && code[at] == vzeroupper {
		return at + 1
	}
	length := at + 1 + operandLength(code[at+1:])
	if hasImmediate := table == 3 || table == 1 && slices.Contains([]byte{0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6}, code[at]); hasImmediate {
		length++
	}
	return length
}

// operandLength counts the ModRM byte and what it calls for.
func operandLength(code []byte) int {
	const registerMode, withIndex, withoutBase = 3, 4, 5
	if len(code) == 0 || code[0]>>6 == registerMode {
		return 1
	}
	mode, base, length := code[0]>>6, code[0]&7, 1
	if base == withIndex {
		if length++; len(code) > 1 {
			base = code[1] & 7
		}
	}
	switch {
	case mode == 1:
		return length + 1
	case mode == 2, base == withoutBase:
		return length + 4
	}
	return length
}

// decodeVector tells only the comparisons from the rest.
func decodeVector(code []byte) x86asm.Inst {
	table, at := vectorOpcode(code)
	if table != 1 || code[at] != 0x2e && code[at] != 0x2f {
		return x86asm.Inst{Op: x86asm.MOVAPS, Len: len(code)}
	}
	if decoded, err := x86asm.Decode(code, 64); err == nil && decoded.Len == len(code) && code[0] != evex {
		// x86asm takes an address that is relative to such an instruction for an absolute one.
		if memory, isMemory := decoded.Args[1].(x86asm.Mem); isMemory && code[at+1]&0xc7 == 0x05 {
			memory.Base = x86asm.RIP
			decoded.Args[1] = memory
		}
		return decoded
	}
	return x86asm.Inst{Op: x86asm.COMISD, Len: len(code)} // without operands
}

// Condition is what a conditional instruction asks of the flags, by the processor's number for it.
type Condition uint8

// In the order of their conditions.
var (
	conditionalJumps = []x86asm.Op{
		x86asm.JO, x86asm.JNO, x86asm.JB, x86asm.JAE, x86asm.JE, x86asm.JNE, x86asm.JBE, x86asm.JA,
		x86asm.JS, x86asm.JNS, x86asm.JP, x86asm.JNP, x86asm.JL, x86asm.JGE, x86asm.JLE, x86asm.JG,
	}
	conditionalSets = []x86asm.Op{
		x86asm.SETO, x86asm.SETNO, x86asm.SETB, x86asm.SETAE, x86asm.SETE, x86asm.SETNE, x86asm.SETBE, x86asm.SETA,
		x86asm.SETS, x86asm.SETNS, x86asm.SETP, x86asm.SETNP, x86asm.SETL, x86asm.SETGE, x86asm.SETLE, x86asm.SETG,
	}
)

// Holds takes the register of flags.
func (c Condition) Holds(flags uint64) bool {
	has := func(bit int) bool { return flags>>bit&1 != 0 }
	carry, parity, zero, sign, overflow := has(0), has(2), has(6), has(7), has(11)
	plain := [...]bool{overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow}
	isNegated := c&1 != 0
	return plain[c/2%8] != isNegated
}

func (in *instruction) conditionAmong(operations []x86asm.Op) (Condition, bool) {
	number := slices.Index(operations, in.Op)
	return Condition(number), number >= 0
}

func (in *instruction) setsFlags() bool {
	switch in.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.COMISD, x86asm.COMISS, x86asm.UCOMISD, x86asm.UCOMISS, x86asm.FCOMI, x86asm.FCOMIP,
		x86asm.FUCOMI, x86asm.FUCOMIP, x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.XOR, x86asm.INC, x86asm.DEC, x86asm.NEG,
		x86asm.SHL, x86asm.SHR, x86asm.SAR, x86asm.VCOMISD, x86asm.VCOMISS, x86asm.VUCOMISD, x86asm.VUCOMISS:
		return true
	}
	return false
}

// combinesTruths is true for what may join the results of comparisons in bytes.
func (in *instruction) combinesTruths() bool {
	register, _ := in.Args[0].(x86asm.Reg)
	isByte := x86asm.AL <= register && register <= x86asm.R15B
	return isByte && slices.Contains([]x86asm.Op{x86asm.TEST, x86asm.AND, x86asm.OR, x86asm.CMP}, in.Op)
}

// target is 0 unless the instruction has its target in it.
func (in *instruction) target() uint64 {
	if offset, isDirect := in.Args[0].(x86asm.Rel); isDirect {
		return in.end() + uint64(offset)
	}
	return 0
}

// memory returns the address that the instruction names in an operand, or else 0.
func (in *instruction) memory() uint64 {
	for _, argument := range in.Args {
		operand, _ := argument.(x86asm.Mem)
		offset := uint64(int32(operand.Disp))
		switch {
		case operand.Base == x86asm.RIP:
			return in.end() + offset
		case operand.Base == 0 && offset != 0 && operand.Segment != x86asm.FS:
			return offset
		}
	}
	return 0
}
