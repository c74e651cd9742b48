package values

import (
	"cmp"
	"math"

	"github.com/go-delve/delve/pkg/dwarf/op"
)

// operand is a value on the stack of the machine.
type operand struct {
	bits uint64
	operandType
}

// operandType is zero for DWARF's generic type, an integer of the size of an address.
type operandType struct {
	size           uint64
	unsigned, real bool
}

func (m *machine) typeAt(offset uint64) operandType {
	if offset == 0 {
		return operandType{}
	}
	e := m.expression.EntryInUnit(offset)
	if m.require(e != nil); e == nil {
		return operandType{}
	}
	t := operandType{size: byteSize(e), unsigned: !isSigned(e), real: encodingOf(e) == encodingFloat}
	m.require(t.size <= 8 && (!t.real || t.size == 4 || t.size == 8))
	return t
}

// with takes as many of the bits as the type has.
func (t operandType) with(bits uint64) operand {
	return operand{extend(bits, 8*cmp.Or(t.size, 8), !t.unsigned), t}
}

func (t operandType) withReal(value float64) operand {
	if t.size == 4 {
		return operand{uint64(math.Float32bits(float32(value))), t}
	}
	return operand{math.Float64bits(value), t}
}

func (o operand) float() float64 {
	switch {
	case o.real && o.size == 4:
		return float64(math.Float32frombits(uint32(o.bits)))
	case o.real:
		return math.Float64frombits(o.bits)
	case o.unsigned:
		return float64(o.bits)
	}
	return float64(int64(o.bits))
}

func (o operand) convertTo(t operandType) operand {
	switch {
	case t.real:
		return t.withReal(o.float())
	case o.real && t.unsigned:
		return t.with(uint64(o.float()))
	case o.real:
		return t.with(uint64(int64(o.float())))
	}
	return t.with(o.bits)
}

func (m *machine) calculate(in instruction) {
	right := m.pop()
	switch in.code {
	case op.DW_OP_plus_uconst:
		m.push(right.with(right.bits + in.first))
	case op.DW_OP_not:
		m.push(right.with(^right.bits))
	case op.DW_OP_neg, op.DW_OP_abs:
		switch {
		case in.code == op.DW_OP_abs && !math.Signbit(right.float()):
			m.push(right)
		case right.real:
			m.push(right.withReal(-right.float()))
		default:
			m.push(right.with(-right.bits))
		}
	case op.DW_OP_eq, op.DW_OP_ne, op.DW_OP_lt, op.DW_OP_le, op.DW_OP_gt, op.DW_OP_ge:
		m.push(compare(in.code, m.pop(), right))
	default:
		if left := m.pop(); left.real {
			m.push(left.withReal(m.combineReals(in.code, left.float(), right.float())))
		} else {
			m.push(left.with(m.combineIntegers(in.code, left, right.bits)))
		}
	}
}

func compare(code op.Opcode, left, right operand) operand {
	var isTrue bool
	switch {
	case left.real:
		isTrue = holds(code, left.float(), right.float())
	case left.unsigned:
		isTrue = holds(code, left.bits, right.bits)
	default:
		isTrue = holds(code, int64(left.bits), int64(right.bits))
	}
	if isTrue {
		return operand{bits: 1}
	}
	return operand{}
}

func holds[T cmp.Ordered](code op.Opcode, left, right T) bool {
	switch code {
	case op.DW_OP_eq:
		return left == right
	case op.DW_OP_ne:
		return left != right
	case op.DW_OP_lt:
		return left < right
	case op.DW_OP_le:
		return left <= right
	case op.DW_OP_gt:
		return left > right
	}
	return left >= right
}

func (m *machine) combineReals(code op.Opcode, left, right float64) float64 {
	switch code {
	case op.DW_OP_plus:
		return left + right
	case op.DW_OP_minus:
		return left - right
	case op.DW_OP_mul:
		return left * right
	}
	m.require(code == op.DW_OP_div)
	return left / right
}

func (m *machine) combineIntegers(code op.Opcode, left operand, right uint64) uint64 {
	switch code {
	case op.DW_OP_plus:
		return left.bits + right
	case op.DW_OP_minus:
		return left.bits - right
	case op.DW_OP_mul:
		return left.bits * right
	case op.DW_OP_and:
		return left.bits & right
	case op.DW_OP_or:
		return left.bits | right
	case op.DW_OP_xor:
		return left.bits ^ right
	case op.DW_OP_shl:
		return left.bits << right
	case op.DW_OP_shr:
		return extend(left.bits, 8*cmp.Or(left.size, 8), false) >> right
	case op.DW_OP_shra:
		return uint64(int64(extend(left.bits, 8*cmp.Or(left.size, 8), true)) >> right)
	}
	// The generic type divides with a sign, and takes the remainder without.
	switch {
	case right == 0:
	case code == op.DW_OP_div && left.unsigned:
		return left.bits / right
	case code == op.DW_OP_div:
		return uint64(int64(left.bits) / int64(right))
	case code == op.DW_OP_mod && (left.unsigned || left.size == 0):
		return left.bits % right
	case code == op.DW_OP_mod:
		return uint64(int64(left.bits) % int64(right))
	}
	m.fail(errOptimised)
	return 0
}
