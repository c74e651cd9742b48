package smm

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

var recv, isend, testCall = mpi.Named("Recv"), mpi.Named("Isend"), mpi.Named("Test")

// script writes a block.
type script struct {
	journal.Block
	now int64
}

func (s *script) add(after int64, shape journal.Shape) {
	at := slices.Index(s.Shapes, shape)
	if at < 0 {
		at, s.Shapes = len(s.Shapes), append(s.Shapes, shape)
	}
	s.now += after
	s.Sequence, s.Times = append(s.Sequence, uint16(at)), append(s.Times, s.now)
}

// receive works and then waits in a call.
func (s *script) receive(site journal.SiteID, work, wait int64) {
	s.add(work, journal.Shape{Call: recv, Site: site, Peer: 1})
	s.add(wait, journal.Shape{Kind: journal.Done, Flags: journal.Returns, Call: recv, Peer: 1})
}

func (s *script) model() *Model {
	l := NewLearner(0)
	l.Learn(&s.Block, 0)
	return l.Model(s.now)
}

func TestWorkAndWaitingAreEdgesOfTheirOwn(t *testing.T) {
	var s script
	s.receive(1, 0, 5)
	for pass := range 100 {
		s.receive(2, 1000+int64(pass/99)*50_000, 300)
		s.add(10, journal.Shape{Call: isend, Site: 3, Flags: journal.Returns, Peer: 2})
	}
	s.receive(4, 0, 0)
	m := s.model()
	if calls, stages := m.Calls(), m.Stages(); !slices.Equal(calls, []uint64{1, 100, 100, 1}) || !slices.Equal(stages, []int{0, 1, 1, 2}) || m.Partners != 2 {
		t.Errorf("got the calls %v in the stages %v, and %d partners", calls, stages, m.Partners)
	}
	work := m.Edges[slices.IndexFunc(m.Edges, func(e Edge) bool { return e.From == 2 && e.To == 1 })]
	if work.Count != 99 || work.Total != 149_000 || work.Longest != 51_000 || work.LongestAt != 5+99*1310 || math.Abs(work.Detail.Histogram.Nth(50)-1000) > 100 {
		t.Errorf("the work is %+v", work)
	}
	wait := m.Edges[slices.IndexFunc(m.Edges, func(e Edge) bool { return e.From == 1 && e.InCall })]
	if wait.Count != 100 || wait.Mean() != 300 || wait.Deviation() != 0 {
		t.Errorf("the waiting is %+v", wait)
	}
}

func randomScript(t *rapid.T) *script {
	s := &script{now: rapid.Int64Range(0, 1<<36).Draw(t, "start")}
	for range rapid.IntRange(1, 200).Draw(t, "events") {
		s.add(rapid.OneOf(rapid.Int64Range(0, 20), rapid.Int64Range(0, 1<<24)).Draw(t, "gap"), journal.Shape{
			Kind: rapid.SampledFrom([]journal.Kind{journal.Enter, journal.Done, journal.Post}).Draw(t, "kind"), Call: isend,
			Flags: journal.Flags(rapid.IntRange(0, 1).Draw(t, "returns")), Site: journal.SiteID(rapid.IntRange(0, 3).Draw(t, "site")),
			Thread: uint32(rapid.IntRange(0, 1).Draw(t, "thread")),
		})
	}
	s.add(1, journal.Shape{Call: recv})
	return s
}

func TestPiecesOfABlockGiveTheSameModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, l := randomScript(t), NewLearner(0)
		for from := 0; from < len(s.Sequence); {
			end := rapid.IntRange(from+1, len(s.Sequence)).Draw(t, "end")
			l.Learn(&journal.Block{Shapes: s.Shapes[:slices.Max(s.Sequence[:end])+1], Sequence: s.Sequence[:end], Times: s.Times[:end]}, from)
			l.Model(s.Times[end-1])
			from = end
		}
		if diff := cmp.Diff(s.model(), l.Model(s.now), cmpopts.IgnoreUnexported(Model{}), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestPhasesAndHistogramsAddUpAndSurviveStoring(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := randomScript(t).model()
		m.Schedule = Schedule{1, 2, 3}
		decoded, err := Decode(m.Append(nil))
		if err != nil {
			t.Fatal(err)
		}
		for i, e := range m.Edges {
			if math.Abs(e.Deviation()-decoded.Edges[i].Deviation()) > 1 {
				t.Fatalf("%+v became %+v", e, decoded.Edges[i])
			}
			if e.Detail == nil {
				continue
			}
			var all Phase
			for _, phase := range e.Detail.Phases {
				all.Count, all.Total = all.Count+phase.Count, all.Total+phase.Total
			}
			binned := uint64(0)
			for _, count := range e.Detail.Histogram.Counts {
				binned += count
			}
			if all.Count != e.Count || all.Total != e.Total || binned != e.Count || len(e.Detail.Phases) > Phases {
				t.Fatalf("%+v has %+v", e, e.Detail)
			}
			if float64(e.Total) < notableShare*float64(m.Ended-m.Began) {
				e.Detail.Phases = nil
			}
		}
		if diff := cmp.Diff(m, decoded.Detailed(), cmpopts.IgnoreUnexported(Model{}), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Times{}, "Squares")); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAModelStopsGrowing(t *testing.T) {
	l := NewLearner(0)
	var s script
	for site := range journal.SiteID(3 * mostEdges) {
		s.Block = journal.Block{}
		s.receive(site, 1000, 1)
		s.add(1, journal.Shape{Call: recv, Site: site % 100, Thread: uint32(site)})
		l.Learn(&s.Block, 0)
	}
	m := l.Model(s.now)
	if _, err := Decode(m.Append(nil)); err != nil || !m.Partial || len(m.Sites) > mostSites+1 || len(m.Edges) > mostEdges || len(l.threads) > mostThreads+2 {
		t.Errorf("got %d sites, %d edges, %d threads, partial %t and %v", len(m.Sites), len(m.Edges), len(l.threads), m.Partial, err)
	}
}

func TestARankWaitsThoughAHelperThreadCalledLast(t *testing.T) {
	const helper = 7
	for _, c := range []struct {
		waiter, sender uint32
		want           Position
	}{{0, helper, Position{0, true, 10}}, {helper, 0, Position{1, false, 30}}} {
		var s script
		s.add(10, journal.Shape{Call: recv, Site: 1, Thread: c.waiter})
		s.add(20, journal.Shape{Call: isend, Site: 2, Flags: journal.Returns, Thread: c.sender})
		if got := s.model().Last; got != c.want {
			t.Errorf("while thread %d waits, the rank is at %+v", c.waiter, got)
		}
	}
}

func TestPollingIsNoWork(t *testing.T) {
	l := NewLearner(0)
	var s script
	s.receive(1, 0, 0)
	l.Learn(&s.Block, 0)
	// It works for 200 ms, and polls until the second is over.
	for now := int64(200_000); now < 1_000_000; now += 10_000 {
		l.Polled(0, now)
	}
	s.add(1_000_000, journal.Shape{Call: testCall, Site: 2, Flags: journal.Returns})
	l.Learn(&s.Block, 2)
	if took := l.Model(s.now).Edges[1].Total; took != 210_000 {
		t.Errorf("the code before the poll took %d", took)
	}
}

func TestOnlySleepInsideACallIsDormant(t *testing.T) {
	for name, c := range map[string]struct{ work, wait, awake, want int64 }{
		"stopped in a call": {100, 900, 200, 700}, "spinning": {100, 900, 1000, 0}, "asleep in its code": {900, 100, 100, 0},
	} {
		l := NewLearner(0)
		var s script
		s.receive(1, 1, 0)
		l.Learn(&s.Block, 0)
		l.Scheduled(s.now, 0, 0)
		s.receive(1, c.work, c.wait)
		l.Learn(&s.Block, 2)
		if l.Scheduled(s.now, c.awake/2, c.awake/2); l.Model(s.now).Schedule.Dormant != c.want {
			t.Errorf("%s: got %+v", name, l.Model(s.now).Schedule)
		}
	}
}

func TestCopiesOfASiteBecomeOne(t *testing.T) {
	var copies, one script
	for pass := range 40 {
		copies.receive(journal.SiteID(1+pass/20), 70_000, 10)
		one.receive(1, 70_000, 10)
	}
	got, err := Decode(copies.model().Append(nil))
	if err != nil {
		t.Fatal(err)
	}
	got.Rename(func(p Place) Place { p.ID = 1; return p })
	got, want := got.Detailed(), one.model()
	if len(got.Edges) != 2 || !reflect.DeepEqual(got.Calls(), want.Calls()) || got.Edges[1].Total != want.Edges[1].Total ||
		!reflect.DeepEqual(got.Edges[1].Histogram(), want.Edges[1].Histogram()) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	var s script
	for pass := range 30 {
		s.receive(journal.SiteID(pass%3), 10_000, 10)
	}
	f.Add(s.model().Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if err != nil {
			return
		}
		if len(m.Calls()) != len(m.Stages()) {
			t.Error("calls and stages differ in number")
		}
		if m.Rename(func(Place) Place { return Place{} }); len(m.Detailed().Edges) != len(m.Edges) {
			t.Error("the details belong to other edges")
		}
	})
}

// BenchmarkLearn follows a halo exchange with four neighbours.
func BenchmarkLearn(b *testing.B) {
	var s script
	for len(s.Sequence) < journal.MaxEvents-20 {
		for i := range 8 {
			s.add(int64(len(s.Sequence)%3), journal.Shape{Call: isend, Site: journal.SiteID(i / 4), Peer: int32(i % 4), Flags: journal.Returns})
		}
		s.add(30, journal.Shape{Call: mpi.Named("Waitall"), Site: 2})
		for i := range 8 {
			s.add(1, journal.Shape{Kind: journal.Done, Call: isend, Back: uint64(i + 2), Flags: journal.Flags(i / 7)})
		}
	}
	var pingPong script
	for len(pingPong.Sequence) < journal.MaxEvents-4 {
		pingPong.receive(1, 0, 1)
		pingPong.receive(2, 0, 0)
	}
	for name, s := range map[string]*script{"halo": &s, "pingpong": &pingPong} {
		b.Run(name, func(b *testing.B) {
			l := NewLearner(0)
			for b.Loop() {
				l.Learn(&s.Block, 0)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(s.Sequence)), "ns/event")
		})
	}
}
