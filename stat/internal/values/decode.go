package values

import (
	"github.com/go-delve/delve/pkg/dwarf/op"

	"unhang/stat/internal/cursor"
)

// The operations of DWARF 5 that Delve has no names for.
const (
	opImplicitPointer op.Opcode = 0xa0
	opAddrx           op.Opcode = 0xa1
	opConstx          op.Opcode = 0xa2
	opEntryValue      op.Opcode = 0xa3
	opConstType       op.Opcode = 0xa4
	opRegvalType      op.Opcode = 0xa5
	opDerefType       op.Opcode = 0xa6
	opConvert         op.Opcode = 0xa8
	opReinterpret     op.Opcode = 0xa9

	opGNUUninitialised op.Opcode = 0xf0
	opGNUParameterRef  op.Opcode = 0xfa
	opGNUVariableValue op.Opcode = 0xfd
)

// standardOf has GNU's forerunners of standard operations.
var standardOf = map[op.Opcode]op.Opcode{
	0xe0: op.DW_OP_form_tls_address, 0xf2: opImplicitPointer, 0xf3: opEntryValue, 0xf4: opConstType,
	0xf5: opRegvalType, 0xf6: opDerefType, 0xf7: opConvert, 0xf9: opReinterpret,
}

// instruction is a decoded operation. Short forms have become their general one, such as DW_OP_lit3 DW_OP_constu 3.
type instruction struct {
	code          op.Opcode
	first, second uint64
	block         []byte
	start, end    uint64 // in the expression
}

// decode returns nil for code that is empty or malformed.
func decode(code []byte, offsetSize uint64) (program []instruction) {
	const longestExpression = 4096
	if len(code) > longestExpression {
		return nil
	}
	c := cursor.At(code, 0)
	for c.More() {
		in := instruction{start: c.Offset()}
		in.code = op.Opcode(c.Uint(1))
		if standard, isGNU := standardOf[in.code]; isGNU {
			in.code = standard
		}
		if !in.readShortForm(c) {
			in.readOperands(c, offsetSize)
		}
		in.end = c.Offset()
		program = append(program, in)
	}
	if c.Failed() {
		return nil
	}
	return program
}

func (in *instruction) readShortForm(c *cursor.Cursor) bool {
	switch code := in.code; {
	case op.DW_OP_lit0 <= code && code <= op.DW_OP_lit31:
		in.code, in.first = op.DW_OP_constu, uint64(code-op.DW_OP_lit0)
	case op.DW_OP_reg0 <= code && code <= op.DW_OP_reg31:
		in.code, in.first = op.DW_OP_regx, uint64(code-op.DW_OP_reg0)
	case op.DW_OP_breg0 <= code && code <= op.DW_OP_breg31:
		in.code, in.first, in.second = op.DW_OP_bregx, uint64(code-op.DW_OP_breg0), uint64(c.SLEB())
	case op.DW_OP_const1u <= code && code <= op.DW_OP_const8s:
		// They come in pairs of rising size, the unsigned one first.
		size, signed := uint64(1)<<((code-op.DW_OP_const1u)/2), (code-op.DW_OP_const1u)%2 == 1
		in.code, in.first = op.DW_OP_constu, extend(c.Uint(size), 8*size, signed)
	case code == op.DW_OP_consts:
		in.code, in.first = op.DW_OP_constu, uint64(c.SLEB())
	case code == op.DW_OP_deref:
		in.code, in.first = op.DW_OP_deref_size, 8
	case code == op.DW_OP_dup:
		in.code, in.first = op.DW_OP_pick, 0
	case code == op.DW_OP_over:
		in.code, in.first = op.DW_OP_pick, 1
	default:
		return false
	}
	return true
}

func (in *instruction) readOperands(c *cursor.Cursor, offsetSize uint64) {
	switch in.code {
	case op.DW_OP_addr:
		in.first = c.Uint(8)
	case op.DW_OP_constu, op.DW_OP_plus_uconst, op.DW_OP_regx, op.DW_OP_piece, opAddrx, opConstx, opConvert, opReinterpret:
		in.first = c.ULEB()
	case op.DW_OP_fbreg:
		in.first = uint64(c.SLEB())
	case op.DW_OP_bregx:
		in.first, in.second = c.ULEB(), uint64(c.SLEB())
	case op.DW_OP_bit_piece, opRegvalType:
		in.first, in.second = c.ULEB(), c.ULEB()
	case op.DW_OP_pick, op.DW_OP_deref_size:
		in.first = c.Uint(1)
	case op.DW_OP_skip, op.DW_OP_bra:
		in.first = uint64(c.Int(2))
	case op.DW_OP_implicit_value, opEntryValue:
		in.block = c.Bytes(c.ULEB())
	case opImplicitPointer:
		in.first, in.second = c.Uint(offsetSize), uint64(c.SLEB())
	case opConstType:
		in.second, in.block = c.ULEB(), c.Bytes(c.Uint(1))
	case opDerefType:
		in.first, in.second = c.Uint(1), c.ULEB()
	case opGNUParameterRef, op.DW_OP_call4:
		in.first = c.Uint(4)
	case opGNUVariableValue:
		in.first = c.Uint(offsetSize)
	case op.DW_OP_nop, op.DW_OP_push_object_address, op.DW_OP_form_tls_address, op.DW_OP_call_frame_cfa, op.DW_OP_stack_value, opGNUUninitialised:
	default:
		if isOnStackAlone := op.DW_OP_drop <= in.code && in.code <= op.DW_OP_ne; !isOnStackAlone {
			c.Fail() // its operands are unknown, and so is where the next begins
		}
	}
}
