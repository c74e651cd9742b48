package store

import (
	"cmp"
	"iter"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/memory"
)

// readHistory takes the number of each rank's operations, if known.
func (j *Job) readHistory(operations map[int]int64) (*history.History, error) {
	source, err := j.wholeSource()
	if err != nil {
		return nil, err
	}
	source.Operations = operations
	return history.Read(source)
}

// Windows goes through the whole journal in memory that does not grow with it. The zero Limits suit most.
// The session's PassDone follows it.
func (j *Job) Windows(limits history.Limits) iter.Seq2[*history.Window, error] {
	return func(yield func(*history.Window, error) bool) {
		source, err := j.wholeSource()
		defer j.session.pass.Store(nil)
		for w, err := range j.windowsOf(source, err, limits) {
			if err == nil {
				j.session.pass.Store(new(w.Done))
			}
			if !yield(w, err) {
				return
			}
		}
	}
}

// windowsOf yields only an error if the source has one, or the windows would not fit in memory.
func (j *Job) windowsOf(source history.Source, err error, limits history.Limits) iter.Seq2[*history.Window, error] {
	limits = j.limited(limits)
	if err == nil {
		err = j.CheckMemory(memory.Windows(limits.Size + 2*limits.Ahead))
	}
	if err != nil {
		return func(yield func(*history.Window, error) bool) { yield(nil, err) }
	}
	return history.Windows(source, limits)
}

// ForceLimits makes all windows of this job have the limits that are not 0, whatever their readers ask for.
// It is for tests, and comes before any reading.
func (j *Job) ForceLimits(limits history.Limits) { j.limits = limits }

func (j *Job) limited(asked history.Limits) history.Limits {
	forced := j.limits
	return history.Limits{
		Size: cmp.Or(forced.Size, asked.Size), Ahead: cmp.Or(forced.Ahead, asked.Ahead),
		Behind: cmp.Or(forced.Behind, asked.Behind), Carry: cmp.Or(forced.Carry, asked.Carry),
	}.WithDefaults(j.Ranks)
}

func (j *Job) wholeSource() (history.Source, error) {
	if err := j.HasJournal(); err != nil {
		return history.Source{}, err
	}
	start, err := j.Start()
	if err != nil {
		return history.Source{}, err
	}
	return j.sourceFrom(origin{start, make([]int, j.Ranks)})
}

// origin is where a reader begins: a whole state, and the block of each rank that follows on it.
type origin struct {
	state journal.State
	first []int
}

func (j *Job) sourceFrom(o origin) (history.Source, error) {
	definitions, err := j.Definitions()
	if err != nil {
		return history.Source{}, err
	}
	index, err := j.index()
	if err != nil {
		return history.Source{}, err
	}
	source := history.Source{Definitions: definitions, Start: o.state, Blocks: make([]int, j.Ranks), Unsettled: j.unsettled}
	for rank, first := range o.first {
		source.Blocks[rank] = len(index.blocks[rank]) - first
		source.Resumed = source.Resumed || first > 0
	}
	source.ReadBlock = func(rank, i int, block *journal.Block) error {
		return j.readIndexed(index.blocks[rank][o.first[rank]+i], block)
	}
	return source, nil
}

func (j *Job) unsettled(rank int) []journal.Event {
	if !j.wasCutShort() {
		return nil
	}
	moment, err := j.Moment()
	if err != nil {
		return nil // their matches stay unknown
	}
	return moment.Unsettled(rank)
}
