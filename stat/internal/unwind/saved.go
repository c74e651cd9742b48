package unwind

import "encoding/binary"

const vectorSize = 16

// appendFrame keeps the registers only at both ends of a deep stack, which is all that is shown of one.
func (w *walker) appendFrame(frames []Frame, frame Frame, registers Registers) []Frame {
	const keptAtEachEnd = 256
	if w.guessed {
		frame.CFA = 0
	} else {
		frame.registers = &registers
	}
	if middle := len(frames) - keptAtEachEnd; middle >= keptAtEachEnd {
		frames[middle].registers = nil
	}
	return append(frames, frame)
}

// interruptedVectors returns the vector registers that the kernel saved for a signal handler.
// No other frame has any for its caller.
func (w *walker) interruptedVectors(frame Frame, arch *Arch) []byte {
	const stateInContext, vectorsInState, count = 224, 160, 16
	if !frame.Signal || arch != AMD64 {
		return nil
	}
	state, ok := w.word(frame.SP + stateInContext)
	vectors := make([]byte, count*vectorSize)
	if !ok || !w.space.Read(vectors, state+vectorsInState) {
		return nil
	}
	return vectors
}

// Register returns the bytes of a register, by its DWARF number, or nil if they are unknown.
// A frame that is in a call has only those which the callee must preserve.
func (f Frame) Register(number uint64) []byte {
	r := f.registers
	if r == nil || !f.Exact && !r.arch.preserves(number) {
		return nil
	}
	if vector := number - r.arch.firstVector; vector < uint64(len(r.Vectors)/vectorSize) {
		return r.Vectors[vector*vectorSize:][:vectorSize]
	}
	if value, known := r.get(number); known {
		return binary.LittleEndian.AppendUint64(nil, value)
	}
	return nil
}

// CanHave reports whether a register would be known if the thread had been stopped.
func (f Frame) CanHave(number uint64) bool {
	return f.Exact || f.registers == nil || f.registers.arch.preserves(number)
}

func (a *Arch) preserves(register uint64) bool { return a.calleeSaved>>register&1 != 0 }
