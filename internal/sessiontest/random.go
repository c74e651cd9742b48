package sessiontest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/spool"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// RandomJob describes a made-up run that obeys MPI's rules. It has blocking, nonblocking and synchronous messages,
// wildcards whose matches show late, both kinds of probe, and collectives. It ends in the midst of them.
type RandomJob struct {
	Seed         uint64
	Ranks, Steps int
	// Hosts share the ranks among them. Their clocks differ by Skew microseconds each, and an event takes one.
	Hosts int
	Skew  int64
	// CheckpointEvery is the mean number of steps between two checkpoints. With 0 there are none, as in format 1.
	CheckpointEvery int
	// JournalLimit is each host's, in bytes, or 0.
	JournalLimit int64
	// Leaks makes some sends and receives that are never waited for, and some messages that nobody takes.
	Leaks bool
}

const randomSites = 8

// Write stores the job's session, and returns its directory.
func (r RandomJob) Write(t testing.TB) string {
	s := &simulation{RandomJob: r, t: t, random: rand.New(rand.NewPCG(r.Seed, 1)), world: &session.Comm{ID: journal.World}}
	dir := s.create()
	for range r.Steps {
		s.step(s.ranks[s.random.IntN(r.Ranks)])
		s.storeState(s.hosts[s.random.IntN(len(s.hosts))])
	}
	for _, rank := range s.ranks {
		s.flush(rank)
	}
	return string(dir)
}

// Open is Write, and opens the session.
func (r RandomJob) Open(t testing.TB) *session.Session { return Open(t, r.Write(t)) }

