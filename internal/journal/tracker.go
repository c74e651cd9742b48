package journal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"unhang/internal/mpi"
)

const (
	recentCalls = 12
	// A host sees one end of a channel to another host, so that count never returns to zero.
	mostChannelsOfPart = 1 << 19
)

// Tracker folds the events of a job's ranks, or of those on one host, into a State.
type Tracker struct {
	ranks             map[int]*trackedRank
	isPart, forgetful bool
	channels          map[Channel]*Backlog
	series            map[CommID]*Series
	comm              func(CommID) *Comm
	pending           int     // operations of all ranks
	faultySeries      int     // that are kept of freed communicators
	tallies           []Tally // of the latest fold
	open              []int32 // scratch: for each operation begun in this fold, its event while it is pending
}

type trackedRank struct {
	RankState // but for Pending and Threads
	pending   map[uint64]Event
	threads   map[uint32]*Activity
	roles     []shapeRole // of the current block's shapes
	used      []uint16

	forgottenPartners int  // dropped operations other than sends that have not ended
	partnersStayLost  bool // there are others, whose end cannot be seen
}

// shapeRole is what the tracker has worked out once about a shape.
type shapeRole struct {
	begins bool
	rare   bool   // needs more than counting
	closed int32  // -1 if the operation that it begins is never pending
	back   uint64 // to the operation that it completes, or 0
	thread *Activity
	// In this fold: how often it came, where last, and how many operations had begun by then.
	count      uint32
	last       int32
	firstBegun uint32
	lastBegun  uint32
}

// Tally counts the events of one shape in one fold.
type Tally struct {
	Symbol      uint16 // the shape's place in the block
	Count       uint32
	LastIndex   int    // of the last such event in the block
	First, Last uint64 // the latest operation at the first such event, and at the last
}

// Tallies returns those of the latest fold, in the order of their first events. The next fold overwrites them.
func (t *Tracker) Tallies() []Tally { return t.tallies }

// NewTracker starts from a state, which may be empty but for the length of Ranks.
// With no ranks at all, it tracks a part: those that Join. comm may return nil.
func NewTracker(from State, comm func(CommID) *Comm) *Tracker {
	t := &Tracker{
		ranks: map[int]*trackedRank{}, isPart: from.Numbers != nil || len(from.Ranks) == 0, forgetful: from.Forgetful,
		channels: map[Channel]*Backlog{}, series: map[CommID]*Series{}, comm: comm,
	}
	for i, state := range from.Ranks {
		t.Join(from.Number(i))
		r := t.ranks[from.Number(i)]
		r.RankState = state
		r.partnersStayLost = state.Forgotten.Partners
		r.Recent, r.Locks = slices.Clone(r.Recent), slices.Clone(r.Locks)
		for _, event := range state.Pending {
			r.pending[event.Operation] = event
		}
		t.pending += len(r.pending)
		for _, thread := range state.Threads {
			r.thread(thread.Thread).Inside = slices.Clone(thread.Inside)
		}
	}
	for _, backlog := range from.Channels {
		t.channels[backlog.Channel] = &backlog
	}
	for _, series := range from.Collectives {
		copied := series.clone(len(series.Open))
		t.series[series.Comm] = &copied
	}
	return t
}

// Join adds a rank, unless it is there.
func (t *Tracker) Join(rank int) {
	if t.ranks[rank] == nil {
		t.ranks[rank] = &trackedRank{pending: map[uint64]Event{}, threads: map[uint32]*Activity{}}
	}
}

func (r *trackedRank) thread(identity uint32) *Activity {
	if r.threads[identity] == nil {
		r.threads[identity] = &Activity{Thread: identity}
	}
	return r.threads[identity]
}

