package order

import (
	"slices"
	"testing"
)

func TestCutEndsEachLaneAndChangesMatches(t *testing.T) {
	var writer Writer
	var encoder Encoder
	var file []byte
	for i := range int32(6) {
		thread := writer.Thread(0)
		thread.Add(Matches, Choice{A: Never + 3*(i%2), B: AsPosted})
		thread.Add(Polls, Choice{Value: int64(i), A: i, B: 1 - i%2})
		thread.Add(Random, Choice{Value: int64(i), A: i})
		thread.Add(Atomics, Choice{Value: int64(i), A: i})
		file = encoder.Flush(file, 0, &writer)
	}
	reader := readerOf(file)
	reader.Restrict(Cuts{0: {0: {Calls: 1, Polls: 1, Postings: 3, Matches: map[uint64]Choice{2: {A: 7, B: 8}}, Probe: &Choice{A: 4, B: 5}, Failures: 9}}})
	for lane, want := range map[Lane][]Choice{
		Matches: {{A: AsPosted, B: AsPosted}, {A: 1, B: AsPosted}, {A: 7, B: 8}, {A: 4, B: 5}},
		Polls:   {{0, 0, 1}, {1, 1, 0}, {9, -1, 0}},
		Random:  {{0, 0, 0}, {1, 1, 0}},
		Atomics: nil,
	} {
		if got, err := reader.All(0, 0, lane); err != nil || !slices.Equal(got, want) {
			t.Errorf("lane %d is %v, not %v (%v)", lane, got, want, err)
		}
	}
}
