package races

import (
	"cmp"
	"slices"
	"sort"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/record"
	"unhang/session"
)

// window is a stretch of a job's journal. Each wildcard is weighed in the first that shows its match.
type window struct {
	*history.Window
	job   *Job
	begun []uint64 // by rank, the operations before From
	// certain is how far each timeline can be trusted. A message that is sent later is no rival.
	certain []int32
	// wildcards has, by rank, those that are weighed here.
	wildcards [][]int32
	// open has, by rank, what the wildcard receives ask for whose messages a later window will show, and the first that does.
	open []map[envelope]int32
	next handover
	// nearsighted is set by a search that may have missed a rival, or its receiver, beyond the window.
	nearsighted bool
}

// handover is what a window must know of those before it, by rank.
type handover struct {
	begun    []uint64
	deferred [][]uint64 // the numbers of the wildcards that have begun, and whose match has not been seen
}

func (j *Job) firstHandover() handover {
	first := handover{deferred: make([][]uint64, len(j.start.Ranks))}
	for _, rank := range j.start.Ranks {
		first.begun = append(first.begun, rank.Operations)
	}
	return first
}

func (j *Job) newWindow(of *history.Window, before handover) *window {
	ranks := len(of.Ranks)
	w := &window{Window: of, job: j, begun: before.begun, certain: of.Certain(), wildcards: make([][]int32, ranks)}
	w.open = make([]map[envelope]int32, ranks)
	w.next = handover{make([]uint64, ranks), make([][]uint64, ranks)}
	for rank := range int32(ranks) {
		w.shareOutWildcards(rank, before.deferred[rank])
		w.next.begun[rank] = w.begunBefore(rank, w.To[rank])
	}
	return w
}

// isWhole reports whether the window has all of the journal.
func (w *window) isWhole() bool { return w.Last && slices.Max(w.Passed) == 0 }

func (w *window) shareOutWildcards(rank int32, deferred []uint64) {
	r := &w.Ranks[rank]
	due := make([]bool, len(r.Operations))
	for index := range r.Operations {
		ref, operation := session.Ref{Rank: rank, Index: int32(index)}, &r.Operations[index]
		if w.isOpen(ref) {
			w.noteOpen(ref)
		}
		if !operation.Posted.Has(journal.AnySource) || operation.Begin >= w.To[rank] {
			continue
		}
		if operation.Begin < w.From[rank] {
			if _, found := slices.BinarySearch(deferred, w.Number(ref)); !found {
				continue
			}
		}
		if due[index] = w.showsMatch(ref); !due[index] {
			w.next.deferred[rank] = append(w.next.deferred[rank], w.Number(ref))
		}
	}
	for index := range r.Wildcards() {
		if due[index] {
			w.wildcards[rank] = append(w.wildcards[rank], index)
		}
	}
}

// isOpen reports whether an operation is a wildcard receive that may have a message of which the window does not know.
func (w *window) isOpen(ref session.Ref) bool {
	operation := w.At(ref)
	return operation.Result == nil && operation.Posted.Has(journal.Wildcard) && operation.Posted.Call.Kind() == mpi.Receive && !w.Settled(ref)
}

func (w *window) noteOpen(ref session.Ref) {
	if w.open[ref.Rank] == nil {
		w.open[ref.Rank] = map[envelope]int32{}
	}
	posted := w.At(ref).Posted
	asked := envelope{posted.Comm, posted.Peer, posted.Tag}
	if _, found := w.open[ref.Rank][asked]; !found {
		w.open[ref.Rank][asked] = ref.Index
	}
}

// isOnOffer reports whether a message that seems to wait for a choice surely does.
// It may yet turn out to depend on the choice, or to be taken by an open wildcard.
func (w *window) isOnOffer(send session.Ref, c choice) bool {
	if !w.isCertain(send) {
		return false
	}
	message := w.At(send).Posted
	for _, asked := range envelopesFor(message.Comm, send.Rank, message.Tag) {
		if first, found := w.open[c.Rank][asked]; found && first < c.Index {
			w.nearsighted = true
			return false
		}
	}
	return true
}

// followsOpen reports whether an open wildcard may have a message that fits a later one.
func (w *window) followsOpen(ref session.Ref) bool {
	posted := w.At(ref).Posted
	for asked, first := range w.open[ref.Rank] {
		sharesTags := asked.tag == posted.Tag || asked.tag == journal.TagAny || posted.Tag == journal.TagAny
		if first < ref.Index && asked.comm == posted.Comm && sharesTags {
			return true
		}
	}
	return false
}

