package smm

import (
	"maps"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// These bound a Learner's memory.
const (
	mostSites    = 4096
	mostEdges    = 8192
	mostThreads  = 256
	mostPartners = 64
)

// shortestPhase is a PhaseShift: about 4 ms.
const shortestPhase = 12

// Learner keeps a rank's model up to date.
type Learner struct {
	rank     int32
	sites    []*site
	byPlace  map[Place]*site
	edges    []*edge
	partners []int32
	threads  map[uint32]*thread
	latest   *thread
	steps    []step // of the current block's shapes

	began, phase int64
	phaseShift   uint8
	partial      bool
	schedule     Schedule
	looked       look
	polled       bool // since that look
}

type site struct {
	Site
	number       uint16
	inside, past state
}

type state struct {
	site   *site // nil before a thread's first call
	inCall bool
	edges  []*edge
	// entrance stands in for the edges to here that the model does not keep.
	entrance *edge
}

type thread struct {
	last  *edge
	since int64
	// While polls fail: since as Polled left it, and the latest failure.
	adjusted, polledAt int64
}

// step is what an event does.
type step struct {
	thread  *thread // nil if it does nothing
	trigger *state
}

// NewLearner starts the model of a world rank.
func NewLearner(rank int) *Learner {
	return &Learner{rank: int32(rank), byPlace: map[Place]*site{}, threads: map[uint32]*thread{}, phaseShift: shortestPhase}
}

// Learn takes a block's events from index from on. A growing block may be learned piece by piece.
func (l *Learner) Learn(block *journal.Block, from int) {
	if from == 0 {
		if l.steps = l.steps[:0]; len(l.threads) > mostThreads {
			clear(l.threads)
		}
	}
	for i := len(l.steps); i < len(block.Shapes); i++ {
		l.steps = append(l.steps, l.stepOf(&block.Shapes[i]))
	}
	for sequence, times := block.Sequence[from:], block.Times[from:]; len(sequence) > 0; {
		l.enterPhase(times[0])
		n, _ := slices.BinarySearch(times, (l.phase+1)<<l.phaseShift)
		n = max(n, 1)
		l.follow(sequence[:n], times[:n])
		sequence, times = sequence[n:], times[n:]
	}
}

// follow is on the agent's hot path.
func (l *Learner) follow(sequence []uint16, times []int64) {
	steps, current := l.steps, l.latest
	if current == nil {
		current = l.newThread()
	}
	last, since := current.last, current.since
	times = times[:len(sequence)]
	for i, symbol := range sequence {
		step := &steps[symbol]
		if step.thread != current {
			if step.thread == nil {
				continue
			}
			current.last, current.since, current = last, since, step.thread
			last, since = current.last, current.since
		}
		e := last.next
		if e == nil || e.trigger != step.trigger {
			e = l.edgeAfter(last, step.trigger)
		}
		if took := uint64(times[i] - since); took < e.briefBelow {
			e.brief[took%briefTimes]++
		} else {
			e.take(max(int64(took), 0), since)
		}
		last, since = e, times[i]
	}
	current.last, current.since, l.latest = last, since, current
}

func (l *Learner) edgeAfter(last *edge, trigger *state) *edge {
	from := last.to
	for _, e := range from.edges {
		if e.trigger == trigger {
			last.next = e
			return e
		}
	}
	to := trigger
	if to == nil {
		if to = from; from.site != nil {
			to = &from.site.past
		}
	}
	// No edge leads to a thread's first call, or from a call that MPI made back to the one around it.
	unmodelled := from.site == nil || trigger == nil && !from.inCall
	if !unmodelled && len(l.edges) < mostEdges {
		e := &edge{trigger: trigger, from: from, to: to}
		from.edges, l.edges = append(from.edges, e), append(l.edges, e)
		return e
	}
	if l.partial = l.partial || !unmodelled; to.entrance == nil {
		to.entrance = &edge{to: to}
	}
	return to.entrance
}

func (l *Learner) stepOf(shape *journal.Shape) (s step) {
	if peer := shape.Peer; peer >= 0 && peer != l.rank && len(l.partners) < mostPartners && (shape.Sends() || shape.Receives()) && !slices.Contains(l.partners, peer) {
		l.partners = append(l.partners, peer)
	}
	if shape.Kind != journal.Enter && !shape.Has(journal.Returns) {
		return s
	}
	if s.thread = l.threads[shape.Thread]; s.thread == nil {
		s.thread = l.newThread()
		l.threads[shape.Thread] = s.thread
	}
	if shape.Kind == journal.Enter {
		site := l.siteAt(Place{shape.Site, shape.Call})
		site.Root = site.Root || shape.Call.Kind() == mpi.Collective && shape.Peer == l.rank
		if s.trigger = &site.inside; shape.Has(journal.Returns) {
			s.trigger = &site.past
		}
	}
	return s
}

func (*Learner) newThread() *thread { return &thread{last: &edge{to: &state{}}} }

func (l *Learner) siteAt(place Place) *site {
	if l.byPlace[place] == nil && len(l.sites) >= mostSites {
		place.ID, l.partial = 0, true
	}
	if l.byPlace[place] == nil {
		s := &site{Site: Site{Place: place}, number: uint16(len(l.sites))}
		s.inside, s.past = state{site: s, inCall: true}, state{site: s}
		l.byPlace[place], l.sites = s, append(l.sites, s)
	}
	return l.byPlace[place]
}

// Polled says that polls of a thread have failed since the last look, so that it waits rather than works.
// Of the time until its next call, the longest stretch between such looks and the rest after the last are kept.
func (l *Learner) Polled(identity uint32, now int64) {
	l.polled = true
	t := l.threads[identity]
	if t == nil || t.last.to.inCall || now < t.since {
		return
	}
	if t.since != t.adjusted {
		t.polledAt = t.since
	}
	t.since = now - max(t.polledAt-t.since, now-t.polledAt)
	t.adjusted, t.polledAt = t.since, now
}

// enterPhase ends the current phase if it is over, and doubles the phases' length when there would be too many.
func (l *Learner) enterPhase(now int64) {
	if l.latest == nil {
		l.began, l.phase = now, now>>l.phaseShift
	}
	if now>>l.phaseShift <= l.phase {
		return
	}
	var by uint8
	for now>>(l.phaseShift+by)-l.began>>(l.phaseShift+by) >= Phases {
		by++
	}
	for _, e := range l.edges {
		e.phases, e.current = coarsened(e.withCurrent(e.phases, l.phase), by), Phase{}
	}
	l.phaseShift += by
	l.phase = now >> l.phaseShift
}

// current returns the thread that tells where the rank is. That is the latest to call MPI, unless it
// is not the main one and may have ended since; then it is the latest that is still inside a call.
func (l *Learner) current() *thread {
	if l.latest == l.threads[0] || l.latest.last.to.inCall {
		return l.latest
	}
	current := l.latest
	for _, identity := range slices.Sorted(maps.Keys(l.threads)) {
		if t := l.threads[identity]; t.last.to.inCall && (current == l.latest || t.since > current.since) {
			current = t
		}
	}
	return current
}

// Model returns the model as of a time, or nil before the first call.
func (l *Learner) Model(now int64) *Model {
	if l.latest == nil || l.latest.last.to.site == nil {
		return nil
	}
	current := l.current()
	at := current.last.to
	m := &Model{
		Partners: len(l.partners), Began: l.began, Ended: max(now, l.latest.since), PhaseShift: l.phaseShift, Partial: l.partial,
		Last: Position{at.site.number, at.inCall, current.since}, Schedule: l.schedule,
	}
	for _, s := range l.sites {
		m.Sites = append(m.Sites, s.Site)
	}
	for _, e := range l.edges {
		e.settle()
		// A call that MPI makes from within another ends an edge of the outer one.
		made := Edge{From: e.from.site.number, To: e.to.site.number, InCall: e.from.inCall, Times: e.Times}
		if e.bins != nil {
			made.Detail = &Detail{histogramOf(e.bins), coarsened(e.withCurrent(slices.Clone(e.phases), l.phase), 0)}
		}
		m.Edges = append(m.Edges, made)
	}
	return m
}
