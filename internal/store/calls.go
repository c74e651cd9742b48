package store

import (
	"cmp"
	"iter"
	"math"
	"sort"
	"time"

	"unhang/internal/history"
	"unhang/internal/journal"
)

// A call is named by the number of the operation that its entry begins. Every block knows how many came before it,
// so a call is found without a pass, also in a journal that is capped or has no checkpoints.

// BlocksFrom yields a rank's blocks from the one in which an operation begins, or else from the nearest. Each is valid until the next.
func (j *Job) BlocksFrom(rank int, number uint64) iter.Seq2[*journal.Block, error] {
	return func(yield func(*journal.Block, error) bool) {
		index, err := j.index()
		if err = cmp.Or(j.HasJournal(), err); err != nil {
			yield(nil, err)
			return
		}
		var block journal.Block
		blocks := index.blocks[rank]
		later := sort.Search(len(blocks), func(i int) bool {
			err = cmp.Or(err, j.readIndexed(blocks[i], &block))
			return err != nil || block.Operations >= number
		})
		for _, at := range blocks[max(0, later-1):] {
			if err = cmp.Or(err, j.readIndexed(at, &block)); err != nil {
				yield(nil, err)
				return
			}
			if !yield(&block, nil) {
				return
			}
		}
	}
}

// EventsFrom yields a rank's events from the one that begins an operation. If the journal's start was dropped, it may begin later.
func (j *Job) EventsFrom(rank int, number uint64) iter.Seq2[journal.Event, error] {
	return func(yield func(journal.Event, error) bool) {
		for block, err := range j.BlocksFrom(rank, number) {
			if err != nil {
				yield(journal.Event{}, err)
				return
			}
			for event := range block.Events() {
				if event.Operation >= number && !yield(event, nil) {
					return
				}
			}
		}
	}
}

// CallsFrom yields the entries into a rank's calls that have at least this number.
func (j *Job) CallsFrom(rank int, number uint64) iter.Seq2[journal.Event, error] {
	return func(yield func(journal.Event, error) bool) {
		for event, err := range j.EventsFrom(rank, number) {
			if (err != nil || event.Kind == journal.Enter) && !yield(event, err) {
				return
			}
		}
	}
}

// CallBefore returns the entry into a rank's last call with a lower number. Its Operation is 0 if the journal has none.
func (j *Job) CallBefore(rank int, number uint64) (last journal.Event, err error) {
	for from := number; last.Operation == 0 && from > 1; {
		start := from
		for block, err := range j.BlocksFrom(rank, from-1) {
			if err != nil {
				return last, err
			}
			for event := range block.Events() {
				if event.Kind == journal.Enter && event.Operation < number {
					last = event
				}
			}
			start = block.Operations + 1
			break
		}
		if start >= from {
			break
		}
		from = start
	}
	return last, nil
}

// Returned tells when a call returned to the program, if it ever did.
func (j *Job) Returned(rank int, number uint64) (when time.Duration, returned bool, err error) {
	var thread uint32
	depth := 0
	for event, err := range j.EventsFrom(rank, number) {
		if depth == 0 {
			thread = event.Thread
		}
		if err != nil || depth == 0 && (event.Kind != journal.Enter || event.Operation != number) {
			return 0, false, err
		}
		if event.Thread != thread {
			continue
		}
		if event.Kind == journal.Enter {
			depth++
		}
		if event.Has(journal.Returns) {
			depth--
		}
		if depth == 0 {
			return event.Time, true, nil
		}
	}
	return 0, false, nil
}

// ThreadCall names a call in a way that holds in every run, however the rank's threads take turns.
type ThreadCall struct {
	Thread uint32
	N      uint64 // among that thread's calls, from 1
}

// ThreadCallOf reads a rank's journal from its start. N is 0 if that was dropped, or the journal has no such call.
func (j *Job) ThreadCallOf(rank int, number uint64) (ThreadCall, error) {
	calls := map[uint32]uint64{}
	for call, err := range j.CallsFrom(rank, 1) {
		lacksStart := len(calls) == 0 && call.Operation != 1
		if err != nil || lacksStart || call.Operation > number {
			return ThreadCall{}, err
		}
		calls[call.Thread]++
		if call.Operation == number {
			return ThreadCall{call.Thread, calls[call.Thread]}, nil
		}
	}
	return ThreadCall{}, nil
}

// AroundCall returns a window among whose own marks a rank's call begins. It is shared, as those of Around are.
func (j *Job) AroundCall(rank int, number uint64) (w *history.Window, err error) {
	if w := j.seeker.find(func(w *history.Window) bool { return w.SurroundsCall(rank, number) }); w != nil {
		return w, nil
	}
	for w, err = range j.WindowsFromCall(rank, number) {
		if err != nil {
			return nil, err
		}
		if w.BeginningOfCall(rank, number) < w.To[rank] {
			break
		}
	}
	j.seeker.keep(w)
	return w, nil
}

// WindowsFromCall is Windows for the rest of the journal. It begins somewhat before a rank's call.
func (j *Job) WindowsFromCall(rank int, number uint64) iter.Seq2[*history.Window, error] {
	return func(yield func(*history.Window, error) bool) {
		source, err := j.sourceBeforeCall(rank, number)
		j.windowsOf(source, err, noLimits)(yield)
	}
}

func (j *Job) sourceBeforeCall(rank int, number uint64) (history.Source, error) {
	whole, err := j.wholeSource()
	if err != nil || number <= whole.Start.Ranks[rank].Operations {
		return whole, err
	}
	lists, err := j.listsTo(0, math.MaxUint64)
	if err != nil || len(lists) == 0 {
		return whole, err
	}
	when := time.Duration(math.MaxInt64)
	for call, err := range j.CallsFrom(rank, number) {
		if err != nil {
			return whole, err
		}
		when = call.Time
		break
	}
	isEarly := func(c *checkpoint) bool {
		i := c.find(rank)
		return (i < 0 || c.Ranks[i].Operations < number) && c.time() <= when
	}
	return j.sourceOn(lists, isEarly, 1)
}
