package unwind

// WalkAsleep is Walk for a thread of which only the program counter and the stack pointer
// are known. Its stack ends at stackEnd. The frames are certain if none was guessed, and
// the last is the thread's outermost.
func WalkAsleep(space Space, registers Registers, stackEnd uint64) (frames []Frame, certain bool) {
	w := walker{space: space, stackEnd: stackEnd}
	frames = w.walk(registers)
	row, _ := w.rowAt(frames[len(frames)-1].Instruction())
	return frames, !w.guessed && row.isOutermost()
}

func (r *row) isOutermost() bool { return r != nil && r.registers[r.returnColumn].kind == undefined }

// base returns the register from which a function finds its frame.
func (r *row) base(arch *Arch) uint64 {
	if r != nil && r.cfa.kind == inRegister {
		return r.cfa.register
	}
	return arch.framePointer
}

// recoverFrameBase finds the frame pointer of a function that needs it, as all do with -O0,
// if no function that it called has saved it on the stack.
func (w *walker) recoverFrameBase(frame Frame, r *Registers) {
	row, function := w.rowAt(frame.Instruction())
	base := row.base(r.arch)
	_, known := r.get(base)
	if known || base >= registerCount || row.isOutermost() || row != nil && row.signal {
		return
	}
	s := search{walker: w, frame: frame, registers: *r, base: base, function: function}
	// Unless the function has grown its frame since, its first instructions tell the size.
	lowest := frame.SP + w.fixedFrameSize(r.arch, function)
	if row != nil && s.judge(lowest) >= throughPointer {
		r.Set(base, lowest)
		return
	}
	w.guessed = true
	if found, ok := s.scan(lowest); ok {
		r.Set(base, found)
	}
}

// search looks on the stack for the frame of one function. The stack also holds the remains
// of calls that have returned, so a return address alone proves nothing.
type search struct {
	*walker
	frame     Frame
	registers Registers
	base      uint64
	function  span // zero for code without tables
}

// evidence is how well a value for the frame pointer fits the code.
type evidence int

const (
	refuted        evidence = iota
	throughPointer          // its return address follows a call that may lead anywhere
	direct                  // its return address follows a call of this very function
)

func (s search) scan(lowest uint64) (found uint64, ok bool) {
	const largestFrame, wordSize = 64 << 20, 8
	end := min(s.stackEnd, lowest+largestFrame)
	for candidate := lowest; candidate < end; candidate += wordSize {
		// A frame pointer points just below a return address. This spares most candidates the full check.
		address, readable := s.word(candidate + wordSize)
		if !readable {
			break
		}
		if _, _, isCode := s.space.Code(address &^ s.registers.SignatureBits); !isCode {
			continue
		}
		switch fit := s.judge(candidate); {
		case fit == direct:
			return candidate, true
		case fit == throughPointer && !ok:
			found, ok = candidate, true
		}
	}
	return found, ok
}

func (s search) judge(candidate uint64) evidence {
	r := s.registers
	r.Set(s.base, candidate)
	frame := s.frame
	caller, ok := s.step(&frame, r)
	if !ok || caller.SP() <= frame.SP || !s.plausible(frame, caller) {
		return refuted
	}
	fit := s.evidenceOfCall(r.arch, caller.PC, s.function)
	if fit == refuted || !s.hasSoundCallers(caller, fit) {
		return refuted
	}
	return fit
}

// hasSoundCallers follows the callers of a candidate. Those of a call that has returned
// break off, or run into a living frame that has called another function.
func (s search) hasSoundCallers(r Registers, fit evidence) bool {
	const enough = 32
	interrupted := false // by a signal
	for range enough {
		frame := Frame{PC: r.PC, SP: r.SP(), Exact: interrupted}
		row, function := s.rowAt(frame.Instruction())
		caller, ok := s.step(&frame, r)
		switch {
		case row.isOutermost():
			return true
		case frame.Signal && ok:
			// sigaction leaves the trampoline's address on the stack too, so the interrupted code must be sound.
		case !ok || !s.plausible(frame, caller):
			return fit == direct && row == nil && !interrupted // code without tables may hide the rest
		case caller.SP() <= frame.SP:
			return false
		case fit != direct && row != nil && function == s.function:
			return false // the remains of a call that the function itself has made
		case row.base(r.arch) != r.arch.stackPointer && s.evidenceOfCall(r.arch, caller.PC, function) == refuted:
			return false
		}
		r = caller
		interrupted = frame.Signal
	}
	return true
}
