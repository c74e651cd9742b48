package python

import (
	"testing"

	"unhang/stat/internal/cursor"
	"unhang/stat/internal/variable"
)

// memory starts at address zero, so that a fuzzer easily makes pointers into it.
type memory []byte

func (m memory) Read(buffer []byte, address uint64) bool {
	return copy(buffer, cursor.At(m, address).Bytes(uint64(len(buffer)))) == len(buffer)
}

// FuzzStack starts from lists that all run in a circle.
func FuzzStack(f *testing.F) {
	for minor := range byte(7) {
		circle := make([]byte, 1024)
		for i := 0; i < len(circle); i += 8 {
			circle[i] = 8
		}
		circle[2] = 9 + minor
		f.Add(circle)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		if interpreter := Find(memory(data), func(string) (uint64, bool) { return 0, true }); interpreter != nil {
			interpreter.Stack(func(uint64) bool { return true })
			scope := Frame{interpreter: interpreter, address: 8, code: 8}.Scope(func(uint64) bool { return true })
			scope.All(200)
			scope.Lookup(variable.Path{Steps: []variable.Step{{Member: "a"}, {Indexes: []int64{1}}}})
			interpreter.describe(16, asked)
		}
	})
}

func FuzzLineTables(f *testing.F) {
	f.Add([]byte{0xf0, 0x43, 0x01, 0x80, 0x00, 0xd8}, 2)
	f.Fuzz(func(_ *testing.T, table []byte, position int) {
		searchLnotab(table, position)
		searchLineTable(table, position)
		searchLocationTable(table, position)
	})
}
