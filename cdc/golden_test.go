package cdc

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"
)

// These bytes are in users' files. If a test here fails, the format changed.

var (
	goldenPolls   = []Poll{{0, 2, true}, {0, 0, false}, {3, Whole, false}, {200, NoCompletion, false}}
	goldenMatches = []Match{{-1, -1}, {3, 7}, {-1, -1}, {-8, 9}}
)

func unhex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expectDecoded[T any](t *testing.T, block string, decode decoder[T], want []T) {
	t.Helper()
	got, err := decode(nil, unhex(t, block))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "entries", got, want)
}

func TestGoldenPollsWithAnIndexColumn(t *testing.T) {
	const block = "04" +
		"00 19 00 04 02" + "20 00 06 9003" + // unmatched
		"00 11 00 00" + // with-next
		"00 19 00 04 02" + "18 00 01 03" + // unindexed
		"00 18 00 04 00" // indices
	expect(t, "block", AppendPolls(nil, goldenPolls, Fast), unhex(t, block))
	expectDecoded(t, block, DecodePolls, goldenPolls)
}

func TestGoldenPollsWithMoves(t *testing.T) {
	slots := []int32{0, 1, 2, 0, 2, 1, 0, 2, 1}
	polls := generate(len(slots), func(i int) Poll { return Poll{Index: slots[i], WithNext: i == 6} })
	const block = "09" +
		"00 00" + "00" + // unmatched
		"00 11 00 0c" + // with-next
		"00 00" + "00" + // unindexed
		"01 21 00 00 02 02" + "11 00 08" + "10 00 02" // slots, and one move
	expect(t, "block", AppendPolls(nil, polls, Fast), unhex(t, block))
	expectDecoded(t, block, DecodePolls, polls)
}

func TestGoldenMatches(t *testing.T) {
	const block = "04" + "00 19 00 02 04" + "18 00 06 0f" + "19 00 0e 04"
	expect(t, "block", AppendMatches(nil, goldenMatches, Fast), unhex(t, block))
	expectDecoded(t, block, DecodeMatches, goldenMatches)
}

// Zstandard's encoder may change its output, so only decoding is pinned.
func TestGoldenComplementRunsAndFrame(t *testing.T) {
	const block = "64" + "01 00" +
		"88010120645d0000200002040601540402297d" + // sources
		"3e 00 00 00 02 00 00 61" // tags, by linear prediction and runs
	expectDecoded(t, block, DecodeMatches, generate(100, func(i int) Match { return Match{int32(i % 4), int32(i)} }))
}

func TestGoldenColumns(t *testing.T) {
	for p, column := range []string{None: "03 c801 9003 d804", Previous: "03 c801 c801 c801", Linear: "03 c801 00 00"} {
		expect(t, "column", AppendColumn(nil, []int64{100, 200, 300}, Prediction(p)), unhex(t, column))
	}
	expect(t, "empty blocks", slices.Concat(AppendPolls(nil, nil, Best), AppendMatches(nil, nil, Best)), []byte{0, 0})
}
