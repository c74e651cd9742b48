package cdc

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func received(rank int32, clock uint64) Row {
	return Row{Count: 1, Flag: true, Rank: rank, Clock: clock}
}

// workedExample is the record on the slides that present CDC.
var workedExample = []Row{
	received(0, 2),
	{Count: 2},
	{Count: 1, Flag: true, Rank: 0, Clock: 13, WithNext: true},
	received(2, 8),
	received(1, 8),
	received(0, 15),
	received(1, 19),
	{Count: 3},
	received(0, 17),
	{Count: 1},
	received(0, 18),
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWorkedExample(t *testing.T) {
	expect(t, "values in the rows", 5*len(workedExample), 55)

	tables := Split(workedExample)
	expect(t, "tables", tables, Tables{
		Senders:        []int32{0, 0, 2, 1, 0, 1, 0, 0},
		Clocks:         []uint64{2, 13, 8, 8, 15, 19, 17, 18},
		WithNext:       []int64{1},
		UnmatchedAt:    []int64{1, 6, 7},
		UnmatchedCount: []int64{2, 3, 1},
	})
	kept := len(tables.WithNext) + len(tables.UnmatchedAt) + len(tables.UnmatchedCount)
	expect(t, "values in the tables", kept+len(tables.Senders)+len(tables.Clocks), 23)

	// The slides move the same three. They count from 1 and apply one move after
	// another, which makes the delays +2, +1 and -2.
	moves := Moves(LogicalOrder(tables.Clocks, tables.Senders))
	expect(t, "moves", moves, []Move{{1, 2}, {2, 0}, {7, -2}})
	expect(t, "values with moves", kept+2*len(moves), 13)
	expect(t, "marks", OutOfOrder(tables.Clocks, tables.Senders), []bool{false, false, true, true, false, true, false, false})

	predictionErrors, _, _ := ReadColumn(nil, AppendColumn(nil, []int64{2, 3, 8}, Linear), None)
	expect(t, "errors of linear prediction", predictionErrors, []int64{2, -1, 4})

	// A value takes one byte here, and so does the length of each of five columns.
	sizes := Measure(workedExample)
	expect(t, "sizes", sizes, Sizes{
		Raw: 223, Gzip: sizes.Gzip, Redundancy: 23 + 5, Permutation: 13 + 5, Prediction: 13 + 5, Zstd: 25,
		Receives: 8, Moved: 3,
	})
}

func TestEveryStageShrinksANearlyOrderedRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	var rows []Row
	for i := range uint64(20_000) {
		if random.IntN(10) == 0 {
			rows = append(rows, Row{Count: 1 + random.Uint64N(3)})
		}
		rows = append(rows, received(random.Int32N(4), 10*i+random.Uint64N(15)))
	}
	s := Measure(rows)
	if stages := []int{s.Zstd, s.Prediction, s.Permutation, s.Redundancy, s.Raw}; !slices.IsSorted(stages) || 5*s.Zstd > s.Gzip {
		t.Errorf("sizes are %+v", s)
	}
}

func TestRawRowsAreBitPacked(t *testing.T) {
	got := packRows([]Row{{Count: 1, Flag: true, Rank: -1, Clock: 1<<63 | 2}, {Count: 3}})
	want := "0100000000000000" + "fdffffff" + "0b00000000000000" + "0e" + "0000000000000000000000000000000000000000"
	expect(t, "bits", hex.EncodeToString(got), want)
}

func TestJoinUndoesSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows []Row
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			if (rows == nil || rows[len(rows)-1].Flag) && rapid.Bool().Draw(t, "fails") {
				rows = append(rows, Row{Count: rapid.Uint64Min(1).Draw(t, "count")})
				continue
			}
			row := received(rapid.Int32().Draw(t, "rank"), rapid.Uint64().Draw(t, "clock"))
			row.WithNext = rapid.Bool().Draw(t, "with next")
			rows = append(rows, row)
		}
		if got, err := Join(Split(rows)); err != nil || !slices.Equal(got, rows) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestJoinRefusesInconsistentTables(t *testing.T) {
	for _, tables := range []Tables{
		{Senders: []int32{1}},
		{UnmatchedAt: []int64{0}},
		{WithNext: []int64{0}},
		{UnmatchedAt: []int64{-1}, UnmatchedCount: []int64{1}},
		{UnmatchedAt: []int64{1}, UnmatchedCount: []int64{1}},
	} {
		if _, err := Join(tables); err == nil {
			t.Errorf("%+v was accepted", tables)
		}
	}
}

func TestMovesAreFewestAndReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reference := generate(rapid.IntRange(0, 200).Draw(t, "n"), func(i int) int32 { return int32(i) })
		order := rapid.Permutation(reference).Draw(t, "order")
		moves := Moves(order)
		if fewest := len(order) - longestAscending(order); len(moves) != fewest {
			t.Fatalf("%d moves, but %d suffice", len(moves), fewest)
		}
		if got, err := ApplyMoves(nil, len(order), moves); err != nil || !slices.Equal(got, order) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

// longestAscending is the plain quadratic method.
func longestAscending(order []int32) (longest int) {
	endingAt := make([]int, len(order))
	for i := range order {
		for j := range i {
			if order[j] < order[i] {
				endingAt[i] = max(endingAt[i], endingAt[j])
			}
		}
		endingAt[i]++
		longest = max(longest, endingAt[i])
	}
	return longest
}

func TestEqualReceivesStayInOrder(t *testing.T) {
	expect(t, "marks", OutOfOrder(make([]uint64, 100), make([]int32, 100)), make([]bool, 100))
}

func TestAnyColumnsSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOf(rapid.Int64()).Draw(t, "values")
		p := rapid.SampledFrom(predictions[:]).Draw(t, "prediction")
		got, rest, err := ReadColumn([]int64{42}, append(AppendColumn(nil, values, p), "rest"...), p)
		if err != nil || got[0] != 42 || !slices.Equal(got[1:], values) || string(rest) != "rest" {
			t.Fatalf("got %v, %q, %v", got, rest, err)
		}
	})
}

func TestCompressionGrowsByOneByteAtMostAndObeysItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "data"), rapid.IntRange(1, 5000).Draw(t, "repeats"))
		compressed := Compress([]byte("head"), data, anyEffort.Draw(t, "effort"))[len("head"):]
		if len(compressed) > len(data)+1 {
			t.Fatalf("%d bytes grew to %d", len(data), len(compressed))
		}
		if got, err := Decompress([]byte("head"), compressed, len(data)); err != nil || string(got) != "head"+string(data) {
			t.Fatalf("%d bytes did not survive: %v", len(data), err)
		}
		if _, err := Decompress(nil, compressed, len(data)-1); err == nil {
			t.Fatalf("the limit was ignored")
		}
	})
}

func TestCompressionBeyondTheWindow(t *testing.T) {
	data := AppendColumn(nil, generate(2*windowSize, func(i int) int64 { return int64(i % 1000 * (i >> 16)) }), None)
	for name, e := range efforts {
		if got, err := Decompress(nil, Compress(nil, data, e), len(data)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: %d bytes did not survive: %v", name, len(data), err)
		}
	}
}
