package values

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"unhang/stat/internal/symbols"
)

// machine runs one DWARF expression. After a failure its results mean nothing, so that a caller need check only once.
type machine struct {
	*reader
	expression symbols.Expression
	object     place // whose property is computed
	stack      []operand
	err        error
}

// objectInPieces stands for the address of an object that has none, such as a descriptor in registers.
const objectInPieces = 0xdead << 48

func programOf(x symbols.Expression) []instruction {
	if len(x.Code) == 0 {
		return nil
	}
	return decode(x.Code, x.OffsetSize())
}

// evaluate returns the place that a location describes.
func (r *reader) evaluate(x symbols.Expression, object place) place {
	var pieces []piece
	program := programOf(x)
	if len(program) == 1 && program[0].code == op.DW_OP_call4 && r.enter() {
		defer r.leave()
		return r.locate(x.EntryInUnit(program[0].first)) // how DWARF 4 names the length of a string
	}
	for {
		end := slices.IndexFunc(program, func(in instruction) bool { return in.code == op.DW_OP_piece || in.code == op.DW_OP_bit_piece })
		if end < 0 {
			break
		}
		m := machine{reader: r, expression: x, object: object}
		part := m.locatePiece(program[:end])
		part.size = program[end].first
		if program[end].code == op.DW_OP_bit_piece {
			if isWholeBytes := part.size%8 == 0 && program[end].second == 0; !isWholeBytes {
				return place{pieces: append(pieces, piece{size: whole, err: errOptimised})}
			}
			part.size /= 8
		}
		pieces = append(pieces, part)
		program = program[end+1:]
	}
	if pieces != nil {
		return place{pieces: pieces}
	}
	m := machine{reader: r, expression: x, object: object}
	only := m.locatePiece(program)
	switch {
	case only.err != nil:
		return nowhere(only.err)
	case only.data == nil && only.target == nil:
		return inMemory(only.address)
	}
	only.size = whole
	return place{pieces: []piece{only}}
}

// compute returns the number that an expression gives.
func (r *reader) compute(x symbols.Expression, object place) (uint64, error) {
	result := r.evaluate(x, object)
	if result.isInMemory() {
		return result.offset, nil
	}
	return r.word(result, 8)
}

func (m *machine) locatePiece(program []instruction) (part piece) {
	if len(program) == 0 {
		return piece{err: errOptimised}
	}
	if !m.enter() {
		return piece{err: errTooComplex}
	}
	defer m.leave()
	switch last := program[len(program)-1]; last.code {
	case op.DW_OP_regx:
		part.data = m.register(last.first)
	case op.DW_OP_implicit_value:
		part.data = append([]byte{}, last.block...)
	case opImplicitPointer:
		part.target, part.address = m.expression.EntryInSection(last.first), last.second
		m.require(part.target != nil)
	case op.DW_OP_stack_value:
		m.run(program[:len(program)-1])
		part.data = binary.LittleEndian.AppendUint64(nil, m.pop().bits)
	default:
		m.run(program)
		part.address = m.pop().bits
	}
	part.err = m.err
	return part
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) require(holds bool) {
	if !holds {
		m.fail(errOptimised)
	}
}

func (m *machine) push(values ...operand) { m.stack = append(m.stack, values...) }

// pushResult pushes a plain number, unless it came with an error.
func (m *machine) pushResult(bits uint64, err error) {
	m.fail(err)
	m.push(operand{bits: bits})
}

func (m *machine) peek(depth uint64) operand {
	if m.require(depth < uint64(len(m.stack))); m.err != nil {
		return operand{}
	}
	return m.stack[len(m.stack)-1-int(depth)]
}

func (m *machine) pop() operand {
	top := m.peek(0)
	m.stack = m.stack[:max(len(m.stack)-1, 0)]
	return top
}

func (m *machine) run(program []instruction) {
	for next := 0; next < len(program) && m.err == nil; {
		in := program[next]
		next++
		switch {
		case !m.step():
			m.fail(errTooComplex)
		case in.code == op.DW_OP_bra && m.pop().bits == 0:
		case in.code == op.DW_OP_bra, in.code == op.DW_OP_skip:
			target := in.end + in.first
			next = slices.IndexFunc(program, func(other instruction) bool { return other.start == target })
			if next < 0 {
				m.require(target == program[len(program)-1].end)
				return
			}
		default:
			m.execute(in)
		}
	}
}

