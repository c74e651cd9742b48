package symbols

import (
	"debug/elf"
	"slices"

	"unhang/internal/flow"
)

// markLoopHeads finds the lines that run in a loop, and are marked only before it. Where an optimiser has moved the start
// of a loop's first line out of the loop, the line goes on at the loop's head, and gfortran and clang mark only a change of line.
func (f *File) markLoopHeads(u *unit, rows []row) {
	if u == nil || f.Machine != elf.EM_X86_64 {
		return
	}
	loops := map[*scope]map[uint64]uint64{}
	for i := 1; i+1 < len(rows); i++ {
		head := &rows[i]
		function, known := u.functions.find(head.Address)
		sharesAddress := rows[i-1].Address == head.Address || rows[i+1].Address == head.Address
		if head.isMarked || sharesAddress || !known || !head.isInLineOf(rows[i-1]) {
			continue
		}
		if loops[function] == nil {
			loops[function] = f.loopsOf(function)
		}
		body := rows[i : i+countWithin(rows[i:], head.Address, loops[function][head.Address])]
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

// loopsOf returns, for each address that a jump leads back to, the end of the last such jump.
func (f *File) loopsOf(function *scope) map[uint64]uint64 {
	ends := map[uint64]uint64{}
	code, err := flow.Build(plainCode{f}, function.ranges)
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
