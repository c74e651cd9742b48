package symbols

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// tailCall is a jump by which a function ends in another, and so leaves the stack.
type tailCall struct {
	address uint64 // within the jump
	from    *scope
	entry   *dwarf.Entry
}

// What DWARF 4 has in the place of DW_TAG_call_site and DW_AT_call_tail_call.
const (
	tagGNUCallSite  = dwarf.Tag(0x4109)
	attrGNUTailCall = dwarf.Attr(0x2115)
)

func (u *unit) addTailCall(entry *dwarf.Entry, from *scope) {
	if from == nil || entry.Val(dwarf.AttrCallTailCall) == nil && entry.Val(attrGNUTailCall) == nil {
		return
	}
	address, exact := entry.Val(dwarf.AttrCallPC).(uint64)
	for _, after := range []dwarf.Attr{dwarf.AttrCallReturnPC, dwarf.AttrLowpc} {
		if next, ok := entry.Val(after).(uint64); ok && !exact {
			address = next - 1
		}
	}
	u.tailCalls = append(u.tailCalls, tailCall{address, from.function, entry})
}

func (u *unit) calleeOf(call tailCall) string {
	if origin, ok := call.entry.Val(dwarf.AttrCallOrigin).(dwarf.Offset); ok {
		return u.functionName(entryAt(u.data, origin))
	}
	return u.functionName(call.entry)
}

// TailCall is for a call that returns to an address and has arrived in a wanted function. If it
// can have got there through exactly one tail call of this binary, it returns an address within that.
func (f *File) TailCall(returnAddress uint64, wanted func(function string) bool) (address uint64, ok bool) {
	Guard(func() {
		var found []uint64
		if target, direct := f.callTarget(returnAddress); direct {
			found = f.tailCallsFrom(target, wanted, map[uint64]bool{})
		} else if f.dwarf().unitAt(returnAddress-1) != nil {
			found = f.allTailCalls(wanted)
		}
		if ok = len(found) == 1; ok {
			address = found[0]
		}
	})
	return address, ok
}

// callTarget decodes the call before a return address. One through the global offset table counts as direct, to 0.
func (f *File) callTarget(returnAddress uint64) (target uint64, direct bool) {
	const longestCall = 6
	for _, p := range f.Progs {
		start := returnAddress - longestCall - p.Vaddr
		if p.Type != elf.PT_LOAD || start >= p.Filesz {
			continue
		}
		code := f.slice(p.Off+start, longestCall)
		word := binary.LittleEndian.Uint32(code[2:])
		switch {
		case f.Machine == elf.EM_AARCH64 && word>>26 == 0b100101: // bl
			return returnAddress - 4 + uint64(int32(word<<6)>>4), true
		case f.Machine == elf.EM_X86_64 && code[1] == 0xe8:
			return returnAddress + uint64(int32(word)), true
		case f.Machine == elf.EM_X86_64 && code[0] == 0xff && code[1] == 0x15:
			return 0, true
		}
	}
	return 0, false
}

func (f *File) tailCallsFrom(function uint64, wanted func(string) bool, seen map[uint64]bool) (found []uint64) {
	u := f.dwarf().unitAt(function)
	if u == nil || seen[function] {
		return nil
	}
	seen[function] = true
	from, _ := u.functions.find(function)
	for _, call := range u.tailCalls {
		if call.from != from {
			continue
		}
		callee := u.calleeOf(call)
		if wanted(callee) {
			found = append(found, call.address)
		} else if i := slices.IndexFunc(f.functions(), func(s symbol) bool { return s.name() == callee }); i >= 0 {
			found = append(found, f.tailCallsFrom(f.functions()[i].address, wanted, seen)...)
		}
	}
	return found
}

// allTailCalls is for a call through a pointer, which may lead anywhere. It gives up where reading every unit takes long.
func (f *File) allTailCalls(wanted func(string) bool) (found []uint64) {
	const mostDebugInfo = 4 << 20
	index := f.dwarf()
	if len(index.sections["info"]) > mostDebugInfo {
		return nil
	}
	seen := map[*unit]bool{nil: true}
	for _, code := range slices.Concat(index.listed, index.unlisted()) {
		if u := index.unitAt(code.start); !seen[u] {
			seen[u] = true
			for _, call := range u.tailCalls {
				if wanted(u.calleeOf(call)) {
					found = append(found, call.address)
				}
			}
		}
	}
	return found
}
