package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"unhang/internal/process"

	"unhang/stat/internal/unwind"
)

// status is the text of a file of /proc with lines of the form "Name:\tvalue".
type status string

// readStatus is empty for a thread that is gone.
func readStatus(thread int) status { return status(readOfThread(thread, "status")) }

func readOfThread(thread int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/%s", thread, name))
	return string(text)
}

func (s status) field(name string) string { return process.StatusField(string(s), name) }

func (s status) number(name string) int {
	value, _ := strconv.Atoi(s.field(name))
	return value
}

func (s status) state() State {
	letter := s.field("State")
	if letter == "" {
		return Zombie
	}
	return states[letter[0]]
}

// sleeps counts the times that the thread has begun to wait.
func (s status) sleeps() int { return s.number("voluntary_ctxt_switches") }

// preemptions counts the times that it has given up its core though it could run.
func (s status) preemptions() int { return s.number("nonvoluntary_ctxt_switches") }

// Tracer returns the thread that traces the given one, or zero.
func Tracer(thread int) int { return readStatus(thread).number("TracerPid") }

// OwnID returns the id by which a thread knows itself. In a container that is not the one seen from outside.
func OwnID(thread int) int {
	ids := strings.Fields(readStatus(thread).field("NSpid"))
	if len(ids) == 0 {
		return thread
	}
	id, _ := strconv.Atoi(ids[len(ids)-1])
	return id
}

// processorTime is zero where the kernel does not count it.
func processorTime(thread int) time.Duration {
	first, _, _ := strings.Cut(readOfThread(thread, "schedstat"), " ")
	nanoseconds, _ := strconv.ParseInt(first, 10, 64)
	return time.Duration(nanoseconds)
}

// sleep is what the kernel shows of a thread that waits in it.
type sleep struct {
	syscall int // -1 for none, as in a page fault
	sp, pc  uint64
}

func readSleep(thread int) (_ sleep, asleep bool) {
	fields := strings.Fields(readOfThread(thread, "syscall")) // "running", or: number, arguments, sp, pc
	if len(fields) < 3 {
		return sleep{}, false
	}
	number, _ := strconv.Atoi(fields[0])
	found := sleep{syscall: number, sp: hex(fields[len(fields)-2]), pc: hex(fields[len(fields)-1])}
	return found, found.pc != 0
}

func (s sleep) registers() Registers {
	return Registers{Registers: unwind.NewRegisters(arch, s.pc, s.sp), Asleep: true}
}