// Fold takes in a block's events from index from on. A growing block may be folded piece by piece.
func (t *Tracker) Fold(rank int, block *Block, from int) {
	r := t.ranks[rank]
	t.pending -= len(r.pending)
	if from == 0 {
		r.roles, r.Operations = r.roles[:0], block.Operations
		maps.DeleteFunc(r.threads, func(_ uint32, a *Activity) bool { return len(a.Inside)+len(a.Reports) == 0 })
	}
	for i := len(r.roles); i < len(block.Shapes); i++ {
		r.roles = append(r.roles, r.roleOf(&block.Shapes[i]))
	}
	first, roles, events := r.Operations+1, r.roles, block.Sequence[from:]
	open, begun := slices.Grow(t.open[:0], len(events))[:len(events)], uint64(0)
	for k, symbol := range events {
		role, i := &roles[symbol], int32(from+k)
		if role.begins {
			open[begun] = i | role.closed
			begun++
		} else if role.back-1 < begun && open[begun-role.back] >= 0 {
			open[begun-role.back] = -1
		} else if role.back != 0 {
			r.complete(first+begun-role.back, &block.Shapes[symbol])
		}
		if role.count == 0 {
			r.used = append(r.used, symbol)
			role.firstBegun = uint32(begun)
		}
		role.count++
		role.last, role.lastBegun = i, uint32(begun)
		if role.rare {
			r.Operations = first + begun - 1
			t.foldRare(rank, block, int(i), open[:begun])
		}
	}
	r.Operations, open = first+begun-1, open[:begun]
	for k, i := range open {
		if i >= 0 {
			r.pending[first+uint64(k)] = block.event(int(i), first+uint64(k))
		}
	}
	t.open = open
	r.followCalls(block, from)
	t.tally(rank, block, first-1)
	t.pending += len(r.pending)
	t.limitPending()
}

func (r *trackedRank) roleOf(shape *Shape) shapeRole {
	kind := shape.Call.Kind()
	role := shapeRole{
		begins: shape.Begins(), thread: r.thread(shape.Thread),
		rare: shape.Kind == Match || kind == mpi.Collective && shape.Opens() || shape.Kind == Done && (kind == mpi.Lock || kind == mpi.Unlock || kind == mpi.Local) ||
			kind == mpi.End || kind == mpi.Start || shape.failsCollective(),
	}
	if !shape.Opens() {
		role.closed = -1
	}
	if shape.Kind == Done {
		role.back = shape.Back
	}
	return role
}

func (t *Tracker) foldRare(rank int, block *Block, i int, open []int32) {
	r := t.ranks[rank]
	event := block.event(i, r.Operations)
	switch kind := event.Call.Kind(); {
	case event.Kind == Match:
		receive, found := r.pending[event.About()]
		if k := uint64(len(open)) - event.Back; k < uint64(len(open)) && open[k] >= 0 {
			receive, found, open[k] = block.event(int(open[k]), event.About()), true, -1
		}
		if found {
			receive.Flags, receive.Peer, receive.Tag, receive.Bytes = receive.Flags|event.Flags, event.Peer, event.Tag, event.Bytes
			r.pending[receive.Operation] = receive
		}
	case event.failsCollective():
		t.failCollective(int32(rank), event.Shape)
	case kind == mpi.Collective:
		if event.Round = t.enterCollective(int32(rank), event.Shape); event.Call.Is(mpi.Nonblocking) {
			r.pending[event.Operation], open[len(open)-1] = event, -1
		}
	case kind == mpi.Lock && !event.Has(Failed):
		for back := i - 1; back >= 0 && event.Site == 0; back-- {
			if entry := &block.Shapes[block.Sequence[back]]; entry.Thread == event.Thread && entry.Kind == Enter {
				event.Site = entry.Site
			}
		}
		if inside := r.thread(event.Thread).Inside; event.Site == 0 && len(inside) > 0 {
			event.Site = inside[len(inside)-1].Site
		}
		r.Locks = append(r.Locks, event)
	case kind == mpi.Unlock:
		r.Locks = slices.DeleteFunc(r.Locks, func(lock Event) bool { return lock.Comm == event.Comm && lock.Peer == event.Peer })
	case kind == mpi.End || kind == mpi.Start:
		r.Finalized = kind == mpi.End && event.Kind == Leave
	case kind == mpi.Local:
		t.free(event.Comm)
	}
}

