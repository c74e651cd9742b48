package cdc

import (
	"errors"
	"flag"
	"math"
	"os"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

type (
	encoder[T any] func([]byte, []T, Effort) []byte
	decoder[T any] func([]T, []byte) ([]T, error)
)

// TestMain fixes the seed of the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// roundTrip checks that entries survive and that both directions append. It
// returns the size of the block.
func roundTrip[T comparable](t failer, entries []T, e Effort, encode encoder[T], decode decoder[T]) int {
	t.Helper()
	block := encode([]byte{0xAA}, entries, e)
	got, err := decode(make([]T, 1), block[1:])
	if err != nil || block[0] != 0xAA || !slices.Equal(got[1:], entries) {
		t.Fatalf("%d entries did not survive effort %d: error %v", len(entries), e, err)
	}
	return len(block) - 1
}

var anyEffort = rapid.SampledFrom([]Effort{Fast, Best})

func TestAnyPollsSurvive(t *testing.T) {
	poll := rapid.Custom(func(t *rapid.T) Poll {
		return Poll{
			Failed:   rapid.OneOf(rapid.Just[uint64](0), rapid.Uint64()).Draw(t, "failed"),
			Index:    rapid.OneOf(rapid.Int32Range(NoCompletion, 5), rapid.Int32()).Draw(t, "index"),
			WithNext: rapid.Bool().Draw(t, "with next"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		roundTrip(t, rapid.SliceOf(poll).Draw(t, "polls"), anyEffort.Draw(t, "effort"), AppendPolls, DecodePolls)
	})
}

func TestAnyCutOfAPollingLoopSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		polls := pollingLoop(rapid.IntRange(1, 3000).Draw(t, "end"), rapid.IntRange(2, 40).Draw(t, "slots"))
		polls = polls[rapid.IntRange(0, len(polls)-1).Draw(t, "start"):]
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(polls)-1), 0, 5).Draw(t, "interrupted") {
			polls[i].Index = NoCompletion
		}
		roundTrip(t, polls, anyEffort.Draw(t, "effort"), AppendPolls, DecodePolls)
	})
}

func TestAnyMatchesSurvive(t *testing.T) {
	field := rapid.OneOf(rapid.Int32Range(-8, 3), rapid.Int32())
	match := rapid.OneOf(rapid.Just(asPosted), rapid.Custom(func(t *rapid.T) Match {
		return Match{field.Draw(t, "source"), field.Draw(t, "tag")}
	}))
	rapid.Check(t, func(t *rapid.T) {
		matches := slices.Repeat(rapid.SliceOf(match).Draw(t, "matches"), rapid.IntRange(1, 50).Draw(t, "repeats"))
		roundTrip(t, matches, anyEffort.Draw(t, "effort"), AppendMatches, DecodeMatches)
	})
}

func TestRegularPatternsTakeAFewHundredBytes(t *testing.T) {
	const n, limit = 400_000, 300
	polls := map[string]func(i int) Poll{
		"Waitany in turn":  func(i int) Poll { return Poll{Index: int32(i % 6)} },
		"Waitsome of four": func(i int) Poll { return Poll{Index: int32(i % 4), WithNext: i%4 != 3} },
		"Test after three": func(int) Poll { return Poll{Failed: 3, Index: Whole} },
		"mixed":            func(i int) Poll { return Poll{Failed: uint64(i % 3), Index: int32(i*i%7) - 1} },
	}
	matches := map[string]func(i int) Match{
		"as posted":      func(int) Match { return asPosted },
		"halo":           func(i int) Match { return Match{int32(i % 4 * 1000), -1} },
		"tag of step":    func(i int) Match { return Match{int32(i % 4), int32(i / 4)} },
		"some wildcards": func(i int) Match { return Match{int32(i%5) - 1, -1} },
	}
	for effort, e := range efforts {
		for name, entry := range polls {
			if size := roundTrip(t, generate(n, entry), e, AppendPolls, DecodePolls); size > limit {
				t.Errorf("%s, %s: %d bytes", name, effort, size)
			}
		}
		for name, entry := range matches {
			if size := roundTrip(t, generate(n, entry), e, AppendMatches, DecodeMatches); size > limit {
				t.Errorf("%s, %s: %d bytes", name, effort, size)
			}
		}
	}
}

func TestMovesShrinkAPollingLoop(t *testing.T) {
	polls := pollingLoop(40_000, 4)
	// Descending groups cannot be coded as moves, and are otherwise the same.
	mirrored := slices.Clone(polls)
	for i := range mirrored {
		if mirrored[i].Index >= 0 {
			mirrored[i].Index = 3 - mirrored[i].Index
		}
	}
	for name, e := range efforts {
		moved, plain := roundTrip(t, polls, e, AppendPolls, DecodePolls), roundTrip(t, mirrored, e, AppendPolls, DecodePolls)
		if moved > plain*2/3 {
			t.Errorf("%s: %d bytes with moves, %d without", name, moved, plain)
		}
	}
}

func TestFullBlock(t *testing.T) {
	extreme := generate(MaxBlock, func(i int) Poll { return Poll{Failed: math.MaxInt64 + uint64(i%2), Index: int32(i)} })
	roundTrip(t, extreme, Fast, AppendPolls, DecodePolls)
	defer func() {
		if recover() == nil {
			t.Error("a block that no decoder accepts was written")
		}
	}()
	AppendMatches(nil, make([]Match, MaxBlock+1), Fast)
}

func TestCutOrPaddedBlocksAreRefused(t *testing.T) {
	refusesCuts(t, AppendPolls(nil, pollingLoop(2000, 4), Best), DecodePolls)
	refusesCuts(t, AppendMatches(nil, neighbours(2000), Best), DecodeMatches)
}

func refusesCuts[T any](t *testing.T, block []byte, decode decoder[T]) {
	padded := append(block, 0)
	for n := range len(padded) + 1 {
		if got, err := decode(nil, padded[:n]); n != len(block) && (!errors.Is(err, ErrCorrupt) || len(got) > 0) {
			t.Fatalf("%d of %d bytes gave %d entries and error %v", n, len(block), len(got), err)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	var group sync.WaitGroup
	for slots := 2; slots < 10; slots++ {
		group.Go(func() {
			polls := pollingLoop(5000, slots)
			for range 10 {
				if got, err := DecodePolls(nil, AppendPolls(nil, polls, Fast)); err != nil || !slices.Equal(got, polls) {
					t.Errorf("%d slots did not survive: error %v", slots, err)
				}
			}
		})
	}
	group.Wait()
}
