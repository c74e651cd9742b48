package symbols

import (
	"debug/elf"
	"slices"

	"unhang/internal/flow"
)

// loops finds those of a binary's functions.
type loops struct {
	file *File
	// ends has, for each address that a jump leads back to, the end of the last such jump.
	ends map[*scope]map[uint64]uint64
}

// markHeads finds the lines that run in a loop, and are marked only before it. Where an optimiser has moved the start
// of a loop's first line out of the loop, the line goes on at the loop's head, and gfortran and clang mark only a change of line.
func (l loops) markHeads(u *unit, rows []row) {
	for i := 1; i+1 < len(rows); i++ {
		head := &rows[i]
		function, known := u.functions.find(head.Address)
		sharesAddress := rows[i-1].Address == head.Address || rows[i+1].Address == head.Address
		if head.isMarked || sharesAddress || !known || !head.isInLineOf(rows[i-1]) {
			continue
		}
		body := rows[i : i+countWithin(rows[i:], head.Address, l.of(function)[head.Address])]
		isMarked := slices.ContainsFunc(body, func(r row) bool { return r.isMarked && r.isInLineOf(*head) })
		// A loop within one line, such as an assignment to a whole array, is one run of that line.
		spansLines := slices.ContainsFunc(body, func(r row) bool { return !r.isInLineOf(*head) })
		head.beginsLoop = spansLines && !isMarked
	}
}

func (r row) isInLineOf(other row) bool { return r.Line == other.Line && r.File == other.File }

// countWithin returns how many of the first rows lie between two addresses.
func countWithin(rows []row, start, end uint64) int {
	if outside := slices.IndexFunc(rows, func(r row) bool { return r.Address < start || r.Address >= end }); outside >= 0 {
		return outside
	}
	return len(rows)
}

// around returns the head of the innermost loop in which an inlined call is made at an address, or 0.
func (l loops) around(call *scope, address uint64) (innermost uint64) {
	for head, end := range l.of(call.function) {
		isCallsOwn := call.covers(head) && call.covers(end-1)
		if head <= address && address < end && !isCallsOwn {
			innermost = max(innermost, head)
		}
	}
	return innermost
}

func (l loops) of(function *scope) map[uint64]uint64 {
	if ends, known := l.ends[function]; known || l.file.Machine != elf.EM_X86_64 {
		return ends
	}
	ends := map[uint64]uint64{}
	l.ends[function] = ends
	code, err := flow.Build(plainCode{l.file}, function.ranges)
	if err != nil {
		return ends
	}
	for from, successors := range code.Next {
		for _, to := range successors {
			if head, last := code.Blocks[to], code.Blocks[from]; head.Start <= last.Start {
				ends[head.Start] = max(ends[head.Start], last.End)
			}
		}
	}
	return ends
}

// plainCode is a flow.Image in which every call returns.
type plainCode struct{ file *File }

func (c plainCode) Bytes(address, size uint64) []byte { return c.file.Bytes(address, size) }

func (plainCode) Returns(flow.Call) bool { return true }
