package trace

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/mpi"
	"unhang/session"
)

// The first release wrote it from `regular plate 20 2000 720` on 16 ranks. Every later one must read it.
func released(t testing.TB) []byte {
	file, err := os.ReadFile("testdata/format1.trace")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFormat1Opens(t *testing.T) {
	trace, err := Decode(released(t))
	if err != nil {
		t.Fatal(err)
	}
	if got := trace.Count(nil); trace.Ranks != 16 || trace.Outcome != session.Finished || got != (Counts{2976, 960, 960, 1397760}) {
		t.Errorf("%d ranks, %s, %+v", trace.Ranks, trace.Outcome, got)
	}
	var last string
	for call := range trace.Calls(6) {
		if call.Is[Bytes] == 8 && call.Is[Peer] == 2 {
			last = call.Name()
		}
	}
	if last != "MPI_Bcast at regular.c:91" {
		t.Errorf("the call with the root 2 is %q", last)
	}
}

func TestEveryDamageIsNoticed(t *testing.T) {
	file := released(t)
	for i := range file {
		if _, err := Decode(file[:i]); !errors.Is(err, chunk.ErrDamaged) {
			t.Errorf("cut to %d bytes: %v", i, err)
		}
		flipped := bytes.Clone(file)
		flipped[i] ^= 0x10
		if _, err := Decode(flipped); err == nil || i > len(Magic) && !errors.Is(err, chunk.ErrDamaged) {
			t.Errorf("byte %d flipped: %v", i, err)
		}
	}
	if _, err := Decode(bytes.Replace(file, []byte("1"), []byte("12"), 1)); err == nil || !strings.Contains(err.Error(), "format 12") {
		t.Errorf("a later format: %v", err)
	}
}

func only(series Series) Value { return Value{Variants: []Variant{{Series: series}}} }

// oneLoop is a trace of one rank that makes a call again and again.
func oneLoop(call string, turns int64) (t *Trace, loop, inner *Node) {
	everyone := ListOf([]int{0})
	inner = &Node{Signature: Signature{Call: mpi.Named(call)}, Ranks: everyone, Before: []Timing{{Histogram: Histogram{{1, 0}}, Runs: 1}}}
	loop = &Node{Signature: Signature{Flags: Loop}, Ranks: everyone, Body: []*Node{inner}}
	for field := range fieldCount {
		inner.Values[field], loop.Values[field] = only(Constant(0)), only(Constant(0))
	}
	loop.Values[Turns] = only(Constant(turns))
	return &Trace{Ranks: 1, Comms: []*Family{World(1)}, Nodes: []*Node{loop}}, loop, inner
}

func reread(t *testing.T, trace *Trace) (*Trace, error) {
	file, err := trace.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return Decode(file)
}

// The checksums of these files hold.
func TestWhatWouldFillTheMemoryIsRefused(t *testing.T) {
	const turns = 1 << 40
	counting := Series{Pieces: Constant(0).Pieces, Drift: 1}
	for name, change := range map[string]func(loop, call *Node){
		"a new peer in each turn":   func(_, call *Node) { call.Values[Peer] = only(counting) },
		"an irregular order":        func(loop, _ *Node) { loop.Flags, loop.Values[Order] = Loop|Irregular, only(counting) },
		"a negative count":          func(loop, _ *Node) { loop.Values[Turns] = only(Constant(-1)) },
		"a size that overflows":     func(_, call *Node) { call.Values[Bytes] = only(Series{Pieces: counting.Pieces, Drift: turns}) },
		"a size that is an offset":  func(_, call *Node) { call.Values[Bytes].Base = Around },
		"more bins than a C struct": func(_, call *Node) { call.Before[0].Histogram = make(Histogram, mostBins+1) },
		"requests without end":      func(_, call *Node) { call.Call, call.Values[Requests] = mpi.Named("Waitall"), only(Constant(turns)) },
	} {
		trace, loop, call := oneLoop("Send", turns)
		if read, err := reread(t, trace); err != nil || read.Count(nil).Messages != turns {
			t.Fatalf("a long regular loop does not come back: %v", err)
		}
		change(loop, call)
		if _, err := reread(t, trace); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAReaderMakesNoMoreCallsThanWereCounted(t *testing.T) {
	trace, inner, _ := oneLoop("Send", 0)
	inner.Values[Turns] = only(SeriesOf([]int64{1000, -997}))
	outer := &Node{Signature: inner.Signature, Ranks: inner.Ranks, Body: trace.Nodes}
	outer.Values[Turns], trace.Nodes = only(Constant(2)), []*Node{outer}
	if _, counted := trace.Operations(); counted != 3 || len(slices.Collect(trace.Calls(0))) != 3 {
		t.Errorf("%v calls are counted and %d made", counted, len(slices.Collect(trace.Calls(0))))
	}
}

// FuzzDecode changes the body, since the checksum stops whatever changes the file.
func FuzzDecode(f *testing.F) {
	file := released(f)
	body, err := cdc.Decompress(nil, file[len(Magic)+2:len(file)-4], chunk.MaxSize)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = Decode(append([]byte(Magic), body...))
		trace, err := Decode(seal(body))
		if err != nil {
			return
		}
		again, err := trace.Encode()
		if err == nil {
			_, err = Decode(again)
		}
		if err != nil {
			t.Fatalf("what was read cannot be written and read again: %v", err)
		}
		if isSmall(trace) {
			trace.Matrix(8)
			for rank := range trace.Ranks {
				reader := trace.Read(rank)
				for i := 0; i < 1000 && reader.Next() != nil; i++ {
				}
			}
		}
	})
}

// isSmall reports whether expanding a trace is quick.
func isSmall(t *Trace) bool {
	turns := int64(t.Ranks)
	for node := range Walk(t.Nodes) {
		for _, field := range []Field{Turns, Requests} {
			most := int64(1)
			for _, variant := range node.Values[field].Variants {
				least, greatest := variant.Series.Bounds(1000)
				most = max(most, min(max(greatest, -least), 1<<20))
			}
			turns = min(turns*most, 1<<30)
		}
	}
	return t.Ranks <= 64 && turns < 1<<16
}
