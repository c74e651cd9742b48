package symbols

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// Callee returns the function that the instruction before a return address calls, unless that call is indirect.
// One in another binary has only its name, which ends in "@plt".
func (f *File) Callee(returnAddress uint64) (at Location, address uint64, found bool) {
	Guard(func() {
		address, found = f.directTarget(returnAddress)
		if !found {
			return
		}
		// The bytes of another instruction may look like a call, but hardly like one to a function's start.
		_, isStart := slices.BinarySearchFunc(f.functions(), address, func(s symbol, wanted uint64) int { return cmp.Compare(s.address, wanted) })
		at = f.Locate(address)[0]
		found = isStart || strings.HasSuffix(at.Function, "@plt")
	})
	return at, address, found && at.Function != ""
}

func (f *File) directTarget(returnAddress uint64) (uint64, bool) {
	const callX86, branchAndLink = 0xe8, 0b100101
	code := f.codeBefore(returnAddress, 5)
	if len(code) < 5 {
		return 0, false
	}
	word := binary.LittleEndian.Uint32(code[1:])
	if f.Machine == elf.EM_AARCH64 {
		return returnAddress - 4 + uint64(int32(word<<6)>>4), word>>26 == branchAndLink
	}
	return returnAddress + uint64(int32(word)), f.Machine == elf.EM_X86_64 && code[0] == callX86
}

func (f *File) codeBefore(address, size uint64) []byte {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Vaddr+size <= address && address <= p.Vaddr+p.Filesz {
			return f.slice(p.Off+address-size-p.Vaddr, size)
		}
	}
	return nil
}
