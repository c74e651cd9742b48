package outliers

import (
	"math/rand/v2"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/smm"
	"unhang/session"
	"unhang/stat"
)

// simulated is a rank whose calls are made up, so that tests have exact times. A site's identity is its line.
type simulated struct {
	rank    int
	now     int64
	learner *smm.Learner
	random  *rand.Rand
}

// work takes that many microseconds, give or take a twentieth.
func (s *simulated) work(time int64) { s.now += time - time/20 + s.random.Int64N(time/10+1) }

// call makes a call that lasts so long.
func (s *simulated) call(name string, line, peer int, lasts int64) {
	enter := journal.Shape{Call: mpi.Named(name), Site: session.SiteID(line), Peer: int32(peer)}
	done := journal.Shape{Kind: journal.Done, Flags: journal.Returns, Call: enter.Call, Peer: enter.Peer}
	s.learner.Learn(&journal.Block{Shapes: []journal.Shape{enter, done}, Sequence: []uint16{0, 1}, Times: []int64{s.now, s.now + lasts}}, 0)
	s.now += lasts
}

const steps = 100

// ring runs steps of 10 ms, the code of which lies between lines 12 and 10. Each step first calls also.
func (s *simulated) ring(ranks int, also func(step int)) {
	for step := range steps {
		also(step)
		s.work(10_000)
		s.call("Send", 10, (s.rank+1)%ranks, 5)
		s.call("Recv", 11, (s.rank+ranks-1)%ranks, s.random.Int64N(2000))
		s.call("Allreduce", 12, journal.PeerNone, 100)
	}
}

func simulate(ranks int, seed uint64, program func(*simulated)) Input {
	in := Input{Outcome: session.Finished, Definitions: session.Definitions{Sites: map[session.SiteID]session.Site{}}}
	for rank := range ranks {
		s := &simulated{rank: rank, learner: smm.NewLearner(rank), random: rand.New(rand.NewPCG(seed, uint64(rank)))}
		s.call("Init", 1, journal.PeerNone, 0)
		program(s)
		s.call("Finalize", 99, journal.PeerNone, 0)
		in.Models = append(in.Models, s.learner.Model(s.now))
		in.Models[rank].Schedule.Ran = s.now // it had a core to itself
		for _, site := range in.Models[rank].Sites {
			in.Definitions.Sites[site.ID] = session.Site{ID: site.ID, Frame: stat.Frame{File: "a.c", Line: int(site.ID), Function: "main"}}
		}
	}
	return in
}

// crowd returns the stored models of a large job: a manager, and workers with 20 calls in their loop.
// They are a few hundred simulated ranks, each copy with its own speed. One is slow and one stalls.
func crowd(ranks, slow, stalled int) (stored [][]byte, definitions session.Definitions) {
	const kinds, calls = 256, 20
	in := simulate(kinds, 1, func(s *simulated) {
		for step := range steps {
			for i := range calls {
				switch {
				case s.rank == 0:
					s.call("Recv", 70, 1+(step*calls+i)%(kinds-1), 500)
				case i%5 != 4 || (step+s.rank)%3 == 0:
					if s.work(int64(50 * (i + 1))); s.rank == 1 && i == 7 {
						s.work(2000)
					}
					if s.rank == 2 && i == 3 && step == 50 {
						s.work(400_000)
					}
					s.call("Send", 20+i, 0, s.random.Int64N(100))
				}
			}
		}
	})
	random := rand.New(rand.NewPCG(2, 2))
	for rank := range ranks {
		kind := slices.Index([]int{0, slow, stalled}, rank)
		if kind < 0 {
			kind = 3 + random.IntN(kinds-3)
		}
		m, speed := *in.Models[kind], 0.98+random.Float64()/25
		m.Edges = slices.Clone(m.Edges)
		for i := range m.Edges {
			e := &m.Edges[i]
			e.Total, e.Longest, e.Squares = int64(float64(e.Total)*speed), int64(float64(e.Longest)*speed), e.Squares*speed*speed
		}
		stored = append(stored, m.Append(nil))
	}
	return stored, in.Definitions
}
