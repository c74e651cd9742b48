package history_test

import (
	"testing"

	"unhang/internal/sessiontest"
)

func TestOnlyReceivesThatWereFreeAreOutOfOrder(t *testing.T) {
	for _, wildcard := range []bool{false, true} {
		b := sessiontest.New(t, 3)
		b.Send(1, 0, 0, 10)
		b.Send(2, 0, 0, 10)
		b.Receive(0, 2, 0, 20, wildcard)
		b.Receive(0, 1, 0, 20, wildcard)
		rank := &b.History().Ranks[0]
		if marked := rank.OutOfOrder(1) || rank.OutOfOrder(2); marked != wildcard {
			t.Errorf("with wildcards %t, a receive is marked: %t", wildcard, marked)
		}
	}
}
