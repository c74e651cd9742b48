package flow

import (
	"encoding/binary"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const (
	mostCases = 4096
	// A table is named this many instructions before its jump at most, unless a register holds it throughout a loop.
	dispatchLength = 8
)

// cases returns the places that an indirect jump can go to by the table of a switch. Without any, it leaves the function.
func (b *builder) cases(jump int) []uint64 {
	adds := false // the entries of position-independent code are offsets from the table
	var bases []x86asm.Arg
	for i := jump; i >= max(0, jump-dispatchLength) && (i == jump || !b.endsBlock(i)); i-- {
		in := &b.code[i]
		if in.Op == x86asm.ADD && !adds && in.Args[0] == b.code[jump].Args[0] {
			adds = true
			bases = []x86asm.Arg{in.Args[1], in.Args[0]}
		}
		if table := in.memory(); table != 0 && (in.Op == x86asm.LEA) == adds {
			if targets := b.readTable(table, adds); len(targets) > 0 {
				return targets
			}
		}
	}
	for back := range len(b.code) {
		in := &b.code[(jump-back+len(b.code))%len(b.code)]
		if in.Op == x86asm.LEA && slices.Contains(bases, in.Args[0]) {
			if targets := b.readTable(in.memory(), true); len(targets) > 0 {
				return targets
			}
		}
	}
	return nil
}

// readTable reads up to the first entry that is no instruction of the function, or up to other data that the function names.
func (b *builder) readTable(table uint64, isRelative bool) (targets []uint64) {
	size := uint64(8)
	if isRelative {
		size = 4
	}
	for at := table; at < table+mostCases*size && (at == table || !b.named[at]); at += size {
		entry := b.image.Bytes(at, size)
		if uint64(len(entry)) < size {
			break
		}
		target := table + uint64(int32(binary.LittleEndian.Uint32(entry)))
		if !isRelative {
			target = binary.LittleEndian.Uint64(entry)
		}
		if _, isInside := b.index[target]; isInside {
			targets = append(targets, target)
		} else if isUnreachable := slices.ContainsFunc(b.ranges, func(r [2]uint64) bool { return r[1] == target }); !isUnreachable {
			break
		}
	}
	return targets
}
