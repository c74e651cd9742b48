package history

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"unhang/internal/mpi"
)

// Limits bound the memory of a pass. A field that is 0 has its default, which suits a job of any size.
type Limits struct {
	// Size is how many operations of all ranks a window adds, and Ahead how many more it reads to look ahead.
	// A journal with fewer than both together is one window.
	Size, Ahead int
	// Behind is how many marks of each rank a window repeats from before its own.
	Behind int
	// Carry is the most operations that are kept for being in flight, and also the most that may wait for a later window.
	Carry int
}

// WithDefaults fills in the fields that are 0.
func (l Limits) WithDefaults(ranks int) Limits {
	l.Size = cmp.Or(l.Size, max(1<<18, 32*ranks))
	l.Ahead = cmp.Or(l.Ahead, max(1, l.Size/4))
	l.Behind = cmp.Or(l.Behind, max(1, l.Size/8/max(1, ranks)))
	l.Carry = cmp.Or(l.Carry, max(1<<18, l.Size))
	return l
}

// Window is a stretch of a job's journal, as a History. Each rank's timeline has three parts:
//
//	before From  what is still in flight, with gaps, and then the last marks of the window before
//	From to To   its own marks. Each mark of the journal is one window's own
//	from To on   a look ahead, in which partners and clocks may yet change
//
// No own mark needs one that comes after To, and with each the window has the operations that it needs.
// Refs and places hold within one window. Receives, operations and collectives have numbers that hold in all.
// Precedence is exact from own marks on. Before From it knows less, and nothing that is false.
type Window struct {
	*History
	From, To []int32
	// Passed counts, by rank, the own marks of all windows before.
	Passed []uint64
	// First is true if the journal begins here, and Last if it ends here. To is then the end of each timeline.
	First, Last bool
	// MustFinish is true if nothing can be postponed, because this is the last window or too much is waiting already.
	MustFinish bool
	// Resumed is true if the pass began within the journal. Passed and the clocks of messages then count from there.
	Resumed bool
	// UntiedUntil is the time up to which a pass that is Resumed may not know what a mark needs, or else 0.
	// It lacks the other end of a synchronous send or a collective that it has Inherited. Only the times tell their order.
	UntiedUntil time.Duration
	// Forgotten counts the operations so far that were dropped while still in flight, such as requests that the program leaks.
	Forgotten uint64
	// Doubtful is true from the window on in which a limit may have changed a partner, a clock or a completion.
	// Until then, all that is own is as in the whole History. What needs a proof must give it up.
	Doubtful bool
	// Done is the part of the journal that has been read, from 0 to 1.
	Done float64

	numbers   []numbering
	begun     []uint64      // by rank, the number of the last operation that has been read
	resumedAt time.Duration // the latest call before the pass, if Resumed
}

// IsWhole reports whether the journal has no more than this window.
func (w *Window) IsWhole() bool { return w.First && w.Last }

// Own yields a rank's own marks with their places.
func (w *Window) Own(rank int) iter.Seq2[int32, Mark] {
	return func(yield func(int32, Mark) bool) {
		timeline := w.Ranks[rank].Timeline
		for place := w.From[rank]; place < w.To[rank]; place++ {
			if !yield(place, timeline[place]) {
				return
			}
		}
	}
}

// Owns reports whether a mark is the window's own.
func (w *Window) Owns(at Place) bool { return at.Mark >= w.From[at.Rank] && at.Mark < w.To[at.Rank] }

// OwnReceives returns the numbers of the first and the last receive that a rank completes in its own marks. With none, last is first-1.
func (w *Window) OwnReceives(rank int) (first, last uint64) {
	r := &w.Ranks[rank]
	return r.Skipped + uint64(r.completedBefore(w.From[rank])) + 1, r.Skipped + uint64(r.completedBefore(w.To[rank]))
}

// ReceivesUntil returns the number of the last receive here that a rank had completed at a time, or else Skipped.
func (w *Window) ReceivesUntil(rank int, when time.Duration) uint64 {
	r := &w.Ranks[rank]
	n := sort.Search(len(r.receives), func(i int) bool { return r.Operations[r.receives[i].operation].Ended > when })
	return r.Skipped + uint64(n)
}

// Covers reports whether a rank completes its n-th receive in the window's own marks.
// The first window also covers the numbers below those of the journal, and the last those above.
func (w *Window) Covers(rank int, n uint64) bool {
	first, last := w.OwnReceives(rank)
	return (n >= first || w.First) && (n <= last || w.Last)
}

// HasStartOf reports whether a pass that began earlier would tell no more about a receive.
func (w *Window) HasStartOf(rank int, n uint64) bool {
	if !w.Resumed || !w.Ranks[rank].Has(n) {
		return true
	}
	finder := Ref{int32(rank), w.Ranks[rank].Finder(n)}
	lacksProbe := w.At(finder).Posted.Call.Kind() == mpi.MatchedReceive
	lacksStart := w.Inherited(finder) || w.Outside(finder) || w.Number(w.Receive(rank, n).Operation) == 0 || lacksProbe
	return !lacksStart || w.Forgotten > 0
}