func (m *machine) execute(in instruction) {
	switch in.code {
	case op.DW_OP_nop:
	case op.DW_OP_constu:
		m.push(operand{bits: in.first})
	case op.DW_OP_addr:
		m.pushResult(m.runtimeAddress(in.first))
	case opAddrx, opConstx:
		bits, ok := m.expression.Address(in.first)
		if m.require(ok); in.code == opAddrx {
			m.pushResult(m.runtimeAddress(bits))
		} else {
			m.push(operand{bits: bits})
		}
	case op.DW_OP_bregx:
		m.push(operand{bits: lowWord(m.register(in.first)) + in.second})
	case op.DW_OP_fbreg:
		m.push(operand{bits: m.frameBase() + in.first})
	case op.DW_OP_call_frame_cfa:
		m.push(operand{bits: m.cfa()})
	case op.DW_OP_form_tls_address:
		m.pushResult(m.threadLocal(m.pop().bits))
	case op.DW_OP_push_object_address:
		if m.object.isInMemory() {
			m.push(operand{bits: m.object.offset})
		} else {
			m.pushResult(objectInPieces, m.object.err)
		}
	case op.DW_OP_deref_size:
		m.push(operand{bits: m.load(in.first)})

	case op.DW_OP_drop:
		m.pop()
	case op.DW_OP_pick:
		m.push(m.peek(in.first))
	case op.DW_OP_swap:
		m.push(m.pop(), m.pop())
	case op.DW_OP_rot:
		top, second, third := m.pop(), m.pop(), m.pop()
		m.push(top, third, second)

	case opConstType:
		m.push(m.typeAt(in.second).with(lowWord(in.block)))
	case opRegvalType:
		m.push(m.typeAt(in.second).with(lowWord(m.register(in.first))))
	case opDerefType:
		m.push(m.typeAt(in.second).with(m.load(in.first)))
	case opReinterpret:
		m.push(m.typeAt(in.first).with(m.pop().bits))
	case opConvert:
		m.push(m.pop().convertTo(m.typeAt(in.first)))

	case opEntryValue:
		m.push(m.entryValue(in.block))
	case opGNUParameterRef:
		m.pushResult(m.passedAs(m.expression.EntryInUnit(in.first)))
	case opGNUVariableValue:
		if holder := m.expression.EntryInSection(in.first); holder != nil {
			value, err := m.integerIn(holder)
			m.pushResult(uint64(value), err)
		} else {
			m.fail(errOptimised)
		}
	case opGNUUninitialised:
		m.fail(errNotSet)
	default:
		m.calculate(in)
	}
}

func lowWord(data []byte) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

func (m *machine) load(size uint64) uint64 {
	const largestObject = 1 << 16
	from := inMemory(m.pop().bits)
	if within := from.offset - objectInPieces; within < largestObject {
		from = m.object.plus(within)
	}
	if m.err != nil {
		return 0
	}
	bits, err := m.word(from, size)
	m.fail(err)
	return bits
}

func (m *machine) register(number uint64) []byte {
	data := m.frame.Register(number)
	if data == nil && m.frame.CanHave(number) {
		m.fail(m.lackRegisters())
	}
	m.require(data != nil)
	return data
}

// lackRegisters returns the reason for a register that should be known and is not.
func (r *reader) lackRegisters() error {
	if !r.thread.Asleep {
		return errOptimised
	}
	r.thread.lacksRegisters = true
	return errAsleep
}

func (m *machine) cfa() uint64 {
	if m.frame.CFA == 0 {
		m.fail(m.lackRegisters())
	}
	return m.frame.CFA
}

func (m *machine) frameBase() uint64 {
	base, err := m.compute(m.site.function.Expression(dwarf.AttrFrameBase, m.site.address), m.object)
	m.fail(err)
	// clang names the frame pointer for a whole function, though at both ends that is still the caller's.
	if m.binary.file.Machine == elf.EM_X86_64 && m.site.frameBaseIs(op.DW_OP_reg6) {
		m.require(base+framePointerToCFA == m.cfa())
	}
	return base
}

func (r *reader) threadLocal(offset uint64) (uint64, error) {
	start, known := r.binary.file.ThreadLocalStart()
	switch {
	case !known:
		return 0, errThreadLocal
	case r.thread.Pointer == 0:
		return 0, r.lackRegisters()
	}
	return r.thread.Pointer + uint64(start) + offset, nil
}