// showsMatch reports whether the window has all that an operation has matched, or will.
func (w *window) showsMatch(ref session.Ref) bool {
	partner := w.At(ref).Partner
	return w.At(ref).Begin < w.To[ref.Rank] && w.Settled(ref) && (partner == session.None || w.isCertain(partner))
}

func (w *window) isCertain(ref session.Ref) bool { return w.At(ref).Begin < w.certain[ref.Rank] }

// choice is a Choice within one window.
type choice struct {
	// Ref is the operation, or for a probe that found nothing the next that its rank began.
	session.Ref
	miss int32
}

var noChoice = choice{Ref: session.None}

// posted returns the call as the program made it.
func (w *window) posted(c choice) *session.Shape {
	if c.miss > 0 {
		return &w.job.misses[c.Rank][c.miss-1].Shape
	}
	return w.At(c.Ref).Posted
}

// took returns the send that a choice matched, or None.
func (w *window) took(c choice) session.Ref {
	if c.miss > 0 {
		return session.None
	}
	return w.At(c.Ref).Partner
}

// place is the length of its rank's timeline before a choice.
func (w *window) place(c choice) int32 {
	if r := &w.Ranks[c.Rank]; int(c.Index) == len(r.Operations) {
		return int32(len(r.Timeline))
	}
	return w.At(c.Ref).Begin
}

// receive is Match.N.
func (w *window) receive(c choice) uint64 {
	r := &w.Ranks[c.Rank]
	if c.miss > 0 {
		return r.ReceivesBefore(w.place(c)) + 1
	}
	receive := c.Ref
	if send := w.took(c); send != session.None && w.At(send).Partner != session.None {
		receive = w.At(send).Partner
	}
	return r.ReceiveNumber(receive.Index)
}

// ownMisses returns those of a rank that come before one of its own marks, or at the journal's end.
func (w *window) ownMisses(rank int32) (choices []choice) {
	misses := w.job.misses[rank]
	if len(misses) == 0 {
		return nil
	}
	first, last := w.begunBefore(rank, w.From[rank]), w.begunBefore(rank, w.To[rank])
	n, _ := slices.BinarySearchFunc(misses, first, func(miss record.Miss, begun uint64) int { return cmp.Compare(miss.Operations, begun) })
	for ; n < len(misses) && misses[n].Operations <= last; n++ {
		c := choice{w.Numbered(rank, misses[n].Operations+1), int32(n + 1)}
		if misses[n].Operations == last && w.Last {
			c.Ref = session.Ref{Rank: rank, Index: int32(len(w.Ranks[rank].Operations))}
		} else if misses[n].Operations == last || c.Ref == session.None {
			continue
		}
		choices = append(choices, c)
	}
	return choices
}

// begunBefore returns how many operations a rank has begun before a place, which must be From or later.
func (w *window) begunBefore(rank, place int32) uint64 {
	operations := w.Ranks[rank].Operations
	count := sort.Search(len(operations), func(index int) bool { return operations[index].Begin >= place })
	if count == 0 {
		return w.begun[rank]
	}
	return max(w.begun[rank], w.Number(session.Ref{Rank: rank, Index: int32(count - 1)}))
}

// find returns a choice if this is the window to weigh it in, given that no earlier one was.
func (w *window) find(c Choice) (choice, bool) {
	if c.Miss > 0 {
		misses := w.ownMisses(c.Rank)
		if at := slices.IndexFunc(misses, func(miss choice) bool { return miss.miss == c.Miss }); at >= 0 {
			return misses[at], true
		}
		return noChoice, false
	}
	ref := w.Numbered(c.Rank, c.Operation)
	return choice{Ref: ref}, ref != session.None && w.showsMatch(ref)
}

// locate returns the window in which a choice is weighed.
func (j *Job) locate(c Choice) (*window, choice, error) {
	if w := j.latest; w != nil {
		if at, found := w.find(c); found && w.place(at) >= w.From[c.Rank] {
			return w, at, nil
		}
	}
	w, err := j.firstWindow(func(w *window) bool {
		_, found := w.find(c)
		return found
	})
	if err != nil {
		return nil, noChoice, err
	}
	at, found := w.find(c)
	if !found || !takesMessages(w.posted(at)) {
		return nil, noChoice, notAChoice(c.String())
	}
	return w, at, nil
}
