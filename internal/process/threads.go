package process

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Thread is what the kernel's scheduler knows of one thread.
type Thread struct {
	State     byte   // 'R' runs or could, 'S' sleeps, 'D' waits for a device
	Suspended bool   // by a signal, a debugger or a frozen control group
	Ticks     uint64 // of processor time
	Switches  uint64 // how often it has left a processor
}

func (p Process) threadFile(id int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/%s", p.PID, id, name))
	return string(text)
}

// ThreadIDs lists the process's threads.
func (p Process) ThreadIDs() (ids []int) {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		ids = append(ids, id)
	}
	return ids
}

// Thread reads one thread's entry. It is zero for a thread that has ended.
func (p Process) Thread(id int) Thread {
	const userField, systemField = 11, 12
	fields := StatFields([]byte(p.threadFile(id, "stat")))
	if len(fields) <= systemField {
		return Thread{}
	}
	status := p.threadFile(id, "status")
	number := func(text string) uint64 {
		value, _ := strconv.ParseUint(text, 10, 64)
		return value
	}
	state := fields[0][0]
	return Thread{
		State:     state,
		Suspended: p.isSuspended(id, state),
		Ticks:     number(fields[userField]) + number(fields[systemField]),
		Switches:  number(StatusField(status, "voluntary_ctxt_switches")) + number(StatusField(status, "nonvoluntary_ctxt_switches")),
	}
}

// StatFields splits the text of a stat file. It returns the fields after the name, which may hold anything.
func StatFields(text []byte) []string {
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

// StatusField returns a value from the text of a status file, or another whose lines after the first are "Name: value".
func StatusField(status, name string) string {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// A frozen thread shows as asleep, in one of these functions of the kernel.
var freezers = []string{"__refrigerator", "do_freezer_trap", "get_signal"}

func (p Process) isSuspended(id int, state byte) bool {
	if state == 'S' || state == 'D' {
		return slices.Contains(freezers, p.threadFile(id, "wchan"))
	}
	return state == 'T' || state == 't'
}

// SuspensionCheck is how often it is worth asking a process that stands still whether it is Suspended.
const SuspensionCheck = 250 * time.Millisecond

// Suspended reports whether the process is kept from running by someone else.
// One that has stopped itself, as programs do to wait for a debugger, is not.
func (p Process) Suspended() bool {
	now, found := Find(p.PID)
	return found && now.Is(p) && p.isSuspended(p.PID, now.State) && !p.stoppedItself()
}

func (p Process) stoppedItself() bool {
	// A handler of SIGTSTP stops its process on behalf of whoever sent that.
	caught, _ := strconv.ParseUint(StatusField(p.threadFile(p.PID, "status"), "SigCgt"), 16, 64)
	if caught&(1<<(syscall.SIGTSTP-1)) != 0 {
		return false
	}
	return slices.ContainsFunc(p.ThreadIDs(), func(id int) bool {
		var call int
		var arguments [3]uint64
		_, _ = fmt.Sscanf(p.threadFile(id, "syscall"), "%d %v %v %v", &call, &arguments[0], &arguments[1], &arguments[2])
		const stop = uint64(syscall.SIGSTOP)
		return call == syscall.SYS_KILL && arguments[1] == stop || call == syscall.SYS_TGKILL && arguments[2] == stop
	})
}
