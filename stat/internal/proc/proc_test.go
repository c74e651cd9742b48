package proc

import (
	"slices"
	"testing"
)

const someMaps = `1000-2000 r-xp 00003000 fe:00 42                         /a b/c\012d (deleted)
4000-5000 rw-p 00000000 00:00 0
`

func TestMaps(t *testing.T) {
	maps := parseMaps(someMaps)
	want := Maps{
		{Start: 0x1000, End: 0x2000, Offset: 0x3000, Device: "fe:00", Inode: 42, Readable: true, Executable: true, Path: "/a b/c\nd", Deleted: true},
		{Start: 0x4000, End: 0x5000, Device: "00:00", Readable: true},
	}
	if !slices.Equal(maps, want) {
		t.Errorf("got %+v", maps)
	}
	if maps.Find(0x1fff) != &maps[0] || maps.Find(0x2000) != nil || maps.Find(0x5000) != nil {
		t.Error("Find is off at the end of a mapping")
	}
}

func FuzzMaps(f *testing.F) {
	f.Add(someMaps)
	f.Fuzz(func(_ *testing.T, text string) { parseMaps(text).Find(0x1000) })
}
