package memory

import (
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Limit is one bound on the memory of this process.
type Limit struct {
	Total, Free int64
	shared      bool   // other processes count against it too
	source      string // follows the size, as in "the 2 GiB that this host has"
	remedy      func(enough int64) string
}

var unlimited = Limit{Total: math.MaxInt64, Free: math.MaxInt64 / 2, remedy: func(int64) string { return "" }}

func (l Limit) isSharedWithJob() bool { return l.shared && besideJob.Load() }

func (l Limit) usable() int64 {
	if l.isSharedWithJob() {
		return l.Free / 2
	}
	return l.Free
}

func hostLimits(root fs.FS) []Limit {
	host := readNumbers(root, "proc/meminfo")
	available, known := host["MemAvailable"]
	if !known {
		return nil
	}
	return []Limit{{
		Total: host["MemTotal"] + host["SwapTotal"], Free: available + host["SwapFree"] + readHeap().free, shared: true,
		source: "that this host has",
		remedy: func(int64) string { return "Try again when more is free" },
	}}
}

// heapArena is the step in which Go reserves address space.
const heapArena = 64 * mebibyte

func processLimits(root fs.FS) (limits []Limit) {
	status, heap := readNumbers(root, "proc/self/status"), readHeap()
	for _, each := range []struct {
		resource int
		command  string
		used     int64
	}{
		{unix.RLIMIT_AS, "ulimit -v", status["VmSize"] + heapArena},
		{unix.RLIMIT_DATA, "ulimit -d", status["VmData"]},
	} {
		var limit unix.Rlimit
		if unix.Getrlimit(each.resource, &limit) != nil || limit.Cur > math.MaxInt64/2 {
			continue
		}
		// Go keeps what it has returned to the kernel mapped, and uses that again.
		limits = append(limits, Limit{
			Total: int64(limit.Cur), Free: int64(limit.Cur) - each.used + heap.free + heap.released,
			source: fmt.Sprintf("that `%s` allows", each.command),
			remedy: func(enough int64) string {
				if each.resource == unix.RLIMIT_AS {
					enough = max(enough+reservedAtStart(int64(limit.Cur)), alwaysStarts)
				}
				return fmt.Sprintf("Raise the limit, as with `%s %d`", each.command, enough>>10)
			},
		})
	}
	return limits
}

// readNumbers reads lines such as "VmSize: 12 kB" or "active_file 4096". A file that cannot be read has none.
func readNumbers(root fs.FS, name string) map[string]int64 {
	text, _ := fs.ReadFile(root, name)
	numbers := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		number, err := strconv.ParseInt(words[1], 10, 64)
		if err != nil {
			continue
		}
		if words[len(words)-1] == "kB" {
			number <<= 10
		}
		numbers[strings.TrimSuffix(words[0], ":")] = number
	}
	return numbers
}
