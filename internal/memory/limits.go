package memory

import (
	"io/fs"
	"math"
	"strconv"
	"strings"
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
