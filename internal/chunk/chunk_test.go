package chunk

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func open(data []byte) *File { return Open(bytes.NewReader(data), int64(len(data))) }

func TestDamageNeverChangesAChunkUnnoticed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		payloads := rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 1, 5).Draw(t, "payloads")
		var data []byte
		for i, payload := range payloads {
			data = Append(data, Key{1, uint32(i), 1 << 31}, payload)
		}
		if file := open(data); len(file.Entries) != len(payloads) || file.Rest != 0 {
			t.Fatalf("%d chunks and %d more bytes", len(file.Entries), file.Rest)
		}
		if place := rapid.IntRange(0, len(data)-1).Draw(t, "place"); rapid.Bool().Draw(t, "cut") {
			if data = data[:place]; open(data).Broken {
				t.Fatal("a file that is cut short counts as broken")
			}
		} else {
			data[place] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		file, intact := open(data), 0
		for i, entry := range file.Entries {
			if payload, err := file.Read(entry); err == nil {
				if intact++; entry.Key != (Key{1, uint32(i), 1 << 31}) || !bytes.Equal(payload, payloads[i]) {
					t.Fatalf("chunk %d reads as %v %v", i, entry.Key, payload)
				}
			}
		}
		if intact == len(payloads) {
			t.Fatal("the damage went unnoticed")
		}
	})
}

func FuzzOpen(f *testing.F) {
	f.Add(Append(nil, Key{1, 2, 3}, []byte("payload")))
	f.Add(make([]byte, 64))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := open(data)
		for _, entry := range file.Entries {
			if payload, err := file.Read(entry); err == nil && len(payload) != entry.Size {
				t.Fatalf("read %d of %d bytes", len(payload), entry.Size)
			}
		}
	})
}
