package trace

import (
	"cmp"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// entry is a call whose outcome is still being read.
type entry struct {
	Signature
	values      [Which]int64
	operation   uint64
	about       []uint64 // the operations that it concerns
	began       time.Duration
	gap, inside time.Duration
	unsettled   int
}

// rankJournal gathers each call's events, and logs calls in the order in which they began.
type rankJournal struct {
	log
	rank  int
	comms *families
	sites map[session.SiteID]string

	queue     []*entry
	inside    map[uint32][]*entry // by thread
	unsettled map[uint64]*entry   // by operation
	open      []uint64            // requests, as of the last logged call

	latest, began, ended time.Duration
	finalizes, endsInMPI bool
	hasLogged            bool

	// A call whose outcome comes late, such as a receive that is posted for the whole run, would hold up all after it.
	// Once too many are queued, the reading only looks for such calls. A second reading then knows their outcomes.
	mostQueued int
	late       map[uint64]*entry // by operation
	onlyLooks  bool
}

func (r *rankJournal) read(job *session.Job, moment *session.Moment) error {
	for event, err := range job.Events(r.rank) {
		if err != nil {
			return err
		}
		r.follow(&event)
	}
	r.finish(moment)
	return nil
}

var wait = mpi.Named("Wait")

func (r *rankJournal) follow(event *session.Event) {
	var current *entry
	calls := r.inside[event.Thread]
	if len(calls) > 0 {
		current = calls[len(calls)-1]
	}
	switch event.Kind {
	case journal.Sum, journal.Refuse:
		return
	case journal.Enter:
		current = r.enter(event)
		current.Flags, calls = current.Flags|Stuck, append(calls, current)
		r.inside[event.Thread] = calls
	case journal.Post:
		if current != nil && current.Exchanges() {
			r.post(current, event)
		} else {
			r.enter(event).Flags |= Started
		}
	case journal.Match, journal.Done:
		r.settle(event)
		if event.Kind == journal.Done && current != nil && current.Waits() && current.Call != wait {
			current.about = append(current.about, event.About())
		}
	}
	if r.latest = event.Time; !r.finalizes {
		r.ended = event.Time
	}
	if event.Has(journal.Returns) && current != nil {
		current.Flags, current.inside = current.Flags&^Stuck, event.Time-current.began
		if r.inside[event.Thread] = calls[:len(calls)-1]; !r.hasLogged && current.Call.Kind() == mpi.Start {
			r.began = event.Time
		}
	}
	for len(r.queue) > 0 && r.isFirstKnown() {
		r.logNext()
	}
}

// isFirstKnown reports whether the first call in the queue can be logged.
func (r *rankJournal) isFirstKnown() bool {
	first := r.queue[0]
	switch {
	case first.unsettled == 0 && !first.Has(Stuck):
		return true
	case len(r.queue) <= r.mostQueued:
		return false
	case r.late == nil:
		r.late, r.onlyLooks = map[uint64]*entry{}, true
	}
	if r.onlyLooks {
		r.late[first.operation] = first
	} else {
		r.queue[0] = cmp.Or(r.late[first.operation], first)
	}
	return true
}

func (r *rankJournal) enter(event *session.Event) *entry {
	e := &entry{Signature: Signature{Call: event.Call, Thread: event.Thread, Site: r.sites[event.Site]}, operation: event.Operation, began: event.Time}
	if event.Operation == 1 {
		r.began = event.Time
	} else {
		e.gap = max(0, event.Time-r.latest)
	}
	if event.Call.Kind() == mpi.End {
		r.finalizes, r.ended = true, event.Time
	}
	if !e.Waits() && e.Call != cancel && e.Call != free {
		e.Comm = r.comms.of(event.Comm, r.rank)
	}
	if e.Call.Is(mpi.Frees) {
		r.comms.freed[e.Comm] = true
	}
	// Of the calls that complete requests, only MPI_Wait is sure to complete the one that it names.
	if event.Back != 0 && (!e.Waits() || e.Call == wait) {
		e.about = []uint64{event.About()}
	}
	e.values[Source] = journal.PeerNone
	if event.Call.Kind() == mpi.Local && event.Call.Is(mpi.Persistent) {
		// A trace has the message where the request is started.
		event = &session.Event{Shape: session.Shape{Call: event.Call, Peer: journal.PeerNone}}
	}
	r.post(e, event)
	r.queue = append(r.queue, e)
	return e
}

func takesMessage(call mpi.Call) bool {
	return call.Kind() >= mpi.Receive && call.Kind() <= mpi.MatchedReceive
}

func flagIf(holds bool, flag Flags) Flags {
	if holds {
		return flag
	}
	return 0
}

func (r *rankJournal) post(e *entry, event *session.Event) {
	e.Flags |= flagIf(event.Has(journal.AnySource), AnySource) | flagIf(event.Has(journal.AnyTag), AnyTag) |
		flagIf(event.Has(journal.Failed), Refused) | flagIf(event.Call.Kind() == mpi.Lock && event.Has(journal.Exclusive), Exclusive)
	noSuchRank := event.Peer == journal.PeerNone && event.Has(journal.NoSuchRank)
	if takesMessage(event.Call) {
		e.values[Source], e.values[SourceTag], e.values[Room] = int64(event.Peer), int64(event.Tag), event.Bytes
		e.Flags |= flagIf(e.Receives(), Unreceived) | flagIf(noSuchRank, NoSuchSource)
	} else {
		e.Flags |= flagIf(noSuchRank && event.Call.Kind() != mpi.Lock, NoSuchPeer) // on a lock, that bit means Exclusive
		e.values[Peer], e.values[Tag], e.values[Bytes] = int64(event.Peer), int64(event.Tag), event.Bytes
	}
	if event.Opens() {
		r.unsettled[event.Operation] = e
		e.unsettled++
	}
}

func (r *rankJournal) settle(event *session.Event) {
	e := r.unsettled[event.About()]
	if e == nil {
		return
	}
	e.Flags |= flagIf(event.Has(journal.Failed), Failed) | flagIf(event.Has(journal.Cancelled), Cancelled)
	if takesMessage(event.Call) && !event.Has(journal.Failed|journal.Cancelled|journal.Idle) {
		e.values[Source], e.values[SourceTag], e.values[Received] = int64(event.Peer), int64(event.Tag), event.Bytes
		e.Flags &^= flagIf(event.Kind == journal.Done, Unreceived)
	}
	if event.Kind == journal.Done {
		delete(r.unsettled, event.About())
		e.unsettled--
	}
}

func (r *rankJournal) logNext() {
	e := r.queue[0]
	r.queue[0], r.queue = nil, r.queue[1:]
	r.hasLogged = true
	if r.onlyLooks {
		return
	}
	r.endsInMPI = r.endsInMPI || e.Has(Stuck|Polling)
	if e.Has(Stuck|Polling) && e.Waits() && len(e.about) == 0 {
		e.about = slices.Clone(r.open)
	}
	var which []int64
	for _, operation := range e.about {
		if at, found := slices.BinarySearch(r.open, operation); found {
			if which = append(which, int64(at)); e.Closes() {
				r.open = Take(r.open, at)
			}
		}
	}
	if e.Opens() {
		r.open = append(r.open, e.operation)
	}
	r.add(e.Signature, e.values, which, float64(e.gap.Microseconds()), float64(e.inside.Microseconds()))
}

// finish logs what was open when the journal ended.
func (r *rankJournal) finish(moment *session.Moment) {
	const lately = 2 * time.Second
	state := &moment.State.Ranks[r.rank]
	for _, thread := range state.Threads {
		waits, calls := state.Waits(thread), r.inside[thread.Thread]
		if len(waits) == 0 {
			continue
		}
		// A loop with several polls is taken to wait for its requests.
		awaited := waits[max(0, slices.IndexFunc(waits, func(w journal.Wait) bool { return !takesMessage(w.Call) }))]
		if awaited.Polling && len(calls) == 0 && !r.finalizes && moment.Time-thread.PolledAt < lately {
			awaited.Kind, awaited.Time, awaited.Back = journal.Enter, r.latest, 0
			calls = []*entry{r.enter(&awaited.Event)}
			calls[0].Flags |= Polling
		}
		if len(calls) > 0 && calls[len(calls)-1].Waits() && calls[len(calls)-1].Call != wait {
			for _, operation := range awaited.For {
				calls[len(calls)-1].about = append(calls[len(calls)-1].about, operation.Operation)
			}
		}
	}
	r.endsInMPI = r.endsInMPI || r.finalizes
	for len(r.queue) > 0 {
		r.logNext()
	}
}
