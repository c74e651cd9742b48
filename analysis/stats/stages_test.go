package stats

import (
	"testing"

	"unhang/cdc"
	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
)

func TestPiecesHaveEachReceiveOnce(t *testing.T) {
	const rowBits = 162
	job := sessiontest.RandomJob{Seed: 1, Ranks: 3, Steps: 2000}.Open(t).Jobs[0]
	stored := store.JobOf(job)
	stored.ForceLimits(history.Limits{Size: 20})
	h, err := job.History()
	if err != nil {
		t.Fatal(err)
	}
	receives := 0
	for rank := range h.Ranks {
		receives += int(h.Ranks[rank].Receives())
	}
	measure := func(mostOfRank, most int) cdc.Sizes {
		reader, err := stored.Order()
		if err != nil {
			t.Fatal(err)
		}
		m := newStageMeter(reader, job.Ranks)
		m.mostOfRank, m.most = mostOfRank, most
		if _, err := m.measure(stored, false); err != nil {
			t.Fatal(err)
		}
		if m.sum.Receives != receives || m.sum.Raw < receives*rowBits/8 {
			t.Errorf("%d receives measure %+v", receives, m.sum)
		}
		return m.sum
	}
	whole := measure(receives, receives)
	for _, pieces := range []cdc.Sizes{measure(10, receives), measure(receives, 10)} {
		if pieces.Gzip <= whole.Gzip {
			t.Errorf("each piece has a header, yet they take %d bytes, and the whole %d", pieces.Gzip, whole.Gzip)
		}
	}
}
