package store

import (
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/record"
)

var noLimits history.Limits

// seeker is what a job keeps to reach any place in its journal quickly.
type seeker struct {
	recentLock sync.Mutex
	recent     []*history.Window // the latest first

	listsLock sync.Mutex
	stored    []checkpointList
	folding   *folding
}

// Around returns a window that covers a rank's n-th receive, and has its send.
// Only a plain MPI_Probe that saw the message long before may be missing.
// The latest few are kept and shared, so the caller must not call Postpone.
func (j *Job) Around(rank int, n uint64) (*history.Window, error) {
	if w := j.seeker.find(func(w *history.Window) bool { return w.Surrounds(rank, n) }); w != nil {
		return w, nil
	}
	for back := 1; ; back *= 4 {
		w, err := j.windowWith(rank, n, back)
		if err != nil {
			return nil, err
		}
		if w.HasStartOf(rank, n) {
			j.seeker.keep(w)
			return w, nil
		}
	}
}

// Search returns the first window that is wanted, or nil. It leaves out what lies before the coming receives of all ranks,
// which are given by number; 0 is for a rank that does not matter. The window is shared, as those of Around are.
func (j *Job) Search(coming []uint64, wanted func(*history.Window) bool) (*history.Window, error) {
	skipsNone := func(w *history.Window) bool {
		for rank, n := range coming {
			if first, _ := w.OwnReceives(rank); n > 0 && n < first && !w.First {
				return false
			}
		}
		return true
	}
	switch w := j.seeker.find(skipsNone); {
	case w != nil && wanted(w):
		return w, nil
	case w != nil && w.Last:
		return nil, nil
	}
	source, err := j.sourceBeforeAll(coming)
	for w, err := range j.windowsOf(source, err, noLimits) {
		if err != nil {
			return nil, err
		}
		if wanted(w) {
			j.seeker.keep(w)
			return w, nil
		}
	}
	return nil, nil
}

func (j *Job) windowWith(rank int, n uint64, back int) (w *history.Window, err error) {
	for w, err = range j.windowsFrom(rank, n, back) {
		if err != nil {
			return nil, err
		}
		if _, last := w.OwnReceives(rank); last >= n {
			break
		}
	}
	return w, nil
}

func (s *seeker) find(fits func(*history.Window) bool) *history.Window {
	s.recentLock.Lock()
	defer s.recentLock.Unlock()
	if i := slices.IndexFunc(s.recent, fits); i >= 0 {
		return s.recent[i]
	}
	return nil
}

func (s *seeker) keep(w *history.Window) {
	const mostKept = 2
	s.recentLock.Lock()
	defer s.recentLock.Unlock()
	s.recent = append([]*history.Window{w}, s.recent[:min(len(s.recent), mostKept-1)]...)
}

// WindowsFrom is Windows for the rest of the journal. It begins somewhat before a rank's n-th receive.
func (j *Job) WindowsFrom(rank int, n uint64) iter.Seq2[*history.Window, error] {
	return j.windowsFrom(rank, n, 1)
}

// windowsFrom leaves out that many of the last checkpoints before the receive.
func (j *Job) windowsFrom(rank int, n uint64, back int) iter.Seq2[*history.Window, error] {
	return func(yield func(*history.Window, error) bool) {
		source, err := j.sourceBefore(rank, n, back)
		j.windowsOf(source, err, noLimits)(yield)
	}
}

func (j *Job) sourceBefore(rank int, n uint64, back int) (history.Source, error) {
	whole, err := j.wholeSource()
	if err != nil || n <= whole.Start.Ranks[rank].Receives {
		return whole, err
	}
	lists, err := j.listsTo(rank, n)
	if err != nil || len(lists) == 0 {
		return whole, err
	}
	isBefore := func(c *checkpoint) bool { return c.isBefore(rank, n) }
	nearest, err := j.originOn(lists, isBefore, 0)
	if err != nil {
		return whole, err
	}
	_, when, err := j.scanReceives(nearest, rank, n)
	if err != nil {
		return whole, err
	}
	return j.sourceOn(lists, func(c *checkpoint) bool { return isBefore(c) && c.time() <= when }, back)
}

func (j *Job) sourceBeforeAll(coming []uint64) (history.Source, error) {
	lists, err := j.listsTo(0, math.MaxUint64)
	if err != nil {
		return history.Source{}, err
	}
	isBefore := func(c *checkpoint) bool {
		for i, rank := range c.Ranks {
			if n := coming[c.Number(i)]; n > 0 && rank.Receives >= n {
				return false
			}
		}
		return true
	}
	// One of those receives may come right after its host's last checkpoint before them.
	when := time.Duration(math.MaxInt64)
	for _, t := range lists {
		count, err := t.count(isBefore)
		if err != nil {
			return history.Source{}, err
		}
		if count == 0 {
			return j.wholeSource()
		}
		last, err := t.read(count - 1)
		if err != nil {
			return history.Source{}, err
		}
		if count < t.length {
			when = min(when, last.time())
		}
	}
	return j.sourceOn(lists, func(c *checkpoint) bool { return isBefore(c) && c.time() <= when }, 1)
}

