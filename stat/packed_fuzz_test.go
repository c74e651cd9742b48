package stat

import (
	"encoding/json"
	"testing"
)

func FuzzPacked(f *testing.F) {
	f.Add([]byte(`{"stacks":[[{"function":"main"},{"function":"MPI_Recv","kind":"mpi"}]],"samples":[{"round":1,"ranks":"0-2","threads":[{"main":true,"frames":0}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		const ranks = 4
		var packed Packed
		if json.Unmarshal(text, &packed) != nil || packed.Check(ranks) != nil {
			return
		}
		rounds := Join(packed).Unpack(ranks, func(int) string { return "absent" })
		for _, round := range rounds {
			if len(round) != ranks || round[ranks-1].Rank != ranks-1 {
				t.Fatalf("a round is %v", round)
			}
		}
		Merge(rounds, Options{})
		Classes(rounds, Options{AllThreads: true})
	})
}
