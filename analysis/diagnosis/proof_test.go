package diagnosis

import (
	"testing"
	"time"

	"unhang/internal/journal"
	"unhang/session"
)

const anyRank, noPeer = journal.PeerAny, journal.PeerNone

func TestWhatIsProven(t *testing.T) {
	proven := map[string]func(scene){
		"a cycle beside a rank at work": scene.cycle,
		"large sends":                   func(s scene) { s.block(0, "Send", 1, large); s.block(1, "Send", 0, large) },
		"a send to itself":              func(s scene) { s.block(0, "Send", 0, 4) },
		"a wildcard with no rank left":  func(s scene) { s.receive(0, anyRank); s.receive(1, 0); s.block(2, "Finalize", noPeer, 0) },
		"a message that an earlier receive has": func(s scene) {
			s.done(1, "Send", 0, 4)
			s.post(0, "Irecv", 1, 4)
			s.cycle()
		},
		"a Waitall that also lacks a rank at work": func(s scene) {
			s.block(0, "Waitall", noPeer, 0, s.post(0, "Irecv", 1, 4), s.post(0, "Irecv", 2, 4))
			s.receive(1, 0)
		},
		"a barrier that also lacks a rank at work": func(s scene) { s.block(0, "Barrier", noPeer, 0); s.receive(1, 0) },
		"a small broadcast while all stand still":  func(s scene) { s.block(0, "Bcast", 0, 4); s.receive(1, 0); s.receive(2, 0) },
		"a sender that died long ago":              func(s scene) { s.receive(0, 1); s.Moment.Processes[1].Gone = true },
		"a send that could be buffered":            func(s scene) { s.block(0, "Send", 1, 8192); s.block(1, "Send", 0, 8192) },
		"a doubt beside the cycle":                 func(s scene) { s.cycle(); s.receive(2, 0); s.Moment.Processes[2].Doubt = session.InHandler },
		"a collective that failed for all": func(s scene) {
			s.block(0, "Barrier", noPeer, 0)
			s.receive(1, 0)
			s.Moment.State.Collectives[0].Failed = map[int32]uint64{0: 1, 1: 1, 2: 1}
		},
		"a cycle of ranks whose oldest sends are forgotten": func(s scene) { s.cycle(); s.Moment.State.Ranks[0].Forgotten.UpTo = 1 },
		"workers that were seen idle":                       func(s scene) { s.cycle(); s.workers(1, 1, 0) },
		"idle threads that may not call MPI":                func(s scene) { s.cycle(); s.Moment.Processes[0].Threads = 4 },
	}
	unproven := map[string]func(scene){
		"young calls":                        func(s scene) { s.cycle(); s.Moment.Time = time.Second },
		"a message on its way":               func(s scene) { s.done(1, "Bsend", 0, large); s.cycle() },
		"a slow transfer":                    func(s scene) { s.block(0, "Send", 1, large); s.receive(1, 0) },
		"small sends":                        func(s scene) { s.block(0, "Send", 1, 8); s.block(1, "Send", 0, 8) },
		"a possible sender":                  func(s scene) { s.receive(0, anyRank); s.receive(1, 0) },
		"an unrecorded rank":                 func(s scene) { s.cycle(); s.Moment.Processes[1].Recorded = false },
		"a peer in another job":              func(s scene) { s.receive(0, journal.PeerOutside); s.receive(1, 0); s.receive(2, 0) },
		"another thread":                     func(s scene) { s.cycle(); s.Moment.Processes[0].Threads, s.Moment.Processes[0].ManyThreads = 2, true },
		"a worker that was not seen idle":    func(s scene) { s.cycle(); s.workers(2, 1, 0) },
		"another thread beside idle workers": func(s scene) { s.cycle(); s.workers(1, 1, 1) },
		"a rank that nobody watched":         func(s scene) { s.cycle(); s.Moment.Processes[1].Doubt = session.NotWatched },
		"a destructor in MPI_Finalize": func(s scene) {
			s.receive(0, 1)
			s.block(1, "Finalize", noPeer, 0)
			s.Moment.Processes[1].Doubt = session.InCallback
		},
		"an unknown request": func(s scene) {
			s.block(0, "Waitany", noPeer, 0, s.post(0, "Irecv", 1, 4))
			s.Moment.State.Ranks[0].Threads[0].Reports[0].Flags = journal.UnknownRequest
			s.receive(1, 0)
		},
		"a sender whose sends are not all recorded": func(s scene) {
			s.cycle()
			s.Moment.State.Channels = []journal.Backlog{{Channel: journal.Channel{Comm: journal.World, From: 1, Tag: 7}, Count: -1}}
		},
		"buffers that a rank at work may free": func(s scene) {
			s.done(0, "Send", 2, 8192)
			s.block(0, "Send", 1, 8192)
			s.block(1, "Send", 0, 8192)
		},
		"a collective that failed for some": func(s scene) {
			s.block(0, "Barrier", noPeer, 0)
			s.receive(1, 0)
			s.Moment.State.Collectives[0].Failed = map[int32]uint64{0: 1}
		},
		"a forgotten receive, which may take a send": func(s scene) {
			s.block(0, "Send", 1, large)
			s.block(1, "Send", 0, large)
			s.Moment.State.Ranks[1].Forgotten.Partners = true
		},
		"a Waitany that also has a forgotten send": func(s scene) {
			s.block(0, "Waitany", noPeer, 0, s.post(0, "Isend", 2, large), s.post(0, "Irecv", 1, 4))
			s.receive(1, 0)
			state := &s.Moment.State.Ranks[0]
			state.Forgotten.UpTo = state.Pending[0].Operation
			state.Pending = state.Pending[1:]
		},
		"a collective that a rank may have entered and forgotten": func(s scene) {
			s.block(0, "Barrier", noPeer, 0)
			s.receive(1, 0)
			s.Moment.State.Ranks[1].Forgotten.Rounds = true
		},
		"a recent death": func(s scene) {
			s.receive(0, 1)
			s.Moment.Processes[1].Gone, s.Moment.Processes[1].GoneAt = true, 5*time.Second
		},
		"only finalizing ranks": func(s scene) { s.block(0, "Finalize", noPeer, 0); s.block(1, "Finalize", noPeer, 0) },
		"the end of a session":  func(s scene) { s.receive(0, 1); s.block(1, "Session_finalize", noPeer, 0) },
		"a wildcard that reaches another job": func(s scene) {
			world := s.Definitions.Comms[journal.World]
			world.Members = append(world.Members[:2], journal.PeerOutside)
			s.receive(0, anyRank)
			s.receive(1, 0)
		},
		"a wildcard that may take either send": func(s scene) {
			s.block(1, "Send", 0, large)
			s.block(2, "Send", 0, large)
			s.post(0, "Irecv", anyRank, large)
			s.receive(0, 2)
		},
		"the first of two sends under way": func(s scene) {
			first := s.post(0, "Isend", 1, large)
			s.post(0, "Isend", 1, large)
			s.block(0, "Waitall", noPeer, 0, first)
			s.post(1, "Irecv", 0, large)
			s.receive(1, 2)
			s.receive(2, 0)
		},
		"a Waitany with a rank at work": func(s scene) {
			s.block(0, "Waitany", noPeer, 0, s.post(0, "Irecv", 1, 4), s.post(0, "Irecv", 2, 4))
			s.receive(1, 0)
		},
		"an earlier round than the one that lacks a rank": func(s scene) {
			first := s.post(0, "Iallreduce", noPeer, large)
			s.done(0, "Ibcast", 0, 4)
			s.block(0, "Waitall", noPeer, 0, first)
			for _, rank := range []int{1, 2} {
				s.post(rank, "Iallreduce", noPeer, large)
				s.receive(rank, 0)
			}
		},
	}
	// Rank 1 may get out of each without rank 2, and then send to it.
	for call, bytes := range map[string]int64{"Gather": large, "Gatherv": 0, "Neighbor_alltoall": 0, "File_write_all": 4} {
		unproven["a slow "+call] = func(s scene) { s.block(0, call, noPeer, bytes); s.block(1, call, noPeer, bytes); s.receive(2, 1) }
	}
	for want, scenes := range map[bool]map[string]func(scene){true: proven, false: unproven} {
		for name, build := range scenes {
			s := newScene(3)
			build(s)
			if Deadlocked(s.Input) != want {
				t.Errorf("%s: want Deadlocked to be %t", name, want)
			}
			s.Moment.Outcome = session.Running
			if findings := Diagnose(s.Input); len(findings) > 0 && findings[0].Proven != want || want && len(findings) == 0 {
				t.Errorf("%s: want Proven to be %t in %+v", name, want, findings)
			}
		}
	}
}

