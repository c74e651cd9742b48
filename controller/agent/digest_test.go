package agent

import (
	"testing"

	"unhang/session"
)

func TestClassRemembersThatAnotherThreadCalledMPI(t *testing.T) {
	calls := make([]session.Event, recentInClass+1)
	calls[0].Thread = 1
	state := session.State{Numbers: []int{0}, Ranks: []session.RankState{{Recent: calls}}}
	c := classify(session.Part{State: state, Processes: make([]session.Process, 1)}, 1)[0]
	if len(c.State.Recent) != recentInClass || !c.Process.ManyThreads {
		t.Errorf("the class has %d calls and the process %+v", len(c.State.Recent), c.Process)
	}
}
