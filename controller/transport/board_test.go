package transport

import (
	"errors"
	"slices"
	"testing"
)

func TestRequestsKeepTheirTroubleWhateverTheySay(t *testing.T) {
	const words = "the agent on n1\nhas trouble"
	board := Board(t.TempDir())
	if err := errors.Join(board.RequestPort(), board.Complain(NoAgent, words), board.Complain(Unreachable, words)); err != nil {
		t.Fatal(err)
	}
	if requests := board.Requests(); !slices.Equal(requests, []Request{{}, {NoAgent, words}, {Unreachable, words}}) {
		t.Errorf("the requests are %+v", requests)
	}
}