// sourceOn begins at originOn. Near the journal's start it begins there, for the sake of the true clocks.
func (j *Job) sourceOn(lists []checkpointList, early func(*checkpoint) bool, back int) (history.Source, error) {
	const nearWindows = 4
	whole, err := j.wholeSource()
	if err != nil {
		return whole, err
	}
	o, err := j.originOn(lists, early, back)
	if err != nil || operationsOf(o.state) <= operationsOf(whole.Start)+nearWindows*uint64(j.limited(noLimits).Size) {
		return whole, err
	}
	return j.sourceFrom(o)
}

func operationsOf(state journal.State) (operations uint64) {
	for _, rank := range state.Ranks {
		operations += rank.Operations
	}
	return operations
}

// listsTo returns checkpoints that reach at least to the last before a rank's n-th receive.
func (j *Job) listsTo(rank int, n uint64) ([]checkpointList, error) {
	s := &j.seeker
	s.listsLock.Lock()
	defer s.listsLock.Unlock()
	index, err := j.index()
	if err == nil && s.stored == nil && s.folding == nil {
		s.stored, err = j.storedLists(index)
	}
	if err == nil && s.stored == nil && s.folding == nil {
		s.folding, err = j.newFolding(index)
	}
	if err != nil || s.stored != nil {
		return s.stored, err
	}
	folded, err := s.folding.listTo(rank, n)
	return []checkpointList{folded}, err
}

// originOn joins the last early checkpoint of each host, or one that many before it.
// The hosts' need not be of one moment: a message that is received in one and not sent in another counts as -1.
func (j *Job) originOn(lists []checkpointList, early func(*checkpoint) bool, back int) (origin, error) {
	whole, err := j.wholeSource()
	if err != nil {
		return origin{}, err
	}
	o := origin{whole.Start, make([]int, j.Ranks)}
	var parts []journal.State
	for _, t := range lists {
		count, err := t.count(early)
		if err != nil {
			return o, err
		}
		if t.length == 0 {
			continue
		}
		c, err := t.read(max(0, count-1-back))
		if err != nil {
			return o, err
		}
		// A host's journal begins with nothing done, or else with its first checkpoint.
		if count <= back && !c.isStart() {
			continue
		}
		parts = append(parts, c.State)
		for i, first := range c.first {
			o.first[c.Number(i)] = first
		}
	}
	if len(parts) > 0 {
		o.state = record.MergeStates(j.Ranks, parts, whole.Definitions)
	}
	return o, nil
}

// scanReceives goes through a rank's blocks up to its n-th receive, or else to their end. It returns the count and the time there.
func (j *Job) scanReceives(from origin, rank int, n uint64) (count uint64, when time.Duration, err error) {
	index, err := j.index()
	if err != nil {
		return 0, 0, err
	}
	count = from.state.Ranks[rank].Receives
	var block journal.Block
	var receives []bool // by shape
	for _, at := range index.blocks[rank][from.first[rank]:] {
		if err := j.readIndexed(at, &block); err != nil {
			return 0, 0, err
		}
		receives = receives[:0]
		for i := range block.Shapes {
			receives = append(receives, block.Shapes[i].Receives())
		}
		for i, shape := range block.Sequence {
			if receives[shape] {
				count++
			}
			if count >= n {
				return count, time.Duration(block.Times[i]) * time.Microsecond, nil
			}
		}
	}
	return count, math.MaxInt64, nil
}

// ReceiveRange says which receives of a rank the journal has: those after Skipped, up to Last.
type ReceiveRange struct{ Skipped, Last uint64 }

// Has reports whether the n-th is among them.
func (r ReceiveRange) Has(n uint64) bool { return n > r.Skipped && n <= r.Last }

// Receives returns the range of each rank. It reads the journal from its last checkpoints on. The result is kept.
func (j *Job) Receives() ([]ReceiveRange, error) { return j.receives() }

func (j *Job) countReceives() ([]ReceiveRange, error) {
	whole, err := j.wholeSource()
	if err != nil || j.Ranks == 0 {
		return nil, err
	}
	lists, err := j.listsTo(0, math.MaxUint64)
	if err != nil {
		return nil, err
	}
	last, err := j.originOn(lists, func(*checkpoint) bool { return true }, 0)
	ranges := make([]ReceiveRange, j.Ranks)
	for rank := 0; err == nil && rank < j.Ranks; rank++ {
		ranges[rank].Skipped = whole.Start.Ranks[rank].Receives
		ranges[rank].Last, _, err = j.scanReceives(last, rank, math.MaxUint64)
	}
	return ranges, err
}
