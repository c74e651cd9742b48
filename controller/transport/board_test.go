package transport

import (
	"errors"
	"slices"
	"testing"
)

func TestKnocksKeepTheirTroubleWhateverTheySay(t *testing.T) {
	const words = "the agent on n1\nhas trouble"
	board := Board(t.TempDir())
	if err := errors.Join(board.Knock(""), board.Knock(words), board.Complain(Unreachable, words)); err != nil {
		t.Fatal(err)
	}
	if knocks := board.Knocks(); !slices.Equal(knocks, []Knock{{}, {NoAgent, words}, {Unreachable, words}}) {
		t.Errorf("the knocks are %+v", knocks)
	}
}
