package proc

import (
	"golang.org/x/sys/unix"

	"unhang/stat/internal/unwind"
)

var arch = unwind.AMD64

// ThreadIDOffset is where glibc keeps a thread's id in what a pthread_t points to.
const ThreadIDOffset = 720

// ReadRegisters must run on the thread that traces the stopped thread.
func ReadRegisters(id int) (Registers, error) {
	var r unix.PtraceRegs
	err := readRegisterSet(id, unix.NT_PRSTATUS, &r)
	registers := Registers{Registers: unwind.NewRegisters(arch, r.Rip, r.Rsp), ThreadPointer: r.Fs_base, Flags: r.Eflags}
	inDWARFOrder := []uint64{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15}
	for number, value := range inDWARFOrder {
		registers.Set(uint64(number), value)
	}
	var floating struct {
		_   [160]byte
		xmm [16 * 16]byte
		_   [96]byte
	}
	if readRegisterSet(id, unix.NT_PRFPREG, &floating) == nil {
		registers.Vectors = floating.xmm[:]
	}
	return registers, err
}