// With an edge for each pair of ranks, none of these would fit in memory.
func TestManyRanks(t *testing.T) {
	const size = 50_000
	for name, c := range map[string]struct {
		build    func(s scene, rank int)
		suspects int
	}{
		"ring":      {func(s scene, rank int) { s.receive(rank, int32((rank+1)%size)) }, size},
		"pairs":     {func(s scene, rank int) { s.block(rank, "Send", int32(rank^1), large) }, size},
		"wildcards": {func(s scene, rank int) { s.receive(rank, anyRank) }, size},
		"half a barrier": {func(s scene, rank int) {
			if rank%2 == 0 {
				s.block(rank, "Barrier", noPeer, 0)
			} else {
				s.receive(rank, 0)
			}
		}, size/2 + 1}, // and rank 0, which owes them their messages
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(size)
			for rank := range size {
				c.build(s, rank)
			}
			if !Deadlocked(s.Input) {
				t.Error("want a proof")
			}
			if findings := Diagnose(s.Input); len(findings) != 1 || findings[0].Suspects.Len() != c.suspects || len(findings[0].Summary) > 400 {
				t.Errorf("got %.1000v", findings)
			}
		})
	}
}

// workers gives rank 0 further threads, any of which may call MPI.
func (s scene) workers(pool, idle, others int) {
	p := &s.Moment.Processes[0]
	p.ManyThreads = true
	p.Threads, p.PoolThreads, p.IdleThreads = 1+pool+others, pool, idle
}