// Open opens a session until the end of the test.
func Open(t testing.TB, path string) *session.Session {
	s, err := session.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

type simulation struct {
	RandomJob
	t      testing.TB
	random *rand.Rand
	world  *session.Comm
	hosts  []*simulatedHost
	ranks  []*simulatedRank
	rounds []journal.Shape // the collectives that all ranks make, in this order
	now    int64
}

type simulatedHost struct {
	writer  *store.JobWriter
	tracker *journal.Tracker
	ranks   []*simulatedRank
	skew    int64
}

type simulatedRank struct {
	number int32
	host   *simulatedHost
	block  journal.Block
	begun  uint64

	arrived  []*request // sends that no receive has matched
	posted   []*request // receives that have no message
	pending  []*request // to be waited for
	probed   []*request // matched probes
	inside   *request   // a blocking collective
	entered  int        // rounds
	unproven []*request // wildcards that have a message, and have not said so
}

// request is an operation of the simulation.
type request struct {
	journal.Shape
	rank    int32
	number  uint64
	partner *request
	round   int
	shown   bool // an event has told its match
}

func (s *simulation) check(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *simulation) create() store.Dir {
	dir, err := store.Create(s.t.TempDir(), session.Manifest{Launch: []string{"mpirun", "./app"}, Outcome: session.Finished})
	s.check(err)
	place, err := dir.ClaimJob(session.JobInfo{Ranks: s.Ranks, Recorded: true}, func(int, record.JobInfo) bool { return false })
	s.check(err)
	for i := range max(1, min(s.Hosts, s.Ranks)) {
		share, err := dir.AddHost(fmt.Sprint("host", i), spool.Direct(dir))
		s.check(err)
		host := &simulatedHost{skew: int64(i) * s.Skew, tracker: journal.NewTracker(journal.State{}, func(journal.CommID) *journal.Comm { return s.world })}
		host.writer, err = share.JoinJob(place.Number)
		s.check(err)
		s.hosts = append(s.hosts, host)
	}
	for number := range s.Ranks {
		rank := &simulatedRank{number: int32(number), host: s.hosts[number%len(s.hosts)]}
		rank.host.tracker.Join(number)
		rank.host.ranks = append(rank.host.ranks, rank)
		s.ranks = append(s.ranks, rank)
		s.world.Members = append(s.world.Members, rank.number)
	}
	var sites []session.Site
	for line := 1; line <= randomSites; line++ {
		sites = append(sites, session.Site{ID: session.SiteID(line), Frame: stat.Frame{Function: "exchange", File: "/src/app.c", Line: line}})
	}
	for _, host := range s.hosts {
		var ranks []int
		for _, rank := range host.ranks {
			ranks = append(ranks, int(rank.number))
		}
		s.check(host.writer.WriteInfo(record.JobInfo{Hosts: []record.Placement{{Ranks: rankset.Of(ranks...)}}}))
		s.check(host.writer.AppendDefinitions(sites, []*session.Comm{s.world}))
	}
	return dir
}

func (s *simulation) storeState(host *simulatedHost) {
	isFull := host.writer.SegmentIsFull(s.JournalLimit)
	if !isFull && (s.CheckpointEvery == 0 || !s.oneIn(s.CheckpointEvery)) {
		return
	}
	for _, rank := range host.ranks {
		s.flush(rank)
	}
	if isFull {
		s.check(host.writer.NextSegment(host.tracker.State(), s.JournalLimit))
	} else {
		s.check(host.writer.AppendCheckpoint(host.tracker.State()))
	}
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) flush(r *simulatedRank) {
	if len(r.block.Sequence) > 0 {
		r.host.tracker.Fold(int(r.number), &r.block, 0)
		s.check(r.host.writer.AppendBlock(int(r.number), &r.block))
	}
	r.block = journal.Block{Operations: r.begun}
}

func (s *simulation) add(r *simulatedRank, shape journal.Shape) {
	s.now++
	shape.Comm = journal.World
	if shape.Begins() {
		shape.Site = session.SiteID(1 + s.random.IntN(randomSites))
		r.begun++
	}
	r.block.Sequence = append(r.block.Sequence, uint16(len(r.block.Shapes)))
	r.block.Shapes = append(r.block.Shapes, shape)
	r.block.Times = append(r.block.Times, s.now+r.host.skew)
	if s.oneIn(max(20, s.Steps/s.Ranks/20)) || len(r.block.Sequence) == journal.MaxEvents {
		s.flush(r)
	}
}

func (s *simulation) begin(r *simulatedRank, shape journal.Shape) *request {
	if shape.Call.Is(mpi.Nonblocking) {
		shape.Flags |= journal.Returns
	}
	s.add(r, shape)
	return &request{Shape: shape, rank: r.number, number: r.begun}
}

// report adds a request's Match or Done.
func (s *simulation) report(r *simulatedRank, q *request, kind journal.Kind, flags journal.Flags) {
	shape := journal.Shape{Kind: kind, Flags: flags | q.Flags&journal.Wildcard, Call: q.Call, Peer: q.Peer, Tag: q.Tag, Bytes: q.Bytes, Back: r.begun - q.number + 1}
	if role := q.Call.Kind(); role != mpi.Send && role != mpi.Collective {
		shape.Peer, shape.Tag, shape.Bytes = q.partner.rank, q.partner.Tag, q.partner.Bytes
		if !q.shown && role != mpi.Probe && role != mpi.MatchedReceive {
			shape.Flags |= journal.Takes
		}
		q.shown = true
	}
	s.add(r, shape)
}

func (s *simulation) step(r *simulatedRank) {
	if r.inside != nil {
		if s.canComplete(r.inside) {
			s.report(r, r.inside, journal.Done, journal.Returns)
			r.inside = nil
		}
		return
	}
	actions := []func(*simulatedRank){s.send, s.send, s.send, s.receive, s.receive, s.post, s.probe, s.receiveProbed, s.wait, s.wait, s.wait, s.showMatch, s.collective}
	actions[s.random.IntN(len(actions))](r)
}

func (s *simulation) send(r *simulatedRank) {
	const untaken = 9 // a tag
	call := mpi.Named([]string{"Send", "Send", "Isend", "Issend"}[s.random.IntN(4)])
	shape := journal.Shape{Call: call, Peer: s.random.Int32N(int32(s.Ranks)), Tag: s.random.Int32N(2), Bytes: s.random.Int64N(1000)}
	leaks := s.Leaks && s.oneIn(4)
	if leaks && s.oneIn(2) {
		shape.Tag = untaken
	}
	q, to := s.begin(r, shape), s.ranks[shape.Peer]
	if !call.Is(mpi.Nonblocking) {
		s.report(r, q, journal.Done, journal.Returns)
	} else if !leaks {
		r.pending = append(r.pending, q)
	}
	if shape.Tag == untaken {
		return
	}
	if i := slices.IndexFunc(to.posted, func(receive *request) bool { return receive.Accepts(0, q.rank, q.Tag) }); i >= 0 {
		s.match(to, to.posted[i], q)
		to.posted = slices.Delete(to.posted, i, i+1)
	} else {
		to.arrived = append(to.arrived, q)
	}
}

func (s *simulation) match(r *simulatedRank, receive, send *request) {
	receive.partner, send.partner = send, receive
	r.arrived = slices.DeleteFunc(r.arrived, func(q *request) bool { return q == send })
	if receive.Has(journal.Wildcard) && receive.Call.Is(mpi.Nonblocking) {
		r.unproven = append(r.unproven, receive)
	}
}

// asking returns a receive or probe, and the message that it would get now, if any.
func (s *simulation) asking(r *simulatedRank, call string) (shape journal.Shape, send *request) {
	shape = journal.Shape{Call: mpi.Named(call), Peer: s.random.Int32N(int32(s.Ranks)), Tag: s.random.Int32N(2), Bytes: 1000}
	if len(r.arrived) > 0 {
		some := r.arrived[s.random.IntN(len(r.arrived))]
		shape.Peer, shape.Tag = some.rank, some.Tag
	}
	if s.oneIn(4) && !s.Leaks {
		shape.Tag = journal.TagAny
		shape.Flags |= journal.AnyTag
	}
	if i := slices.IndexFunc(r.arrived, func(q *request) bool { return shape.Accepts(0, q.rank, q.Tag) }); i >= 0 {
		send = r.arrived[i]
	}
	if s.oneIn(2) {
		shape.Peer = journal.PeerAny
		shape.Flags |= journal.AnySource
	}
	return shape, send
}

func (s *simulation) receive(r *simulatedRank) {
	if shape, send := s.asking(r, "Recv"); send != nil {
		q := s.begin(r, shape)
		s.match(r, q, send)
		s.report(r, q, journal.Done, journal.Returns)
	}
}

func (s *simulation) post(r *simulatedRank) {
	shape, send := s.asking(r, "Irecv")
	q := s.begin(r, shape)
	if send != nil {
		s.match(r, q, send)
	} else {
		r.posted = append(r.posted, q)
	}
	if !s.Leaks || !s.oneIn(4) {
		r.pending = append(r.pending, q)
	}
}

func (s *simulation) probe(r *simulatedRank) {
	shape, send := s.asking(r, []string{"Probe", "Mprobe"}[s.random.IntN(2)])
	if send == nil {
		return
	}
	q := s.begin(r, shape)
	q.partner = send
	if shape.Call.Kind() == mpi.MatchedProbe {
		s.match(r, q, send)
		r.probed = append(r.probed, q)
	}
	s.report(r, q, journal.Done, journal.Returns)
}

func (s *simulation) receiveProbed(r *simulatedRank) {
	if probe := s.takeAny(&r.probed, func(*request) bool { return true }); probe != nil {
		q := s.begin(r, journal.Shape{Call: mpi.Named("Mrecv"), Peer: probe.partner.rank, Tag: probe.partner.Tag, Back: r.begun + 2 - probe.number})
		q.partner = probe.partner
		q.partner.partner = q
		s.report(r, q, journal.Done, journal.Returns)
	}
}

// takeAny removes one that is ready from a list, or returns nil.
func (s *simulation) takeAny(list *[]*request, ready func(*request) bool) *request {
	for _, i := range s.random.Perm(len(*list)) {
		if q := (*list)[i]; ready(q) {
			*list = slices.Delete(*list, i, i+1)
			return q
		}
	}
	return nil
}

func (s *simulation) wait(r *simulatedRank) {
	first := s.takeAny(&r.pending, s.canComplete)
	if first == nil {
		return
	}
	s.begin(r, journal.Shape{Call: mpi.Named("Waitall"), Peer: journal.PeerNone})
	if s.oneIn(2) {
		if second := s.takeAny(&r.pending, s.canComplete); second != nil {
			s.report(r, second, journal.Done, 0)
		}
	}
	s.report(r, first, journal.Done, journal.Returns)
}

func (s *simulation) showMatch(r *simulatedRank) {
	for _, q := range r.unproven {
		if !q.shown {
			s.report(r, q, journal.Match, 0)
		}
	}
	r.unproven = nil
}

func (s *simulation) canComplete(q *request) bool {
	switch q.Call.Kind() {
	case mpi.Send:
		isReceived := q.partner != nil && q.partner.Call.Kind() != mpi.MatchedProbe
		return isReceived || !q.Call.Is(mpi.Synchronous)
	case mpi.Receive:
		return q.partner != nil
	}
	for _, other := range s.ranks {
		isNeeded := true
		switch q.Call.CertainlyNeeds(q.Bytes) {
		case mpi.FromRoot:
			isNeeded = other.number == q.Peer
		case mpi.ToRoot:
			isNeeded = q.rank == q.Peer
		}
		if isNeeded && other.entered <= q.round {
			return false
		}
	}
	return true
}

func (s *simulation) collective(r *simulatedRank) {
	if r.entered == len(s.rounds) {
		if !s.oneIn(2 * s.Ranks) {
			return
		}
		name := []string{"Allreduce", "Iallreduce", "Bcast", "Reduce"}[s.random.IntN(4)]
		shape := journal.Shape{Call: mpi.Named(name), Peer: journal.PeerNone, Bytes: 8}
		if name == "Bcast" || name == "Reduce" {
			shape.Peer = s.random.Int32N(int32(s.Ranks))
		}
		s.rounds = append(s.rounds, shape)
	}
	q := s.begin(r, s.rounds[r.entered])
	q.round = r.entered
	r.entered++
	if q.Call.Is(mpi.Nonblocking) {
		r.pending = append(r.pending, q)
	} else {
		r.inside = q
	}
}
