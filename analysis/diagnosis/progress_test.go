package diagnosis

import (
	"fmt"
	"testing"

	"unhang/internal/mpi"
	"unhang/internal/smm"
	"unhang/session"
)

// looper stands in the last call of a loop, in each pass of which it first posts a receive for each neighbour.
func looper(passes, neighbours uint64) *smm.Model {
	m := &smm.Model{Last: smm.Position{Site: 2, InCall: true}}
	for _, call := range []string{"Init", "Irecv", "Waitall"} {
		m.Sites = append(m.Sites, smm.Site{Place: smm.Place{Call: mpi.Named(call)}})
	}
	for _, edge := range [][3]uint64{{0, 1, 1}, {1, 1, passes * (neighbours - 1)}, {1, 2, passes}, {2, 1, passes - 1}} {
		m.Edges = append(m.Edges, smm.Edge{From: uint16(edge[0]), To: uint16(edge[1]), Times: smm.Times{Count: edge[2]}})
	}
	return m
}

func TestProgressCountsPassesAndNotNeighbours(t *testing.T) {
	s := newScene(4)
	for rank := range 4 {
		s.receive(rank, int32(rank+1)%4)
	}
	s.Models = []*smm.Model{looper(51, 2), looper(51, 4), looper(50, 4), looper(52, 2)}
	findings := Diagnose(s.Input)
	last := findings[len(findings)-1]
	if findings[0].Kind != KindDeadlock || last.Kind != KindLeastProgressed || last.Suspects.String() != "2" ||
		fmt.Sprint(last.Details) != "[Ranks 0-1 have made 51. Rank 3 has made 52.]" {
		t.Errorf("got %+v", findings)
	}
	s.Models = []*smm.Model{looper(51, 2), looper(51, 4), looper(51, 4), nil}
	if findings := Diagnose(s.Input); len(findings) != 1 {
		t.Errorf("with equal progress, got %+v", findings)
	}
}

func TestProgressIsNotComparedOnceAllHaveFinalized(t *testing.T) {
	s := newScene(3)
	for rank := range 3 {
		s.block(rank, "Finalize", noPeer, 0)
	}
	s.Models = []*smm.Model{looper(51, 2), looper(50, 2), looper(52, 2)}
	if findings := Diagnose(s.Input); len(findings) != 1 || findings[0].Kind != KindStalled {
		t.Errorf("got %+v", findings)
	}
}

func TestEqualProgressAtOneLineIsOneStanding(t *testing.T) {
	s := newScene(3)
	for rank := range 3 {
		model := looper(5, 1)
		s.Models = append(s.Models, model)
		model.Sites[model.Last.Site].ID = s.onPath(session.SiteID(1 + rank)).site
	}
	if standings := newJob(s.Input).standings(nil); len(standings) > 0 {
		t.Errorf("got %+v", standings)
	}
}
