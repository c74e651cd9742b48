package history

import (
	"iter"
	"slices"
	"time"

	"unhang/internal/mpi"
)

// Windows goes through a journal in consecutive windows. There is at least one, and each stays valid after the next.
func Windows(source Source, limits Limits) iter.Seq2[*Window, error] {
	return func(yield func(*Window, error) bool) {
		p := &pass{Limits: limits.WithDefaults(len(source.Start.Ranks)), passed: make([]uint64, len(source.Start.Ranks))}
		p.history, p.readers = open(source)
		p.resumed = source.Resumed
		if p.resumed {
			p.resumedAt = LatestCall(&source.Start)
		}
		p.feed = newFeed(source, p.readers, p.Size)
		for {
			w, err := p.next()
			if err != nil {
				yield(nil, err)
				return
			}
			hasOwn := w.Last || !slices.Equal(w.From, w.To)
			if hasOwn && !yield(w, nil) || w.Last {
				return
			}
			p.carryOn(w)
		}
	}
}

// LatestCall returns when the last call before a state began.
func LatestCall(state *State) (latest time.Duration) {
	for _, rank := range state.Ranks {
		if len(rank.Recent) > 0 {
			latest = max(latest, rank.Recent[len(rank.Recent)-1].Time)
		}
	}
	return latest
}

// pass makes one window after the other: it reads on, links all that it has anew, cuts, and drops what lies behind the cut.
type pass struct {
	Limits
	history *History // that of the window in the making
	readers []rankReader
	feed    *feed
	passed  []uint64

	resumed     bool
	resumedAt   time.Duration
	untiedUntil time.Duration

	waiting int    // operations that the last window has left to the next
	ahead   []bool // the ranks that the last cut has held up, and of which no other needs more

	forgotten uint64
	doubtful  bool
}

func (p *pass) next() (*Window, error) {
	// The hosts' clocks may differ. Ranks that seem early then wait, until the others have caught up.
	if p.waiting <= min(p.Size, p.Carry/2) {
		p.ahead = nil
	}
	if err := p.feed.read(p.Size, p.ahead); err != nil {
		return nil, err
	}
	h := p.history
	reach := h.Lengths()
	if err := p.feed.read(p.Ahead, nil); err != nil {
		return nil, err
	}
	w := &Window{History: h, From: h.openings(), Passed: slices.Clone(p.passed), Last: true, Done: p.feed.done()}
	w.Resumed = p.resumed
	w.resumedAt = p.resumedAt
	w.First = !p.resumed && !slices.ContainsFunc(p.passed, func(marks uint64) bool { return marks > 0 })
	w.Forgotten = p.forgotten
	for rank := range p.readers {
		reader := &p.readers[rank]
		reader.markUnreturned()
		w.numbers = append(w.numbers, reader.numbers)
		w.begun = append(w.begun, reader.begun)
		w.Last = w.Last && !reader.goesOn
		p.doubtful = p.doubtful || reader.surprised
	}
	h.link()
	p.cut(w, reach)
	p.doubtful = p.doubtful || p.forgotten > 0 && h.missesCauses()
	w.Doubtful = p.doubtful
	if p.resumed {
		p.untiedUntil = max(p.untiedUntil, p.resumedAt, h.lastUntiedCompletion())
		w.UntiedUntil = p.untiedUntil
	}
	return w, nil
}

// lastUntiedCompletion returns when the last inherited operation ended that waits for another rank, and does not know where.
func (h *History) lastUntiedCompletion() (last time.Duration) {
	for rank := range h.Ranks {
		r := &h.Ranks[rank]
		for _, operation := range r.Operations[:r.inherited] {
			if call := operation.Posted.Call; call.Kind() == mpi.Collective || call.Is(mpi.Synchronous) {
				last = max(last, operation.Ended)
			}
		}
	}
	return last
}

// cut ends the window's own marks, at reach or before.
func (p *pass) cut(w *Window, reach []int32) {
	w.MustFinish = w.Last || p.waiting > p.Carry+p.Ahead
	if w.Last {
		w.To = w.Lengths()
		return
	}
	w.To, p.ahead = w.settledUpTo(reach)
	if w.MustFinish && w.operationsBetween(w.To, reach) > p.Carry {
		w.To = reach
		p.doubtful = true
	}
}

// operationsBetween counts those that begin there.
func (h *History) operationsBetween(from, to []int32) (count int) {
	for rank := range h.Ranks {
		for _, mark := range h.Ranks[rank].Timeline[from[rank]:to[rank]] {
			if !mark.Completes() {
				count++
			}
		}
	}
	return count
}

// missesCauses reports whether a receive or a synchronous send completes whose other end is no longer there.
func (h *History) missesCauses() bool {
	for rank := range h.Ranks {
		r := &h.Ranks[rank]
		for index, tie := range r.ties {
			operation := &r.Operations[index]
			misses := tie.missesSend() || tie == takenBefore && operation.Posted.Call.Is(mpi.Synchronous)
			if misses && operation.End >= r.from {
				return true
			}
		}
	}
	return false
}