// followCalls updates which calls each thread is in, and the last calls. The counts
// say how many calls are open, so the walk backwards can stop once it has found them.
func (r *trackedRank) followCalls(block *Block, from int) {
	type walk struct {
		depth, returns int
		inside         []Event
	}
	walks, missing := map[*Activity]*walk{}, 0
	for _, symbol := range r.used {
		shape, role := &block.Shapes[symbol], &r.roles[symbol]
		if walks[role.thread] == nil {
			walks[role.thread] = &walk{depth: len(role.thread.Inside)}
		}
		if shape.Kind == Enter {
			walks[role.thread].depth += int(role.count)
		}
		if shape.Has(Returns) {
			walks[role.thread].depth -= int(role.count)
		}
	}
	for _, w := range walks {
		missing += max(0, w.depth)
	}
	var recent []Event
	operation := r.Operations
	for i := len(block.Sequence) - 1; i >= from && (missing > 0 || len(recent) < recentCalls); i-- {
		shape, role := &block.Shapes[block.Sequence[i]], &r.roles[block.Sequence[i]]
		w := walks[role.thread]
		if shape.Has(Returns) {
			w.returns++
		}
		if shape.Kind == Enter && len(recent) < recentCalls {
			recent = append(recent, block.event(i, operation))
		}
		if shape.Kind == Enter && w.returns > 0 {
			w.returns--
		} else if shape.Kind == Enter {
			w.inside, missing = append(w.inside, block.event(i, operation)), missing-1
		}
		if role.begins {
			operation--
		}
	}
	for thread, w := range walks {
		slices.Reverse(w.inside)
		thread.Inside = append(thread.Inside[:min(max(0, w.depth-len(w.inside)), len(thread.Inside))], w.inside...)
	}
	slices.Reverse(recent)
	r.Recent = append(r.Recent, recent...)
	r.Recent = slices.Delete(r.Recent, 0, max(0, len(r.Recent)-recentCalls))
}

// tally does once per shape what would otherwise be done once per event.
func (t *Tracker) tally(rank int, block *Block, earlier uint64) {
	r := t.ranks[rank]
	t.tallies = t.tallies[:0]
	for _, symbol := range r.used {
		shape, role := &block.Shapes[symbol], &r.roles[symbol]
		t.tallies = append(t.tallies, Tally{symbol, role.count, int(role.last), earlier + uint64(role.firstBegun), earlier + uint64(role.lastBegun)})
		count := uint64(role.count)
		role.count = 0
		if shape.Kind == Enter {
			r.Calls += count
		}
		if shape.Kind == Enter || shape.Has(Returns) {
			role.thread.Reports = nil
		}
		if shape.Progresses() {
			r.Progress += count
		}
		if shape.Receives() {
			r.Receives += count
		}
		outgoing := Channel{shape.Comm, int32(rank), shape.Peer, shape.Tag}
		switch {
		case shape.Sends():
			r.Messages += count
			r.BytesSent += count * uint64(shape.Bytes)
			t.adjust(outgoing, int64(count), block.event(int(role.last), earlier+uint64(role.lastBegun)))
		case shape.Kind == Done && shape.Call.Kind() == mpi.Send && shape.Has(Failed|Cancelled):
			t.adjust(outgoing, -int64(count), Event{})
		case shape.Has(Takes):
			t.adjust(Channel{shape.Comm, shape.Peer, int32(rank), shape.Tag}, -int64(count), Event{})
		}
	}
	r.used = r.used[:0]
}

func (t *Tracker) adjust(channel Channel, change int64, send Event) {
	if channel.From < 0 || channel.To < 0 {
		return
	}
	backlog := t.channels[channel]
	if backlog == nil && t.isPart && t.leavesPart(channel) {
		if !t.forgetful && len(t.channels) >= mostChannelsOfPart {
			t.forgetful = true
			maps.DeleteFunc(t.channels, func(c Channel, _ *Backlog) bool { return t.leavesPart(c) })
		}
		if t.forgetful {
			return
		}
	}
	if backlog == nil {
		backlog = &Backlog{Channel: channel}
		t.channels[channel] = backlog
	}
	if send.Operation > backlog.Last.Operation {
		backlog.Last = send
	}
	if backlog.Count += change; backlog.Count == 0 {
		delete(t.channels, channel)
	}
}

