package unwind_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"unhang/stat/internal/cursor"
	"unhang/stat/internal/symbols"
	"unhang/stat/internal/unwind"
)

// savedProcess is a stack that testdata/arm64.c saved under QEMU.
type savedProcess struct {
	registers unwind.Registers
	memory    []unwind.Section
	table     *unwind.Table
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func loadSaved(t testing.TB, arch *unwind.Arch) (*savedProcess, *symbols.File) {
	binary, err := symbols.Parse(readFile(t, "testdata/arm64.elf"), "", "")
	if err != nil {
		t.Fatal(err)
	}
	c := cursor.At(readFile(t, "testdata/arm64.stack"), 0)
	general, sp, pc := cursor.At(c.Bytes(31*8), 0), c.Uint(8), c.Uint(8)
	p := &savedProcess{registers: unwind.NewRegisters(arch, pc, sp), table: binary.Frames}
	for register := range uint64(31) {
		p.registers.Set(register, general.Uint(8))
	}
	for c.More() {
		p.memory = append(p.memory, unwind.Section{Address: c.Uint(8), Data: c.Bytes(c.Uint(8))})
	}
	return p, binary
}

func (p *savedProcess) Read(buffer []byte, address uint64) bool {
	return slices.ContainsFunc(p.memory, func(s unwind.Section) bool {
		return copy(buffer, cursor.At(s.Data, address-s.Address).Bytes(uint64(len(buffer)))) > 0
	})
}

func (p *savedProcess) Code(pc uint64) (*unwind.Table, uint64, bool) {
	const textStart, textSize = 0x400000, 0x1000
	if pc-textStart < textSize {
		return p.table, pc, true
	}
	return nil, 0, pc == p.memory[1].Address // the signal trampoline
}

func TestARM64(t *testing.T) {
	process, binary := loadSaved(t, unwind.ARM64)
	var got []string
	for _, frame := range unwind.Walk(process, process.registers) {
		if frame.Signal {
			got = append(got, "signal")
			continue
		}
		if !frame.Exact {
			frame.PC--
		}
		for _, at := range slices.Backward(binary.Locate(frame.PC)) {
			got = append(got, fmt.Sprintf("%s:%d", at.Function, at.Line))
		}
	}
	want := []string{"leaf:40", "inlined:43", "handler:49", "signal", ":0", "call_null:53", "variable_frame:59", "_start:72"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	process.registers.SignatureBits = 0
	if frames := unwind.Walk(process, process.registers); len(frames) > 2 {
		t.Errorf("the saved return addresses are not signed: %v", frames)
	}
}

func FuzzTables(f *testing.F) {
	arm64, binary := loadSaved(f, unwind.ARM64)
	amd64, _ := loadSaved(f, unwind.AMD64)
	section := binary.Section(".eh_frame")
	seed, _ := section.Data()
	f.Add(seed, []byte{1, 0x1b, 3, 0x3b, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(_ *testing.T, frames, header []byte) {
		for _, process := range []savedProcess{*arm64, *amd64} {
			process.table = unwind.NewTable(unwind.Section{Data: frames, Address: section.Addr},
				unwind.Section{Data: header, Address: section.Addr}, func() []byte { return frames })
			unwind.Walk(&process, process.registers)
		}
	})
}
