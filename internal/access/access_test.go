package access

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"unhang/cdc"
	"unhang/internal/journal"
)

func randomPiece(random *rand.Rand) Piece {
	piece := Piece{Definitions{[]File{{Path: "/a", Inode: random.Uint64()}}, []Origin{{"write", 3, 5}}, []View{{8, []int64{0, 4, 0, 4, 0, 0}}}}, random.IntN(2) == 0, nil}
	point := func() Point { return Point{random.Int64(), random.Int64N(9) - 1, random.Int64()} }
	for range 1 + random.IntN(50) {
		piece.Records = append(piece.Records, Record{
			Kind(random.IntN(8)), Flags(random.IntN(64)), random.Int32(), random.Int32(), random.Int32(), random.Int32(),
			journal.CommID(random.Uint64()), random.Int64(), random.Int64(), point(), point(),
		})
	}
	return piece
}

func TestPiecesSurviveTheCodec(t *testing.T) {
	var decoded Piece
	for seed := range uint64(200) {
		piece := randomPiece(rand.New(rand.NewPCG(seed, 0)))
		if err := decoded.Decode(piece.Encode()); err != nil || !reflect.DeepEqual(piece, decoded) {
			t.Fatalf("seed %d: %v\n%+v\n%+v", seed, err, piece, decoded)
		}
	}
}

func TestDefinitionsWithoutEndAreRefused(t *testing.T) {
	header := `{"files":[` + strings.Repeat("{},", mostDefinitions) + "{}]}"
	raw := append(binary.AppendUvarint(nil, uint64(len(header))), header...)
	var piece Piece
	if err := piece.Decode(cdc.Compress(nil, raw, cdc.Fast)); !errors.Is(err, ErrDamaged) || piece.Files != nil {
		t.Errorf("%d files, %v", len(piece.Files), err)
	}
}

func FuzzDecode(f *testing.F) {
	piece := randomPiece(rand.New(rand.NewPCG(1, 0)))
	f.Add(piece.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Piece
		if first.Decode(data) == nil && (second.Decode(first.Encode()) != nil || !slices.Equal(first.Records, second.Records)) {
			t.Fatal("what was decoded does not survive the codec")
		}
	})
}

// Real MPI checks every constructor in internal/acceptance.
func TestRangesJoinAcrossTiles(t *testing.T) {
	layout, err := View{100, []int64{vector, 8, 0, 12, 3, 1, 2, 1, 2, gapless, 4, 0, 4, 0, 0}}.Layout(100)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := slices.Collect(layout.Ranges(2, 12)), []Range{{102, 104}, {108, 116}, {120, 122}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzLayout(f *testing.F) {
	f.Add([]byte{vector, 8, 0, 12, 3, 1, 2, 1, 2, gapless, 4, 0, 4, 0, 0})
	f.Add([]byte{darray, 8, 0, 32, 8, 1, 2, 1, 1, 8, 0, 2, 2, 0, gapless, 4, 0, 4, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		var view View
		for _, word := range data {
			view.Type = append(view.Type, int64(int8(word)))
		}
		layout, err := view.Layout(1000)
		if err != nil || layout.size == 0 {
			return
		}
		var total int64
		for r := range layout.Ranges(3, 50) {
			total += r.End - r.Start
		}
		if total != 50 {
			t.Fatalf("the ranges hold %d bytes", total)
		}
	})
}

// The hosts here are simulated: these are the facts that their kernels would report.
func TestIdentify(t *testing.T) {
	const ext4, nfs, lustre = 0xef53, 0x6969, 0x0bd00bd0
	on := func(kernel, path string, filesystem, device, handle uint64) File {
		return File{Path: path, Kernel: kernel, Filesystem: filesystem, Device: device, Inode: 12, Handle: handle}
	}
	for name, c := range map[string]struct {
		a, b File
		same bool
	}{
		"hard link":                {on("a", "/x", ext4, 1, 7), on("a", "/y", ext4, 1, 7), true},
		"inode used again":         {on("a", "/x", ext4, 1, 7), on("a", "/x", ext4, 1, 8), false},
		"two disks":                {on("a", "/x", ext4, 1, 7), on("a", "/y", ext4, 2, 7), false},
		"scratch disks of a clone": {on("a", "/tmp/x", ext4, 1, 7), on("b", "/tmp/x", ext4, 1, 7), false},
		"two mount points":         {on("a", "/p/x", lustre, 40, 7), on("b", "/q/y", lustre, 51, 7), true},
		"replaced on the server":   {on("a", "/p/x", nfs, 40, 7), on("b", "/p/x", nfs, 51, 8), false},
		"no handles":               {on("a", "/p/x", nfs, 40, 0), on("b", "/p/x", nfs, 51, 0), true},
		"two servers, no handles":  {on("a", "/p/x", nfs, 40, 0), on("b", "/q/x", nfs, 51, 0), false},
		"server and client":        {on("a", "/home/x", ext4, 1, 7), on("b", "/home/x", nfs, 51, 9), true},
		"FUSE":                     {on("a", "/p/x", fuse, 40, 7), on("b", "/p/x", fuse, 51, 8), true},
	} {
		if first := Identify([]File{c.a, c.b}); first[0] != 0 || (first[1] == 0) != c.same {
			t.Errorf("%s: %v", name, first)
		}
	}
}
