package outliers

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/journal"
	"unhang/internal/smm"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

func brief(result Result) string {
	return strings.Join(each(result.Outliers, func(r Rank) string { return fmt.Sprint(r.Rank, " ", r.Kind, " ", r.Sites) }), ", ")
}

// inRing lets a ring of 16 ranks do more in each step.
func inRing(also func(s *simulated, step int)) func(*simulated) {
	return func(s *simulated) { s.ring(16, func(step int) { also(s, step) }) }
}

// takes adds work to the steps for which when holds.
func takes(time int64, when func(rank, step int) bool) func(*simulated) {
	return inRing(func(s *simulated, step int) {
		if when(s.rank, step) {
			s.work(time)
		}
	})
}

// chain is a row of ranks without a ring's last link.
func chain(work func(rank int) int64) func(*simulated) {
	return func(s *simulated) {
		for range steps {
			s.work(work(s.rank))
			if s.rank > 0 {
				s.call("Send", 10, s.rank-1, 5)
			}
			if s.rank < 15 {
				s.call("Send", 11, s.rank+1, 5)
			}
			s.call("Barrier", 12, journal.PeerNone, 100)
		}
	}
}

func farm(manage func(s *simulated, task int)) func(*simulated) {
	return func(s *simulated) {
		for task := range steps {
			if s.rank == 0 {
				s.call("Recv", 20, 1+task%15, 100)
				manage(s, task)
				s.call("Send", 21, 1+task%15, 5)
			} else {
				s.call("Recv", 30, 0, 100)
				s.work(int64(10_000 * s.random.ExpFloat64()))
				s.call("Send", 31, 0, 5)
			}
		}
	}
}

func TestWhoIsOdd(t *testing.T) {
	for name, c := range map[string]struct {
		program func(*simulated)
		want    string
	}{
		"healthy":           {takes(0, func(int, int) bool { return false }), ""},
		"slow":              {takes(6000, func(rank, _ int) bool { return rank == 5 }), "5 slow [a.c:12 a.c:10]"},
		"slow for a while":  {takes(20_000, func(rank, step int) bool { return rank == 5 && step/10 == 6 }), "5 slow [a.c:12 a.c:10]"},
		"a stall":           {takes(500_000, func(rank, step int) bool { return rank == 0 && step == 70 }), "0 stall [a.c:12 a.c:10]"},
		"all pause at once": {takes(500_000, func(_, step int) bool { return step == 70 }), ""},
		"rank 0 reads":      {takes(900_000, func(rank, step int) bool { return rank == 0 && step == 0 }), ""},
		"rank 0 writes at the end": {func(s *simulated) {
			s.ring(16, func(int) {})
			s.work(map[bool]int64{true: 900_000}[s.rank == 0])
		}, ""},
		"a slow root": {inRing(func(s *simulated, _ int) {
			s.call("Bcast", 9, 0, 5)
			s.work(map[bool]int64{true: 300_000}[s.rank == 0])
		}), "0 slow [a.c:9 a.c:10]"},
		"a few calls more where data decide": {inRing(func(s *simulated, step int) {
			for range s.random.IntN(9) {
				s.call("Barrier", 13, journal.PeerNone, 0)
			}
			if s.rank == 9 && step%10 == 0 {
				s.call("Allgatherv", 40, journal.PeerNone, 5)
			}
		}), ""},
		"another starts late": {takes(900_000, func(rank, step int) bool { return rank == 3 && step == 0 }), "3 stall [a.c:1 a.c:10]"},
		"a rank that waits": {inRing(func(s *simulated, _ int) {
			s.call("Barrier", 13, journal.PeerNone, map[bool]int64{true: 90_000}[s.rank == 4])
		}), ""},
		"another path": {inRing(func(s *simulated, step int) {
			if s.rank == 9 && step%5 == 0 {
				s.call("Send", 40, 2, 5)
			}
		}), "9 path [a.c:40 a.c:12]"},
		"a root that writes": {inRing(func(s *simulated, step int) {
			if step%10 == 9 {
				if s.call("Gather", 41, 6, 50); s.rank == 6 {
					s.work(300_000)
				}
			}
		}), ""},
		"a little slow everywhere": {func(s *simulated) {
			for i := range 50 * steps {
				s.work(map[bool]int64{true: 350, false: 200}[s.rank == 7] * int64(1+i%50/49))
				s.call("Barrier", 10+i%50, journal.PeerNone, 0)
			}
		}, "7 slow [a.c:58 a.c:59]"},
		"a boundary with more work": {chain(func(rank int) int64 { return map[bool]int64{true: 20_000, false: 10_000}[rank%15 == 0] }), ""},
		"one slow end":              {chain(func(rank int) int64 { return map[bool]int64{true: 20_000, false: 10_000}[rank == 0] }), "0 slow [a.c:12 a.c:11]"},
		"a gradient of work":        {chain(func(rank int) int64 { return 5000 + 1000*int64(rank) }), ""},
		"a manager":                 {farm(func(s *simulated, _ int) { s.work(30_000) }), ""},
		"a manager that stalls":     {farm(func(s *simulated, task int) { s.work(map[bool]int64{true: 600_000}[task == 50]) }), "0 stall [a.c:20 a.c:21]"},
	} {
		for seed := range uint64(3) {
			if result := Find(simulate(16, seed, c.program)); brief(result) != c.want || result.Unjudged != "" {
				t.Errorf("%s, seed %d: want %q, got %+v", name, seed, c.want, result.Outliers)
			}
		}
	}
}