func (t *Tracker) leavesPart(channel Channel) bool {
	return t.ranks[int(channel.From)] == nil || t.ranks[int(channel.To)] == nil
}

// Report notes what a thread says it waits for. The rank's earlier events must have been folded.
func (t *Tracker) Report(rank int, waiting Event) {
	thread := t.ranks[rank].thread(waiting.Thread)
	if !waiting.Has(Returns) {
		// The one before stays, because a look may come before this one has all its operations.
		thread.Reports = slices.DeleteFunc(thread.Reports[max(0, len(thread.Reports)-1):], func(r Report) bool { return r.Has(Returns) })
	}
	thread.Reports, thread.PolledAt = append(thread.Reports, Report{Event: waiting}), waiting.Time
}

// Awaits adds an operation to the thread's latest report.
func (t *Tracker) Awaits(rank int, thread uint32, back uint64) {
	r := t.ranks[rank]
	if reports := r.thread(thread).Reports; len(reports) > 0 {
		last := &reports[len(reports)-1]
		last.Awaits = append(last.Awaits, r.Operations-back+1)
	}
}

// Polled notes that a poll of the thread has failed since the last look.
func (t *Tracker) Polled(rank int, thread uint32, now time.Duration) {
	if activity := t.ranks[rank].threads[thread]; activity != nil {
		activity.PolledAt = now
	}
}

// Counts returns a rank's totals so far.
func (t *Tracker) Counts(rank int) Counts { return t.ranks[rank].Counts }

// Rank returns a copy of one rank's state. Unless whole, it has only the pending operations that a thread waits for.
func (t *Tracker) Rank(rank int, whole bool) RankState {
	r := t.ranks[rank]
	state := RankState{Counts: r.Counts, Finalized: r.Finalized, Forgotten: r.Forgotten, Recent: slices.Clone(r.Recent), Locks: slices.Clone(r.Locks)}
	wanted := map[uint64]bool{}
	for _, identity := range slices.Sorted(maps.Keys(r.threads)) {
		thread := *r.threads[identity]
		if len(thread.Inside)+len(thread.Reports) == 0 {
			continue
		}
		thread.Inside, thread.Reports = slices.Clone(thread.Inside), slices.Clone(thread.Reports)
		state.Threads = append(state.Threads, thread)
		for _, call := range thread.Inside {
			// The two after a call are the halves of an exchange.
			wanted[call.About()], wanted[call.Operation], wanted[call.Operation+1], wanted[call.Operation+2] = true, true, true, true
		}
		for _, report := range thread.Reports {
			for _, operation := range report.Awaits {
				wanted[operation] = true
			}
		}
	}
	if whole {
		state.Pending = slices.AppendSeq(slices.Grow(state.Pending, len(r.pending)), maps.Values(r.pending))
	} else {
		for operation := range wanted {
			if event, found := r.pending[operation]; found {
				state.Pending = append(state.Pending, event)
			}
		}
	}
	slices.SortFunc(state.Pending, func(a, b Event) int { return cmp.Compare(a.Operation, b.Operation) })
	return state
}

// State returns a copy of everything.
func (t *Tracker) State() State {
	state, numbers, openRounds := State{Forgetful: t.forgetful}, slices.Sorted(maps.Keys(t.ranks)), keptOpenRounds
	for _, rank := range numbers {
		state.Ranks = append(state.Ranks, t.Rank(rank, true))
	}
	if t.isPart {
		state.Numbers, openRounds = numbers, openRounds+keptPassedRounds
	}
	for _, backlog := range t.channels {
		state.Channels = append(state.Channels, *backlog)
	}
	sortChannels(state.Channels)
	for _, comm := range slices.Sorted(maps.Keys(t.series)) {
		state.Collectives = append(state.Collectives, t.series[comm].clone(openRounds))
	}
	return state
}
