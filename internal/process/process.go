// Package process reads the process table.
package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Process is one process. Its start time keeps it apart from a later one with its id.
type Process struct {
	PID, Parent int
	Started     uint64 // in clock ticks since boot
	Threads     int
	State       byte
}

// Find reads a process's entry.
func Find(pid int) (Process, bool) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := StatFields(text)
	const stateField, parentField, threadsField, startField = 0, 1, 17, 19
	if err != nil || len(fields) <= startField {
		return Process{}, false
	}
	p := Process{PID: pid, State: fields[stateField][0]}
	p.Parent, _ = strconv.Atoi(fields[parentField])
	p.Started, _ = strconv.ParseUint(fields[startField], 10, 64)
	p.Threads, _ = strconv.Atoi(fields[threadsField])
	if p.State == 'Z' && p.Threads > 1 {
		p.State = 'S' // only its main thread has ended
	}
	return p, true
}

// Alive reports whether the process still runs.
func (p Process) Alive() bool {
	now, found := Find(p.PID)
	return found && now.Started == p.Started && now.State != 'Z' && now.State != 'X'
}

// Signal signals the process if it is still the same one.
func (p Process) Signal(signal syscall.Signal) {
	if p.Alive() {
		_ = syscall.Kill(p.PID, signal)
	}
}

// All returns every living process.
func All() (all []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if p, found := Find(id); found && p.State != 'Z' {
				all = append(all, p)
			}
		}
	}
	return all
}

// Descendants returns the living processes below pid, parents first.
func Descendants(pid int) []Process {
	children := map[int][]Process{}
	for _, p := range All() {
		children[p.Parent] = append(children[p.Parent], p)
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// Program returns the path of the process's executable, or "".
func (p Process) Program() string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.PID))
	return strings.TrimSuffix(path, " (deleted)")
}

// Directory returns the process's working directory, or "".
func (p Process) Directory() string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.PID))
	return path
}

// Environment returns the variables that the process was started with.
func (p Process) Environment() map[string]string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID))
	variables := map[string]string{}
	for variable := range strings.SplitSeq(string(text), "\x00") {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}

// Arguments returns the process's command line.
func (p Process) Arguments() []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// Is reports whether both are the same process.
func (p Process) Is(other Process) bool { return p.PID == other.PID && p.Started == other.Started }
