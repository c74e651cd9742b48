package agent

import (
	"testing"

	"unhang/rempi"
)

func TestADyingRankIsKeptUntilItsOwnHostHasSampledIt(t *testing.T) {
	dying := &rank{shared: new(rempi.Shared)}
	j := &job{dying: []*rank{dying}, samplesDeath: true}
	if j.releaseDying(); dying.shared.Sampled.Load() != 0 {
		t.Error("the rank was let go before its stack was taken")
	}
	j.kept.Final = true
	if j.releaseDying(); dying.shared.Sampled.Load() == 0 {
		t.Error("the rank still waits")
	}
}
