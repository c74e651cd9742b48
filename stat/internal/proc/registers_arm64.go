package proc

import (
	"golang.org/x/sys/unix"

	"unhang/stat/internal/unwind"
)

var arch = unwind.ARM64

// ThreadIDOffset is where glibc keeps a thread's id in what a pthread_t points to.
const ThreadIDOffset = 208

// ReadRegisters must run on the thread that traces the stopped thread.
func ReadRegisters(id int) (Registers, error) {
	var r unix.PtraceRegs
	if err := readRegisterSet(id, unix.NT_PRSTATUS, &r); err != nil {
		return Registers{}, err
	}
	registers := Registers{Registers: unwind.NewRegisters(arch, r.Pc, r.Sp)}
	for number, value := range r.Regs {
		registers.Set(uint64(number), value)
	}
	// Only processors with pointer authentication have this set.
	var masks struct{ _, instruction uint64 }
	if readRegisterSet(id, unix.NT_ARM_PAC_MASK, &masks) == nil {
		registers.SignatureBits = masks.instruction
	}
	var vectors [32 * 16]byte
	if readRegisterSet(id, unix.NT_PRFPREG, &vectors) == nil {
		registers.Vectors = vectors[:]
	}
	err := readRegisterSet(id, unix.NT_ARM_TLS, &registers.ThreadPointer)
	return registers, err
}
