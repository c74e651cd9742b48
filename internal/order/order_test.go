package order

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/cdc"
	"unhang/internal/chunk"
)

func readerOf(data []byte) *Reader {
	return NewReader(chunk.Open(bytes.NewReader(data), int64(len(data))))
}

func TestChoicesSurviveFlushesAndCompaction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var writer Writer
		var encoder Encoder
		var file []byte
		want, thread, calls := map[Lane][]Choice{}, writer.Thread(7), 0
		add := func(lane Lane, choice Choice) {
			thread.Add(lane, choice)
			want[lane] = append(want[lane], choice)
		}
		t.Repeat(map[string]func(*rapid.T){
			"post": func(*rapid.T) { add(Matches, Choice{A: Never, B: AsPosted}) },
			"settle": func(t *rapid.T) {
				if i := rapid.IntRange(0, 9).Draw(t, "entry"); i < len(want[Matches]) && want[Matches][i].A == Never {
					want[Matches][i] = Choice{A: rapid.Int32Range(0, 99).Draw(t, "source"), B: 5}
					thread.Settle(uint64(i+1), want[Matches][i].A, 5)
				}
			},
			"poll": func(t *rapid.T) {
				add(Polls, Choice{rapid.Int64Min(0).Draw(t, "failed"), rapid.Int32Range(0, 9).Draw(t, "index"), rapid.Int32Range(0, 1).Draw(t, "next")})
			},
			"value": func(t *rapid.T) {
				add(rapid.SampledFrom([]Lane{Clocks, Random, Turns, Atomics}).Draw(t, "lane"), rapid.Make[Choice]().Draw(t, "choice"))
			},
			"call":  func(*rapid.T) { thread.Called(1); calls++ },
			"flush": func(*rapid.T) { file = encoder.Flush(file, 3, &writer) },
		})
		file = encoder.Flush(file, 3, &writer)
		var compact bytes.Buffer
		if err := readerOf(file).Compact(&compact, nil); err != nil {
			t.Fatal(err)
		}
		for _, reader := range []*Reader{readerOf(file), readerOf(compact.Bytes())} {
			for lane := range Late {
				if got, err := reader.All(3, 7, lane); err != nil || !slices.Equal(got, want[lane]) {
					t.Fatalf("lane %d is %v (%v), want %v", lane, got, err, want[lane])
				}
			}
			if checks, _ := reader.All(3, 7, Checks); calls > 0 && checks[len(checks)-1].Value != int64(calls) {
				t.Fatalf("the checks of %d calls are %v", calls, checks)
			}
		}
	})
}

func FuzzDecodeLane(f *testing.F) {
	for lane := range Late {
		f.Add(uint8(lane), new(coder).encode(nil, lane, []Choice{{1, 2, 1}, {9, 3, 0}}, cdc.Fast))
	}
	f.Fuzz(func(t *testing.T, lane uint8, payload []byte) {
		if choices, err := new(coder).decode(nil, Lane(lane), payload); err != nil && choices != nil {
			t.Fatal("choices beside an error")
		}
	})
}
