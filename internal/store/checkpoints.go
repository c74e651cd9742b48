package store

import (
	"fmt"
	"slices"
	"time"

	"unhang/internal/chunk"
	"unhang/internal/history"
	"unhang/internal/journal"
)

// A checkpoint is a state within the journal, at which a reader can begin.

const (
	// checkpointEvents is how many events of a whole job lie between two, which a reader gets through in about 50 ms.
	checkpointEvents = 1 << 19
	// eventsPerItem keeps checkpoints a small part of the journal, however many ranks, requests and channels they list.
	eventsPerItem = 1 << 10
)

// CheckpointIsDue reports whether it is time for AppendCheckpoint, on a host that has so many of the job's ranks.
func (w *JobWriter) CheckpointIsDue(ranks, jobRanks int) bool {
	share := int64(checkpointEvents) * int64(ranks) / int64(max(1, jobRanks))
	return int64(w.events) >= max(share, eventsPerItem*int64(max(1, ranks, w.checkpointItems)))
}

// AppendCheckpoint stores the state that all blocks so far lead to.
func (w *JobWriter) AppendCheckpoint(state journal.State) error {
	state = trimmed(state)
	w.events = 0
	w.checkpointItems = itemsIn(state)
	framed, err := jsonChunk(checkpointChunk, state)
	if err != nil {
		return err
	}
	return w.appendToSegment(framed)
}

// trimmed leaves out what only a diagnosis needs. Each rank's last call stays, and tells the time.
func trimmed(state journal.State) journal.State {
	state.Ranks = slices.Clone(state.Ranks)
	for i, rank := range state.Ranks {
		state.Ranks[i] = journal.RankState{Counts: rank.Counts, Pending: rank.Pending, Forgotten: rank.Forgotten, Recent: rank.Recent[max(0, len(rank.Recent)-1):]}
	}
	state.Channels = slices.Clone(state.Channels)
	for i := range state.Channels {
		state.Channels[i].Last = journal.Event{}
	}
	state.Collectives = slices.Clone(state.Collectives)
	for i, series := range state.Collectives {
		state.Collectives[i] = journal.Series{Comm: series.Comm, Entered: series.Entered}
	}
	return state
}

func itemsIn(state journal.State) int {
	items := len(state.Ranks) + len(state.Channels) + len(state.Collectives)
	for _, rank := range state.Ranks {
		items += len(rank.Pending)
	}
	return items
}

// checkpoint is the state of some ranks, with the block of each that follows on it.
type checkpoint struct {
	journal.State
	first []int // in the order of Ranks
}

func (c *checkpoint) time() time.Duration { return history.LatestCall(&c.State) }

// isStart reports whether no block comes before it.
func (c *checkpoint) isStart() bool {
	return !slices.ContainsFunc(c.first, func(first int) bool { return first > 0 })
}

// find returns a rank's place in Ranks, or -1.
func (c *checkpoint) find(rank int) int {
	if c.Numbers == nil {
		return rank
	}
	return slices.Index(c.Numbers, rank)
}

// isBefore reports whether a rank had not completed its n-th receive.
func (c *checkpoint) isBefore(rank int, n uint64) bool {
	i := c.find(rank)
	return i < 0 || c.Ranks[i].Receives < n
}

// checkpointList is the checkpoints of one host, oldest first.
type checkpointList struct {
	length int
	read   func(i int) (*checkpoint, error)
}

// count returns how many checkpoints are early. Those must come first.
func (t checkpointList) count(early func(*checkpoint) bool) (int, error) {
	low, high := 0, t.length
	for low < high {
		middle := (low + high) / 2
		c, err := t.read(middle)
		if err != nil {
			return 0, err
		}
		if early(c) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

// storedLists returns nil if the agents stored no checkpoints, or lost count of the messages or requests in them.
func (j *Job) storedLists(index *journalIndex) (lists []checkpointList, err error) {
	if !index.stored {
		return nil, nil
	}
	for _, stored := range index.hosts {
		t := checkpointList{len(stored), func(i int) (*checkpoint, error) { return j.readCheckpoint(index, stored[i]) }}
		last, err := t.read(t.length - 1)
		if err != nil || last.IsPartial() {
			return nil, err
		}
		lists = append(lists, t)
	}
	return lists, nil
}

func (j *Job) readCheckpoint(index *journalIndex, at located) (*checkpoint, error) {
	c := &checkpoint{}
	if err := readJSONChunk(at.segment, *at.entry, &c.State, allowanceFor(j.Ranks)); err != nil {
		return nil, fmt.Errorf("a checkpoint in the journal: %w", err)
	}
	if err := validateState(c.State, j.Ranks); err != nil {
		return nil, fmt.Errorf("%w: a checkpoint in the journal: %w; copy or save the session again", chunk.ErrDamaged, err)
	}
	for i := range c.Ranks {
		c.first = append(c.first, index.firstAfter(c.Number(i), at))
	}
	return c, nil
}
