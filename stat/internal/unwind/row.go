package unwind

import (
	"github.com/go-delve/delve/pkg/dwarf/frame"

	"unhang/stat/internal/cursor"
)

type ruleKind uint8

const (
	unchanged ruleKind = iota
	undefined
	savedAtOffset     // in memory at CFA + offset
	isOffset          // CFA + offset
	inRegister        // register + offset
	savedAtExpression // in memory at the expression's value
	isExpression
)

// rule says how to recover one of the caller's values.
type rule struct {
	kind       ruleKind
	register   uint64
	offset     int64
	expression []byte
}

// row says how to recover the caller's registers at one address. The CFA is the
// caller's stack pointer.
type row struct {
	cfa          rule
	registers    [registerCount]rule
	returnColumn uint64
	signal       bool
	function     span // in ELF addresses
}

// span is a range of addresses.
type span struct{ start, size uint64 }

const (
	opNegateReturnAddressState = 0x2d // arm64: the return address is signed from here on, or no longer
	maxRememberedRows          = 64
)

// machine runs call frame instructions. Delve's does not serve: it forgets the initial
// rules that DW_CFA_restore needs, and rejects arm64's instruction for signed addresses.
type machine struct {
	cie
	current, initial row
	remembered       []row
	location         uint64
}

func (f fde) row(address uint64) *row {
	m := machine{cie: f.cie, location: f.start, current: row{returnColumn: f.returnColumn, signal: f.signal, function: span{f.start, f.size}}}
	for _, instructions := range [][]byte{f.cie.instructions, f.instructions} {
		m.initial = m.current
		c := cursor.At(instructions, 0)
		for c.More() && m.location <= address {
			m.execute(c)
		}
		if c.Failed() {
			return nil
		}
	}
	result := m.current
	return &result
}

// set ignores the vector registers, which never lead to a caller.
func (m *machine) set(register uint64, r rule) {
	if register < registerCount {
		m.current.registers[register] = r
	}
}

func (m *machine) restore(register uint64) {
	if register < registerCount {
		m.current.registers[register] = m.initial.registers[register]
	}
}

func (m *machine) execute(c *cursor.Cursor) {
	const operandBits = 0x3f
	opcode := c.Uint(1)
	operand := opcode & operandBits
	if opcode > operandBits {
		opcode -= operand
	}
	cfa := &m.current.cfa
	switch opcode {
	case frame.DW_CFA_nop, opNegateReturnAddressState: // signatures are always stripped
	case frame.DW_CFA_GNU_args_size:
		c.ULEB()
	case frame.DW_CFA_advance_loc:
		m.location += operand * m.codeAlign
	case frame.DW_CFA_advance_loc1, frame.DW_CFA_advance_loc2, frame.DW_CFA_advance_loc4:
		m.location += c.Uint(1<<(opcode-frame.DW_CFA_advance_loc1)) * m.codeAlign

	case frame.DW_CFA_offset:
		m.set(operand, rule{kind: savedAtOffset, offset: int64(c.ULEB()) * m.dataAlign})
	case frame.DW_CFA_offset_extended:
		m.set(c.ULEB(), rule{kind: savedAtOffset, offset: int64(c.ULEB()) * m.dataAlign})
	case frame.DW_CFA_offset_extended_sf:
		m.set(c.ULEB(), rule{kind: savedAtOffset, offset: c.SLEB() * m.dataAlign})
	case frame.DW_CFA_val_offset:
		m.set(c.ULEB(), rule{kind: isOffset, offset: int64(c.ULEB()) * m.dataAlign})
	case frame.DW_CFA_val_offset_sf:
		m.set(c.ULEB(), rule{kind: isOffset, offset: c.SLEB() * m.dataAlign})
	case frame.DW_CFA_register:
		m.set(c.ULEB(), rule{kind: inRegister, register: c.ULEB()})
	case frame.DW_CFA_expression:
		m.set(c.ULEB(), rule{kind: savedAtExpression, expression: c.Bytes(c.ULEB())})
	case frame.DW_CFA_val_expression:
		m.set(c.ULEB(), rule{kind: isExpression, expression: c.Bytes(c.ULEB())})
	case frame.DW_CFA_undefined:
		m.set(c.ULEB(), rule{kind: undefined})
	case frame.DW_CFA_same_value:
		m.set(c.ULEB(), rule{kind: unchanged})
	case frame.DW_CFA_restore:
		m.restore(operand)
	case frame.DW_CFA_restore_extended:
		m.restore(c.ULEB())

	case frame.DW_CFA_def_cfa:
		*cfa = rule{kind: inRegister, register: c.ULEB(), offset: int64(c.ULEB())}
	case frame.DW_CFA_def_cfa_sf:
		*cfa = rule{kind: inRegister, register: c.ULEB(), offset: c.SLEB() * m.dataAlign}
	case frame.DW_CFA_def_cfa_register:
		cfa.kind, cfa.register = inRegister, c.ULEB()
	case frame.DW_CFA_def_cfa_offset:
		cfa.offset = int64(c.ULEB())
	case frame.DW_CFA_def_cfa_offset_sf:
		cfa.offset = c.SLEB() * m.dataAlign
	case frame.DW_CFA_def_cfa_expression:
		cfa.kind, cfa.expression = isExpression, c.Bytes(c.ULEB())

	case frame.DW_CFA_remember_state:
		if m.remembered = append(m.remembered, m.current); len(m.remembered) > maxRememberedRows {
			c.Fail()
		}
	case frame.DW_CFA_restore_state:
		last := len(m.remembered) - 1
		if last < 0 {
			c.Fail()
			return
		}
		m.current, m.remembered = m.remembered[last], m.remembered[:last]
	default:
		c.Fail()
	}
}
