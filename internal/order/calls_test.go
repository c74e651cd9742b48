package order

import (
	"bytes"
	"testing"

	"unhang/cdc"
	"unhang/internal/chunk"
)

// FuzzReader puts any two chunks before a Reader, so that one can settle or check the other.
func FuzzReader(f *testing.F) {
	coded := func(lane Lane) []byte { return new(coder).encode(nil, lane, []Choice{{1, 2, 1}, {9, 3, 0}}, cdc.Fast) }
	f.Add(uint8(Matches), coded(Matches), uint8(Late), coded(Late))
	f.Add(uint8(Polls), coded(Polls), uint8(Checks), coded(Checks))
	read := func(data []byte) *Reader { return NewReader(chunk.Open(bytes.NewReader(data), int64(len(data)))) }
	f.Fuzz(func(t *testing.T, firstLane uint8, first []byte, secondLane uint8, second []byte) {
		reader := read(chunk.Append(chunk.Append(nil, chunk.Key{Kind: uint32(firstLane)}, first), chunk.Key{Kind: uint32(secondLane)}, second))
		calls, err := reader.Calls(0)
		var compacted bytes.Buffer
		if err != nil || reader.Compact(&compacted, nil) != nil || calls == 0 {
			return
		}
		if again, err := read(compacted.Bytes()).Calls(0); err != nil || again != calls {
			t.Fatalf("%d calls come back as %d (%v)", calls, again, err)
		}
	})
}
