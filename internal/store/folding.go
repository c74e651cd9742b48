package store

import (
	"container/heap"
	"slices"

	"unhang/internal/journal"
)

// folding makes checkpoints in memory for a journal that has none, as far as they are asked for.
type folding struct {
	job     *Job
	index   *journalIndex
	tracker *journal.Tracker
	next    []int // by rank, the block
	due     laggards
	block   journal.Block

	checkpoints []*checkpoint
	spacing     int // in events
	events      int // since the last checkpoint
	items       int // in the last checkpoint
	allItems    int
}

func (j *Job) newFolding(index *journalIndex) (*folding, error) {
	source, err := j.wholeSource()
	if err != nil {
		return nil, err
	}
	f := &folding{job: j, index: index, tracker: journal.NewTracker(source.Start, source.Definitions.Comm), next: make([]int, j.Ranks)}
	f.spacing = 2 * j.limited(noLimits).Size
	for rank, blocks := range index.blocks {
		if len(blocks) > 0 {
			f.due = append(f.due, laggard{rank: rank})
		}
	}
	return f, nil
}

// listTo folds until a rank has completed its n-th receive. It takes the rank that is furthest behind in time, block by block.
func (f *folding) listTo(rank int, n uint64) (checkpointList, error) {
	for len(f.due) > 0 && f.tracker.Counts(rank).Receives < n {
		if err := f.foldBlock(); err != nil {
			return checkpointList{}, err
		}
		if f.events >= f.spacing+f.items {
			f.addCheckpoint()
		}
	}
	checkpoints := f.checkpoints
	return checkpointList{len(checkpoints), func(i int) (*checkpoint, error) { return checkpoints[i], nil }}, nil
}

func (f *folding) foldBlock() error {
	first := &f.due[0]
	blocks := f.index.blocks[first.rank]
	if err := f.job.readIndexed(blocks[f.next[first.rank]], &f.block); err != nil {
		return err
	}
	f.tracker.Fold(first.rank, &f.block, 0)
	f.events += len(f.block.Sequence)
	if len(f.block.Times) > 0 {
		first.reached = f.block.Times[len(f.block.Times)-1]
	}
	f.next[first.rank]++
	if f.next[first.rank] == len(blocks) {
		heap.Pop(&f.due)
	} else {
		heap.Fix(&f.due, 0)
	}
	return nil
}

// addCheckpoint keeps only every other one when they have become many.
func (f *folding) addCheckpoint() {
	const mostItems = 1 << 19
	state := trimmed(f.tracker.State())
	f.checkpoints = append(f.checkpoints, &checkpoint{state, slices.Clone(f.next)})
	f.events = 0
	f.items = itemsIn(state)
	f.allItems += f.items
	if f.allItems <= mostItems {
		return
	}
	var kept []*checkpoint
	f.allItems = 0
	for i := 1; i < len(f.checkpoints); i += 2 {
		kept = append(kept, f.checkpoints[i])
		f.allItems += itemsIn(f.checkpoints[i].State)
	}
	f.checkpoints = kept
	f.spacing *= 2
}

// laggard is a rank, and the time up to which it is folded.
type laggard struct {
	rank    int
	reached int64
}

// laggards is a heap with the earliest first.
type laggards []laggard

func (q *laggards) Len() int           { return len(*q) }
func (q *laggards) Less(i, j int) bool { return (*q)[i].reached < (*q)[j].reached }
func (q *laggards) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *laggards) Push(l any)         { *q = append(*q, l.(laggard)) }

func (q *laggards) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