func TestAFewRanksWithOneFaultDoNotExcuseEachOther(t *testing.T) {
	result := Find(simulate(16, 1, takes(10_000, func(rank, _ int) bool { return rank/4 == 2 })))
	if ranks := slices.Sorted(slices.Values(each(result.Outliers, func(r Rank) int { return r.Rank }))); !slices.Equal(ranks, []int{8, 9, 10, 11}) {
		t.Errorf("got %s", brief(result))
	}
}

func TestThePhaseIsIsolated(t *testing.T) {
	// Steps 60 to 79 last from about 0.67 s to 1.29 s, and a phase is 0.13 s.
	r := Find(simulate(16, 1, takes(20_000, func(rank, step int) bool { return rank == 5 && step/20 == 3 }))).Outliers[0]
	if math.Abs(r.From-0.67) > 0.14 || math.Abs(r.Until-1.29) > 0.14 || math.Abs(r.Lost-0.4) > 0.1 {
		t.Errorf("got %+v", r)
	}
}

func TestSharedCoresExcuseAHigherMeanButNotAHigherMinimum(t *testing.T) {
	program := inRing(func(s *simulated, step int) {
		if step%4 == 0 || s.rank == 5 && step%4 != 1 {
			s.work(20_000)
		}
		if s.rank == 8 {
			s.work(8000)
		}
	})
	for queued, want := range map[int64][]int{0: {5, 8}, 3000: {8}} {
		in := simulate(16, 1, program)
		for _, m := range in.Models {
			m.Schedule = smm.Schedule{Ran: 1000, Queued: queued}
		}
		if got := slices.Sorted(slices.Values(each(Find(in).Outliers, func(r Rank) int { return r.Rank }))); !slices.Equal(got, want) {
			t.Errorf("queued for %d: got %v", queued, got)
		}
	}
}

func TestABaselineExcusesAndAccuses(t *testing.T) {
	heavy := takes(10_000, func(rank, _ int) bool { return rank == 5 })
	skips := func(skipper int) func(*simulated) {
		return inRing(func(s *simulated, _ int) {
			if s.rank != skipper {
				s.call("Barrier", 13, journal.PeerNone, 0)
			}
		})
	}
	manager := func(time int64) func(*simulated) { return farm(func(s *simulated, _ int) { s.work(time) }) }
	reads := func(time int64) func(*simulated) {
		return takes(time, func(rank, step int) bool { return rank == 0 && step == 0 })
	}
	for name, c := range map[string]struct {
		good, now func(*simulated)
		goodRanks int
		want      string
	}{
		"as heavy as ever":       {heavy, heavy, 16, ""},
		"newly heavy":            {reads(0), heavy, 16, "5 slow [a.c:12 a.c:10]"},
		"another size":           {reads(0), heavy, 8, "5 slow [a.c:12 a.c:10]"},
		"the same manager":       {manager(5000), manager(5000), 16, ""},
		"a slower manager":       {manager(5000), manager(20_000), 16, "0 slow [a.c:20 a.c:21]"},
		"slower input":           {reads(100_000), reads(900_000), 16, "0 stall [a.c:1 a.c:10]"},
		"rank 0 omits a call":    {skips(-1), skips(0), 16, "0 path [a.c:13]"},
		"a slower machine":       {reads(0), takes(20_000, func(int, int) bool { return true }), 16, ""},
		"it always omitted that": {skips(3), skips(3), 16, ""},
	} {
		in := simulate(16, 1, c.now)
		in.Baseline = simulate(c.goodRanks, 2, c.good).Models
		result := Find(in)
		if brief(result) != c.want || (name == "a slower machine") != (len(result.Notes) > 0) {
			t.Errorf("%s: want %q, got %+v and %q", name, c.want, result.Outliers, result.Notes)
		}
	}
}

