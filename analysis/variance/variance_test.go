package variance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"unhang/internal/sessiontest"
)

// The lines of the generated programs.
const (
	ringLine = 10 + iota
	sendLine
	racingLine
	namedLine
	barrierLine
)

// program generates the journal of a run. Its seed decides the order of racing messages.
type program struct {
	*sessiontest.Builder
	ranks  int
	random *rand.Rand
}

func newProgram(t testing.TB, ranks int, seed uint64) program {
	return program{sessiontest.New(t, ranks), ranks, rand.New(rand.NewPCG(seed, 1))}
}

// ring has wildcards that only one message fits.
func (p program) ring(rounds int) {
	const ringTag = 9
	for range rounds {
		for rank := range p.ranks {
			p.Send(rank, (rank+1)%p.ranks, ringTag, sendLine)
		}
		for rank := range p.ranks {
			p.Receive(rank, (rank+p.ranks-1)%p.ranks, ringTag, ringLine, true)
		}
	}
}

func (p program) gather(wildcard bool, senders ...int) {
	for _, sender := range senders {
		p.Send(sender, 0, 0, sendLine)
		p.Receive(0, sender, 0, map[bool]int{true: racingLine, false: namedLine}[wildcard], wildcard)
	}
	p.Barrier(barrierLine)
}

func (p program) gatherAll(racing bool) {
	senders := make([]int, p.ranks-1)
	for i := range senders {
		senders[i] = i + 1
	}
	if racing {
		p.random.Shuffle(len(senders), func(i, j int) { senders[i], senders[j] = senders[j], senders[i] })
	}
	p.gather(racing, senders...)
}

// farm gives each task to any worker, so that the ranks' counts of events vary.
func (p program) farm(tasks int) {
	for range tasks {
		worker := 1 + p.random.IntN(p.ranks-1)
		p.Send(worker, 0, 0, sendLine)
		p.Receive(0, worker, 0, racingLine, true)
		p.Send(0, worker, 1, sendLine)
		p.Receive(worker, 0, 1, namedLine, false)
	}
	p.Barrier(barrierLine)
}

func compare(t testing.TB, runs, ranks int, generate func(run int, p program)) *Comparison {
	var c Comparison
	for run := range runs {
		p := newProgram(t, ranks, uint64(run))
		generate(run, p)
		s := p.Open(nil)
		if err := c.Add(s, s.Jobs[0]); err != nil {
			t.Fatal(err)
		}
	}
	return &c
}

func site(line int) string { return fmt.Sprint("app.c:", line) }

// subtrees counts by the definition: each label is spelled out, and nothing is hashed but the first.
func subtrees(g *graph) map[string]float64 {
	labels, counts := make([]string, len(g.vertices)), map[string]float64{}
	for v := range labels {
		labels[v] = fmt.Sprint(g.label(int32(v)))
	}
	for range height + 1 {
		next := make([]string, len(labels))
		for v, label := range labels {
			counts[label]++
			var neighbours []string
			for edge, w := range map[string]int{"before": v - 1, "after": v + 1, "link": int(g.vertices[v].link)} {
				if w >= 0 && w < len(labels) && (edge == "link" || g.kindOf(int32(w)).rank == g.kindOf(int32(v)).rank) {
					neighbours = append(neighbours, edge+labels[w])
				}
			}
			slices.Sort(neighbours)
			next[v] = fmt.Sprint("(", label, neighbours, ")")
		}
		labels = next
	}
	return counts
}

func kernel(g, h map[string]float64) (sum float64) {
	for label, count := range g {
		sum += count * h[label]
	}
	return sum
}

func TestDistanceIsThatOfTheKernel(t *testing.T) {
	for ranks := 2; ranks < 7; ranks++ {
		c := compare(t, 4, ranks, func(_ int, p program) {
			for range 12 {
				[]func(int){p.ring, p.farm, func(int) { p.gatherAll(true) }}[p.random.IntN(3)](p.random.IntN(6))
			}
		})
		distance := c.Result().Distance
		two := (&Comparison{graphs: c.graphs[:2]}).Result()
		squared := 0.0
		for _, slice := range two.Slices {
			squared += slice.Distance * slice.Distance
		}
		if math.Abs(math.Sqrt(squared)-distance[0][1]) > 1e-6 {
			t.Errorf("the slices add up to %v, the whole is %v", math.Sqrt(squared), distance[0][1])
		}
		for i := range c.graphs {
			for j := range c.graphs {
				g, h := subtrees(c.graphs[i]), subtrees(c.graphs[j])
				if want := math.Sqrt(kernel(g, g) + kernel(h, h) - 2*kernel(g, h)); distance[i][j] != want || (want == 0) != (i == j) {
					t.Errorf("%d ranks, runs %d and %d: distance %v, by the definition %v", ranks, i, j, distance[i][j], want)
				}
			}
		}
	}
}

