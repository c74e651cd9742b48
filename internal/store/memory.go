package store

import (
	"math/rand/v2"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/memory"
	"unhang/internal/mpi"
)

// CheckMemory says, with the limit and a remedy, if one of unhang's analyses of this job would run out of memory.
func (j *Job) CheckMemory(task memory.Task) error {
	if j.HasJournal() != nil || j.surelyFits(task) {
		return nil
	}
	extent, err := j.extent()
	if err != nil {
		return err
	}
	if task.RankByRank {
		return memory.Check(task.Doing, j.need(task, extent.ofLargestRank()))
	}
	return memory.Check(task.Doing, j.need(task, extent.Size))
}

// need includes the History, unless that has been read.
func (j *Job) need(task memory.Task, size memory.Size) int64 {
	if task.Held > 0 {
		return task.Need(scaled(size, min(size.Operations, task.Held)))
	}
	var need int64
	if !j.hasHistory.Load() {
		need = memory.History.Need(size)
	}
	if task != memory.History {
		need += task.Need(size)
	}
	return need
}

// surelyFits spares most jobs the look into their journal.
func (j *Job) surelyFits(task memory.Task) bool {
	events := j.countBlocks() * journal.MaxEvents
	return memory.Fits(j.need(task, memory.AtWorst(events)))
}

func (j *Job) countBlocks() (blocks int64) {
	for _, share := range j.shares {
		segments, _ := share.segments() // whoever reads them reports it
		for _, segment := range segments {
			blocks += int64(len(segment.Entries))
		}
	}
	return blocks
}

// readHistoryIfItFits fails where the kernel or Go would end the process.
func (j *Job) readHistoryIfItFits() (*history.History, error) {
	var operations map[int]int64
	if j.HasJournal() == nil && !j.surelyFits(memory.History) {
		if err := j.CheckMemory(memory.History); err != nil {
			return nil, err
		}
		extent, _ := j.extent() // the check has succeeded with it
		operations = extent.byRank
	}
	history, err := j.readHistory(operations)
	j.hasHistory.Store(err == nil)
	return history, err
}

// extent is how much a journal holds.
type extent struct {
	memory.Size
	byRank map[int]int64 // operations
}

func (e extent) ofLargestRank() memory.Size {
	var most int64
	for _, operations := range e.byRank {
		most = max(most, operations)
	}
	return scaled(e.Size, most)
}

// scaled returns a size with that many operations, and the rest in proportion.
func scaled(size memory.Size, operations int64) memory.Size {
	factor := float64(operations) / float64(max(1, size.Operations))
	scale := func(count int64) int64 { return int64(factor * float64(count)) }
	return memory.Size{Operations: operations, Shapes: scale(size.Shapes), Wildcards: scale(size.Wildcards), Collectives: scale(size.Collectives)}
}

func (j *Job) measureExtent() (extent, error) {
	const absurd = 1 << 44 // so that no claim overflows a need
	start, _, err := j.start()
	if err != nil {
		return extent{}, err
	}
	// readHistory refuses blocks that do not follow each other, so the last tells how much there is.
	reached, err := j.journalEnds()
	if err != nil {
		return extent{}, err
	}
	var operations int64
	byRank := map[int]int64{}
	for rank, last := range reached {
		first := min(last, start.Ranks[rank].Operations)
		byRank[rank] = int64(min(last-first, absurd))
		operations = min(operations+byRank[rank], absurd)
	}
	sample, err := j.sampleBlocks()
	return extent{scaled(sample, operations), byRank}, err
}

// sampleBlocks measures all blocks of a short journal, and some of a long one, the same each time.
func (j *Job) sampleBlocks() (size memory.Size, err error) {
	const wanted = 256
	blocks := j.countBlocks()
	random := rand.New(rand.NewPCG(0, 0))
	var block journal.Block
	for _, share := range j.shares {
		segments, _ := share.segments() // journalEnds has reported it
		for _, segment := range segments {
			for _, entry := range segment.Entries {
				if !share.hasBlock(entry) || random.Int64N(blocks) >= wanted {
					continue
				}
				if err := j.readBlock(segment, entry, &block); err != nil {
					return size, err
				}
				addBlock(&size, &block)
			}
		}
	}
	return size, nil
}

func addBlock(size *memory.Size, block *journal.Block) {
	size.Shapes += int64(len(block.Shapes))
	for _, symbol := range block.Sequence {
		shape := &block.Shapes[symbol]
		if !shape.Begins() {
			continue
		}
		size.Operations++
		if shape.Has(journal.Wildcard) {
			size.Wildcards++
		}
		if shape.Call.Kind() == mpi.Collective {
			size.Collectives++
		}
	}
}