func TestATimeFromTheBaselineIsNotCalledThePeers(t *testing.T) {
	heavy := func(time int64) Input {
		return simulate(16, 1, takes(time, func(rank, _ int) bool { return rank == 5 }))
	}
	in := heavy(50_000)
	in.Baseline = heavy(10_000).Models
	if got := Find(in).Outliers[0].Summary; !strings.Contains(got, "its peers and the baseline suggest 20 ms") {
		t.Errorf("got %q", got)
	}
}

func TestSitesAreMatchedAcrossEdits(t *testing.T) {
	sites := func(firstID session.SiteID, lines ...int) (all []placedSite) {
		for i, line := range lines {
			all = append(all, placedSite{smm.Place{ID: firstID + session.SiteID(i)}, session.Site{Frame: stat.Frame{File: "a.c", Function: "main", Line: line}}})
		}
		return all
	}
	for want, ours := range map[string][]placedSite{
		"[1 2]": sites(1, 20, 30), // all lines have moved
		"[1 3]": sites(1, 10, 15, 20),
	} {
		matches := matchSites(ours, sites(7, 10, 20))
		if got := fmt.Sprint([]session.SiteID{matches[smm.Place{ID: 7}].ID, matches[smm.Place{ID: 8}].ID}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTooLittleIsNotJudged(t *testing.T) {
	for want, in := range map[string]Input{
		"Too few ranks": simulate(2, 1, takes(0, func(int, int) bool { return false })),
		"Too few calls": simulate(16, 1, func(s *simulated) { s.work(int64(s.rank/15) * 1e6) }),
		"0 recorded":    {},
	} {
		if result := Find(in); !strings.Contains(result.Unjudged, want) || result.Outliers == nil || len(result.Outliers) > 0 {
			t.Errorf("want %q, got %+v", want, result)
		}
	}
}

func TestChainsAreCompressed(t *testing.T) {
	g := newGraph()
	profiles := g.add(simulate(3, 1, takes(0, func(int, int) bool { return false })).Models)
	g.compress(profiles)
	// The loop's body is one region. The others are the ways in, back and out, and the two calls at which ways meet.
	regions := profiles[0].regions
	back := regions[slices.IndexFunc(regions, func(r region) bool { return r.count == steps-1 })]
	if len(g.links) != 10 || len(regions) != 6 || back.probability != 0.99 || math.Abs(float64(back.mean)-10_000) > 200 {
		t.Errorf("%d edges became %+v", len(g.links), regions)
	}
}

func integrated(p, q normal) (sum float64) {
	density := func(n normal, x float64) float64 {
		z := (x - float64(n.mean)) / float64(n.deviation)
		return math.Exp(-z*z/2) / float64(n.deviation) / math.Sqrt(2*math.Pi)
	}
	from, to := min(p.mean-6*p.deviation, q.mean-6*q.deviation), max(p.mean+6*p.deviation, q.mean+6*q.deviation)
	for x, step := float64(from), float64(min(p.deviation, q.deviation))/10; x < float64(to); x += step {
		sum += math.Abs(density(p, x)-density(q, x)) * step
	}
	return sum
}

func TestTheTableIsTheIntegral(t *testing.T) {
	normals := rapid.Custom(func(t *rapid.T) normal {
		return normal{rapid.Float32Range(0, 300).Draw(t, "mean"), rapid.Float32Range(1, 100).Draw(t, "deviation")}
	})
	rapid.Check(t, func(t *rapid.T) {
		if p, q := normals.Draw(t, "p"), normals.Draw(t, "q"); math.Abs(float64(lkNorms().between(p, q))-integrated(p, q)) > 0.05 {
			t.Fatalf("the table has %v, and the integral is %v", lkNorms().between(p, q), integrated(p, q))
		}
	})
}

func TestAnyModelsGiveAWellFormedResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		program := func(s *simulated) {
			for range rapid.IntRange(0, 40).Draw(t, "calls") {
				s.work(rapid.SampledFrom([]int64{0, 1, 1000, 30_000, 2e6}).Draw(t, "work"))
				s.call(rapid.SampledFrom([]string{"Send", "Test", "Bcast"}).Draw(t, "call"), rapid.IntRange(2, 3).Draw(t, "line"), rapid.IntRange(0, 2).Draw(t, "peer"), 7)
			}
		}
		in := simulate(rapid.IntRange(1, 6).Draw(t, "ranks"), 1, program)
		in.Baseline, in.Outcome = simulate(rapid.IntRange(0, 3).Draw(t, "good ranks"), 1, program).Models, session.Hung
		for i, m := range in.Models {
			m.Last.Site, m.Ended, m.Schedule.Dormant = uint16(rapid.IntRange(0, len(m.Sites)-1).Draw(t, "last")), m.Ended+int64(i)*1e6, int64(i/3)*1e6
		}
		in.Models = append(in.Models, nil)
		result := Find(in)
		all := slices.Concat(result.Outliers, result.Others)
		if _, err := json.Marshal(all); err != nil || !slices.IsSortedFunc(all, byScore) || slices.ContainsFunc(all, func(r Rank) bool { return r.Sites == nil || r.Score > 0 && r.Kind == "" }) {
			t.Fatalf("%v in %+v", err, all)
		}
	})
}

