package memory

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func softLimit(resource int) (bytes int64, limited bool) {
	var limit unix.Rlimit
	err := unix.Getrlimit(resource, &limit)
	return int64(limit.Cur), err == nil && limit.Cur <= math.MaxInt64/2
}

// reusable counts what Go has returned to the kernel too, since that stays mapped.
func (h heap) reusable() int64 { return h.free + h.released }

func dataLimits(root fs.FS) []Limit {
	total, limited := softLimit(unix.RLIMIT_DATA)
	if !limited {
		return nil
	}
	return []Limit{{
		Total: total, Free: total - readNumbers(root, "proc/self/status")["VmData"] + readHeap().reusable(),
		source: "that `ulimit -d` allows",
		remedy: func(enough int64) string { return fmt.Sprintf("Raise the limit, as with `ulimit -d %d`", enough>>10) },
	}}
}

// heapArena is the step in which Go reserves address space for its heap.
const heapArena = 64 * mebibyte

func addressSpaceLimits(root fs.FS) []Limit {
	total, limited := softLimit(unix.RLIMIT_AS)
	if !limited {
		return nil
	}
	heap := readHeap()
	left := total - readNumbers(root, "proc/self/status")["VmSize"]
	left -= left/64 + 2*mebibyte // the collector's tables lie outside the heap
	return []Limit{{
		Total: total, Free: max(0, left)/heapArena*heapArena + restOfArena(root, heap) + heap.reusable(),
		source: "that `ulimit -v` allows",
		remedy: func(enough int64) string {
			enough = max(enough+heapArena+reservedAtStart(total), alwaysStarts)
			return fmt.Sprintf("Raise the limit, as with `ulimit -v %d`", enough>>10)
		},
	}}
}

// restOfArena returns what is reserved right after the heap, and not yet part of it.
func restOfArena(root fs.FS, h heap) int64 {
	maps, _ := fs.ReadFile(root, "proc/self/maps")
	inHeap := int64(uintptr(unsafe.Pointer(unsafe.SliceData(maps))))
	for line := range strings.Lines(string(maps)) {
		var begin, end int64
		var access string
		_, err := fmt.Sscanf(line, "%x-%x %s", &begin, &end, &access)
		followsHeap := begin > inHeap && begin < inHeap+h.mapped
		if err == nil && followsHeap && access == "---p" {
			return min(end-begin, heapArena)
		}
	}
	return 0
}