func TestEqualRunsHaveNothingToShow(t *testing.T) {
	for _, rounds := range []int{0, 30} {
		result := compare(t, 3, 4, func(run int, p program) {
			p.File = fmt.Sprint("rebuilt", run, ".c")
			p.ring(rounds)
		}).Result()
		if slices.Max(slices.Concat(result.Distance...)) != 0 || result.First != nil || result.Earlier != nil || len(result.Causes) > 0 || result.Contents.Compared {
			t.Errorf("got %+v", result)
		}
	}
}

func TestRoundsThatTradePlacesDiffer(t *testing.T) {
	result := compare(t, 2, 3, func(run int, p program) {
		for round := range 6 {
			if round == 2+run {
				p.gather(true, 2, 1)
			} else {
				p.gather(true, 1, 2)
			}
		}
	}).Result()
	if first := result.First; result.Distance[0][1] == 0 || first == nil || first.Rank != 0 || first.N != 5 || first.Site != site(racingLine) {
		t.Errorf("distance %v, first %+v", result.Distance, first)
	}
}

func TestDistanceRisesOnlyWhereRunsRace(t *testing.T) {
	result := compare(t, 5, 5, func(_ int, p program) {
		p.ring(200)
		p.Barrier(barrierLine)
		p.farm(100)
		p.ring(200)
	}).Result()
	count := len(result.Slices)
	for i, slice := range result.Slices {
		if quiet := i < count/4 || i >= count*3/4; quiet && slice.Distance != 0 || i == count/2 && !slice.Rises {
			t.Errorf("slice %d of %d is %+v", i, count, slice)
		}
	}
	if len(result.Causes) != 1 || result.Causes[0].Site != site(racingLine) || math.Abs(result.Causes[0].Score-1) > 1e-9 {
		t.Errorf("causes are %+v", result.Causes)
	}
}

func TestFirstIsTheCauseAndNotTheLowestRank(t *testing.T) {
	result := compare(t, 2, 4, func(run int, p program) {
		// Rank 3 picks a winner, which answers the receive that rank 0 posted at the start.
		winner, loser := 1+run, 2-run
		for _, worker := range []int{winner, loser} {
			p.Send(worker, 3, 0, sendLine)
			p.Receive(3, worker, 0, racingLine, true)
		}
		p.Send(3, winner, 1, sendLine)
		p.Receive(winner, 3, 1, namedLine, false)
		p.Send(winner, 0, 2, sendLine)
		p.Receive(0, winner, 2, ringLine, true)
	}).Result()
	if first := result.First; first.Rank != 3 || first.N != 1 || result.Earlier != nil {
		t.Errorf("first is %+v, after %+v", first, result.Earlier)
	}
}

func TestARunThatStopsIsBlamedOnItsRace(t *testing.T) {
	for stopping := range 2 {
		result := compare(t, 2, 3, func(run int, p program) {
			if p.ring(5); run == stopping {
				p.gather(true, 2, 1)
				return
			}
			p.gather(true, 1, 2)
			p.ring(500)
		}).Result()
		if result.First.N != 6 || len(result.Causes) != 1 || result.Causes[0].Site != site(racingLine) {
			t.Errorf("first is %+v, causes are %+v", result.First, result.Causes)
		}
	}
}

func TestASendThatDiffersByItselfIsNamed(t *testing.T) {
	result := compare(t, 2, 3, func(run int, p program) {
		p.ring(3)
		p.Send(0, 1+run, 5, namedLine)
	}).Result()
	if result.First != nil || result.Earlier == nil || result.Earlier.Site != site(namedLine) || result.Causes[0].Site != site(namedLine) {
		t.Errorf("got %+v", result)
	}
}

func TestAPanicInAWorkerReachesTheCaller(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the panic was lost")
		}
	}()
	inParallel(3, func(int) { panic("a damaged graph") })
}

func TestACollectiveThatIsLeftEarlyStopsNoClock(t *testing.T) {
	c := compare(t, 1, 2, func(_ int, p program) {
		p.Receive(1, 0, 0, racingLine, true)
		p.Barrier(barrierLine)
		p.Send(0, 1, 0, sendLine)
	})
	if g := c.graphs[0]; slices.ContainsFunc(g.vertices, func(v vertex) bool { return v.clock == 0 }) {
		t.Errorf("vertices are %+v", g.vertices)
	}
}