func decoded(t testing.TB, stored [][]byte) []*smm.Model {
	return each(stored, func(piece []byte) *smm.Model {
		m, err := smm.Decode(piece)
		if err != nil {
			t.Fatal(err)
		}
		return m
	})
}

func checkCrowd(t testing.TB, result Result) {
	if got := brief(result); got != "777 slow [a.c:26 a.c:27], 1234 stall [a.c:22 a.c:23]" && got != "1234 stall [a.c:22 a.c:23], 777 slow [a.c:26 a.c:27]" {
		t.Errorf("got %s", got)
	}
}

func TestSamplingFindsTwoRanksInACrowd(t *testing.T) {
	stored, definitions := crowd(3000, 777, 1234)
	result := Find(Input{Models: decoded(t, stored), Definitions: definitions, Outcome: session.Finished})
	checkCrowd(t, result)
	for _, odd := range result.Outliers {
		for _, other := range where(result.Others, func(r Rank) bool { return r.Rank != 0 }) {
			if other.ClusterDistance >= odd.ClusterDistance || other.NeighbourDistance >= odd.NeighbourDistance {
				t.Fatalf("%+v is no nearer than %+v", other, odd)
			}
		}
	}
}

func BenchmarkLkNorm(b *testing.B) {
	p, q := normal{100, 10}, normal{120, 25}
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			lkNorms().between(p, q)
		}
	})
	b.Run("integral", func(b *testing.B) {
		for b.Loop() {
			integrated(p, q)
		}
	})
}

// BenchmarkGeneratedModels times all that `unhang outliers` does with a session of 100,000 ranks.
func BenchmarkGeneratedModels(b *testing.B) {
	stored, definitions := crowd(100_000, 777, 1234)
	dir, err := store.Create(b.TempDir(), session.Manifest{Outcome: session.Finished})
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	check(err)
	writer, err := dir.CreateJob(session.JobInfo{Ranks: len(stored), Recorded: true})
	check(err)
	check(writer.AppendDefinitions(slices.Collect(maps.Values(definitions.Sites)), nil))
	check(writer.ReplaceAnnex(smm.Annex, maps.Collect(slices.All(stored))))
	for b.Loop() {
		s, err := session.Open(string(dir))
		check(err)
		result, err := Of(s, s.Jobs[0], nil)
		check(err)
		checkCrowd(b, result)
		s.Close()
	}
	b.ReportMetric(float64(len(decoded(b, stored[1:2])[0].Edges)), "edges/model")
}
