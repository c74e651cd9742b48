// Package proc reads a Linux process: its threads, mappings, memory and registers.
package proc

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"unhang/internal/process"

	"golang.org/x/sys/unix"
)

// State is what the scheduler says of a thread.
type State string

// The states that need handling of their own.
const (
	DiskWait State = "disk wait"
	Zombie   State = "zombie"
	running  State = "running"
	stopped  State = "stopped"
	traced   State = "traced"
)

var states = map[byte]State{
	'R': running, 'S': "sleeping", 'D': DiskWait, 'T': stopped, 't': traced,
	'Z': Zombie, 'X': Zombie, 'I': "idle", 'P': "parked",
}

// Thread is one thread of a process.
type Thread struct {
	ID    int
	Name  string
	State State
}

// Threads lists a process's threads, the main one first. It is empty if the process is gone.
func Threads(pid int) []Thread {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	var threads []Thread
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		if thread, ok := readThread(pid, id); ok {
			threads = append(threads, thread)
		}
	}
	// Ids are handed out in ascending order, and wrap around.
	slices.SortFunc(threads, func(a, b Thread) int { return int(uint32(a.ID-pid)) - int(uint32(b.ID-pid)) })
	return threads
}

func readThread(pid, id int) (Thread, bool) {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/stat", pid, id))
	nameStart, nameEnd := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if nameStart < 0 || nameEnd < nameStart || nameEnd+2 >= len(line) {
		return Thread{}, false
	}
	return Thread{ID: id, Name: string(line[nameStart+1 : nameEnd]), State: states[line[nameEnd+2]]}, true
}

// Started returns a time just after a process began, or the present if it is gone.
func Started(pid int) time.Time {
	const tick, startField = 10 * time.Millisecond, 19 // counted from the one after the name
	fields := process.StatFields([]byte(readOfThread(pid, "stat")))
	var uptime unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return time.Now()
	}
	ticks, _ := strconv.Atoi(fields[startField])
	age := time.Duration(uptime.Nano()) - time.Duration(ticks+1)*tick
	return time.Now().Add(-age)
}

// Mapping is a range of an address space.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file
	Device     string
	Inode      uint64
	Readable   bool
	Executable bool
	Path       string // of a file, or a name such as "[vdso]", or empty
	Deleted    bool   // Path no longer leads to this file
}

// Maps is an address space, in ascending order.
type Maps []Mapping

// ReadMaps returns the address space of a thread that has not exited.
func ReadMaps(thread int) (Maps, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", thread))
	return parseMaps(string(text)), err
}

func parseMaps(text string) Maps {
	var maps Maps
	for line := range strings.Lines(text) {
		// start-end permissions offset device inode path
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 5 {
			continue
		}
		start, end, _ := strings.Cut(fields[0], "-")
		m := Mapping{Start: hex(start), End: hex(end), Offset: hex(fields[2]), Executable: strings.Contains(fields[1], "x")}
		m.Readable = strings.HasPrefix(fields[1], "r")
		m.Device = fields[3]
		m.Inode, _ = strconv.ParseUint(fields[4], 10, 64)
		if len(fields) == 6 {
			m.Path, m.Deleted = strings.CutSuffix(strings.TrimLeft(fields[5], " "), " (deleted)")
			m.Path = strings.ReplaceAll(m.Path, `\012`, "\n")
		}
		maps = append(maps, m)
	}
	return maps
}

func hex(text string) uint64 {
	value, _ := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	return value
}

// Find returns the mapping that holds an address, or nil.
func (maps Maps) Find(address uint64) *Mapping {
	i := sort.Search(len(maps), func(i int) bool { return maps[i].End > address })
	if i == len(maps) || maps[i].Start > address {
		return nil
	}
	return &maps[i]
}

// Files lists the paths under which the file behind a thread's mapping may be found.
func (m *Mapping) Files(thread int) []string {
	dir := fmt.Sprintf("/proc/%d/", thread)
	var paths []string
	if program, _ := os.Readlink(dir + "exe"); strings.TrimSuffix(program, " (deleted)") == m.Path {
		paths = append(paths, dir+"exe")
	}
	if !m.Deleted {
		paths = append(paths, dir+"root"+m.Path) // the process may be in a container
	}
	return append(paths, fmt.Sprintf("%smap_files/%x-%x", dir, m.Start, m.End)) // needs privileges
}
