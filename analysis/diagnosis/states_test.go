package diagnosis

import (
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
	"unhang/stat"
)

const large = 1 << 20

// scene builds a moment by hand. Its ranks compute until told otherwise, and all calls began ten seconds ago.
type scene struct {
	Input
	site session.SiteID // of the calls to come
}

func newScene(size int) scene {
	moment := &session.Moment{Time: 10 * time.Second, Outcome: session.Hung, State: session.State{Ranks: make([]session.RankState, size)}}
	world := &session.Comm{ID: journal.World}
	for rank := range size {
		moment.Processes, world.Members = append(moment.Processes, session.Process{Recorded: true, Threads: 1}), append(world.Members, int32(rank))
	}
	sites := map[session.SiteID]session.Site{1: {Frame: stat.Frame{File: "a.c", Line: 7}}}
	return scene{Input{Moment: moment, Definitions: session.Definitions{Sites: sites, Comms: map[session.CommID]*session.Comm{journal.World: world}}}, 1}
}

// onPath makes the calls at the same line, as another site.
func (s scene) onPath(site session.SiteID) scene {
	s.site, s.Definitions.Sites[site] = site, s.Definitions.Sites[1]
	return s
}

// post begins an operation and leaves it pending.
func (s scene) post(rank int, call string, peer int32, bytes int64) session.Event {
	state := &s.Moment.State
	r := &state.Ranks[rank]
	r.Operations++
	event := session.Event{Shape: session.Shape{Call: mpi.Named(call), Site: s.site, Comm: journal.World, Peer: peer, Bytes: bytes}, Operation: r.Operations}
	switch event.Call.Kind() {
	case mpi.Send:
		s.addMessage(journal.Channel{Comm: journal.World, From: int32(rank), To: peer}, event)
	case mpi.Collective:
		event.Round = s.enterRound(int32(rank), event.Shape)
	}
	if r.Recent = append(r.Recent, event); event.Opens() {
		r.Pending = append(r.Pending, event)
	}
	return event
}

func (s scene) addMessage(channel journal.Channel, send session.Event) {
	state := &s.Moment.State
	if last := len(state.Channels) - 1; last < 0 || state.Channels[last].Channel != channel {
		state.Channels = append(state.Channels, journal.Backlog{Channel: channel})
	}
	backlog := &state.Channels[len(state.Channels)-1]
	backlog.Count, backlog.Last = backlog.Count+1, send
}

func (s scene) enterRound(rank int32, call session.Shape) uint64 {
	state := &s.Moment.State
	if len(state.Collectives) == 0 {
		state.Collectives = []journal.Series{{Comm: journal.World, Entered: map[int32]uint64{}}}
	}
	series := &state.Collectives[0]
	series.Entered[rank]++
	number := series.Entered[rank]
	for uint64(len(series.Open)) < number {
		series.Open = append(series.Open, journal.Round{Number: uint64(len(series.Open) + 1)})
	}
	round := &series.Open[number-1]
	if last := len(round.Entries) - 1; last < 0 || round.Entries[last].Shape != call {
		round.Entries = append(round.Entries, journal.Entry{Shape: call})
	}
	entry := &round.Entries[len(round.Entries)-1]
	entry.Ranks = append(entry.Ranks, rank)
	return number
}

// done makes a call that has completed.
func (s scene) done(rank int, call string, peer int32, bytes int64) {
	s.post(rank, call, peer, bytes)
	r := &s.Moment.State.Ranks[rank]
	r.Pending = r.Pending[:len(r.Pending)-1]
}

// block puts the rank inside a call, which lacks the given operations if it is of the Wait family.
func (s scene) block(rank int, call string, peer int32, bytes int64, lacks ...session.Event) {
	event := s.post(rank, call, peer, bytes)
	thread := journal.Activity{Inside: []session.Event{event}}
	if len(lacks) > 0 {
		thread.Reports = []journal.Report{{Event: event}}
	}
	for _, operation := range lacks {
		thread.Reports[0].Awaits = append(thread.Reports[0].Awaits, operation.Operation)
	}
	s.Moment.State.Ranks[rank].Threads = []journal.Activity{thread}
}

func (s scene) receive(rank int, from int32) { s.block(rank, "Recv", from, large) }

// cycle makes ranks 0 and 1 receive from each other.
func (s scene) cycle() {
	s.receive(0, 1)
	s.receive(1, 0)
}
