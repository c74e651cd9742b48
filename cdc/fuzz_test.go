package cdc

import (
	"slices"
	"testing"
)

func FuzzDecodePolls(f *testing.F) {
	fuzzBlock(f, AppendPolls, DecodePolls, goldenPolls, pollingLoop(20, 3), pollingLoop(500, 4), shuffledPolls(100, 5))
}

func FuzzDecodeMatches(f *testing.F) {
	fuzzBlock(f, AppendMatches, DecodeMatches, goldenMatches, neighbours(500))
}

// fuzzBlock checks that whatever decodes is a valid block.
func fuzzBlock[T comparable](f *testing.F, encode encoder[T], decode decoder[T], seeds ...[]T) {
	for _, seed := range seeds {
		f.Add(encode(nil, seed, Fast))
		f.Add(encode(nil, seed, Best))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		if entries, err := decode(nil, block); err == nil {
			roundTrip(t, entries, Fast, encode, decode)
		}
	})
}

func FuzzReadColumn(f *testing.F) {
	f.Add(AppendColumn(nil, []int64{1, -1 << 63, 300}, Linear), uint8(Linear))
	f.Fuzz(func(t *testing.T, src []byte, prediction uint8) {
		p := Prediction(prediction)
		values, _, err := ReadColumn(nil, src, p)
		if err != nil {
			return
		}
		if again, _, err := ReadColumn(nil, AppendColumn(nil, values, p), p); err != nil || !slices.Equal(again, values) {
			t.Fatalf("%v became %v, %v", values, again, err)
		}
	})
}

func FuzzDecompress(f *testing.F) {
	f.Add(Compress(nil, []byte("short"), Fast), uint16(5))
	f.Add(Compress(nil, AppendColumn(nil, generate(900, func(i int) int64 { return int64(i * i % 11) }), None), Best), uint16(1000))
	f.Fuzz(func(t *testing.T, src []byte, limit uint16) {
		if data, _ := Decompress(nil, src, int(limit)); len(data) > int(limit) {
			t.Fatalf("%d bytes despite a limit of %d", len(data), limit)
		}
	})
}

func FuzzApplyMoves(f *testing.F) {
	f.Add(int8(8), []byte{1, 2, 2, 0, 7, 0xfe})
	f.Fuzz(func(t *testing.T, n int8, pairs []byte) {
		moves := generate(len(pairs)/2, func(i int) Move { return Move{int32(int8(pairs[2*i])), int32(int8(pairs[2*i+1]))} })
		order, _ := ApplyMoves(nil, int(n), moves)
		for i, element := range slices.Sorted(slices.Values(order)) {
			if int(element) != i {
				t.Fatalf("%v is no permutation", order)
			}
		}
	})
}
