package history

import (
	"testing"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

func TestOperationThatCompletesTwiceDoesNotBecomeAReceive(t *testing.T) {
	var history RankHistory
	reader, send := newRankReader(&history, RankState{}), mpi.Named("Send")
	for _, shape := range []Shape{{Call: send}, {Kind: journal.Done, Call: send, Back: 1}, {Kind: journal.Done, Call: mpi.Named("Recv"), Back: 1}} {
		reader.addEvent(&shape, 1)
	}
	if history.Operations[0].Result.Receives() || history.Receives() != 0 {
		t.Fatalf("the result is %+v, and there are %d receives", history.Operations[0].Result, history.Receives())
	}
}