// Surrounds reports whether the window has all of a receive, and what the other ranks did at that time.
// A pass may resume much later for some hosts than for others.
func (w *Window) Surrounds(rank int, n uint64) bool {
	if !w.Covers(rank, n) || !w.HasStartOf(rank, n) {
		return false
	}
	return !w.Ranks[rank].Has(n) || w.Receive(rank, n).Time >= w.resumedAt
}

// ReceivesBeforeStart returns how many receives a rank had handed to the program when it began an operation, however long ago.
func (w *Window) ReceivesBeforeStart(ref Ref) uint64 {
	return w.Ranks[ref.Rank].receivesBeforeStart(ref.Index)
}

func (r *RankHistory) receivesBeforeStart(index int32) uint64 {
	if int(index) < len(r.received) {
		return r.received[index]
	}
	return r.ReceivesBefore(r.Operations[index].Begin)
}

// completedBefore returns how many of the receives that are here complete before a place.
func (r *RankHistory) completedBefore(place int32) int {
	n, _ := slices.BinarySearchFunc(r.receives, place, func(receive completedReceive, place int32) int {
		return cmp.Compare(r.Operations[receive.operation].End, place)
	})
	return n
}

// Number returns an operation's number in its rank's journal, from 1. It is 0 for the stand-in of a receive that was forgotten.
func (w *Window) Number(ref Ref) uint64 { return w.numbers[ref.Rank].number(ref.Index) }

// Numbered is the inverse of Number. It returns None for an operation that the window lacks.
func (w *Window) Numbered(rank int32, number uint64) Ref {
	if index := w.numbers[rank].index(number); index >= 0 {
		return Ref{rank, index}
	}
	return None
}

// Inherited reports whether an operation began before the pass did. Such a send has no Partner, and such a collective no number.
func (w *Window) Inherited(ref Ref) bool { return ref.Index < w.Ranks[ref.Rank].inherited }

// GoesOn reports whether a rank's journal has more than this window has read.
func (w *Window) GoesOn(rank int32) bool { return w.Ranks[rank].goesOn }

// MayEnterLater reports whether a rank's part in the n-th collective on a communicator may come in a later window.
func (w *Window) MayEnterLater(rank int32, id CommID, n uint64) bool {
	r, comm := &w.Ranks[rank], w.Comms[id]
	if !r.goesOn || comm == nil || n <= r.entered[id] || w.Collective(rank, id, n) != None {
		return false
	}
	return slices.Contains(comm.Members, rank) || slices.Contains(comm.Remote, rank)
}

// Settled reports whether an operation's Partner is final. A send without one may be received in a later window.
func (w *Window) Settled(ref Ref) bool { return w.awaitedFor(ref) < 0 }

// Outside reports whether the other end of a send or receive comes before all that the window has.
func (w *Window) Outside(ref Ref) bool {
	tie := w.Ranks[ref.Rank].ties[ref.Index]
	return tie.missesSend() || tie == takenBefore || w.Inherited(ref) && w.At(ref).Sends()
}

// awaitedFor returns the rank of which more must be read to know an operation's Partner, or -1.
func (h *History) awaitedFor(ref Ref) int32 {
	r, operation := &h.Ranks[ref.Rank], h.At(ref)
	switch tie := r.ties[ref.Index]; {
	case tie == sendAhead:
		return operation.message().Peer
	case tie == behindWildcard:
		return ref.Rank
	case operation.Sends():
		if tie != takenBefore && ref.Index >= r.inherited && h.mayFindOtherReceive(operation) {
			return operation.Posted.Peer
		}
	case r.goesOn && operation.End < 0 && operation.awaitsMessage():
		return ref.Rank
	}
	return -1
}

func (h *History) mayFindOtherReceive(send *Operation) bool {
	receiver := &h.Ranks[send.Posted.Peer]
	if send.Partner == None || !receiver.goesOn {
		return receiver.goesOn
	}
	return receiver.ties[send.Partner.Index] == behindWildcard || h.At(send.Partner).Posted.Call.Kind() == mpi.MatchedProbe
}

func (o *Operation) awaitsMessage() bool {
	kind := o.Posted.Call.Kind()
	takes := kind == mpi.Receive || kind == mpi.MatchedReceive || kind == mpi.Probe || kind == mpi.MatchedProbe
	return takes && o.Result == nil && o.Posted.Opens()
}

// Postpone gives back the own marks from these places on, for one who needs to see further. The next window has them as
// its own. No mark that is kept may need one that is given back, as at the end of a Walker's walk. It does nothing if MustFinish.
func (w *Window) Postpone(places []int32) {
	if w.MustFinish {
		return
	}
	for rank, place := range places {
		w.To[rank] = max(w.From[rank], min(place, w.To[rank]))
	}
}
