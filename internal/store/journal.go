package store

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/record"
)

func (j *Job) openSegments(dir string) (segments []*chunk.File, err error) {
	for _, name := range j.session.storage.list(dir, journalPrefix) {
		segment, err := j.session.storage.chunks(name)
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

// ErrPartialStart is why the rest of a journal cannot be matched.
var ErrPartialStart = errors.New("the journal's beginning was dropped, and the job used too many tags or left too many requests pending to match the rest; " +
	"`unhang replay -o DIR` with a larger --journal-limit writes it whole")

// Start returns the state at the journal's first event. It is empty unless a size limit dropped the beginning.
func (j *Job) Start() (journal.State, error) {
	state, _, err := j.start()
	if err == nil && state.IsPartial() {
		err = ErrPartialStart
	}
	return state, err
}

func (j *Job) start() (_ journal.State, capped bool, err error) {
	var parts []journal.State
	for _, share := range j.shares {
		part, err := j.startOf(share)
		if err != nil {
			return journal.State{Ranks: make([]journal.RankState, j.Ranks)}, false, err
		}
		if len(part.Ranks) > 0 {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return journal.State{Ranks: make([]journal.RankState, j.Ranks)}, false, nil
	}
	definitions, err := j.definitionsFor(parts...)
	return record.MergeStates(j.Ranks, parts, definitions), true, err
}

// startOf has no ranks if the share's journal is whole.
func (j *Job) startOf(share share) (state journal.State, err error) {
	segments, err := share.segments()
	if err != nil || len(segments) == 0 || !startsWithState(segments[0]) {
		return state, err
	}
	if err := readJSONChunk(segments[0], segments[0].Entries[0], &state, allowanceFor(j.Ranks)); err != nil {
		return state, fmt.Errorf("the start of the journal: %w", err)
	}
	if err := validateState(state, j.Ranks); err != nil {
		return state, fmt.Errorf("%w: the state at the start of the journal: %w", chunk.ErrDamaged, err)
	}
	return state, nil
}

func startsWithState(segment *chunk.File) bool {
	return len(segment.Entries) > 0 && segment.Entries[0].Kind == stateChunk
}

// hasBlock reports whether a chunk of the share's journal is a block of one of its own ranks.
func (s share) hasBlock(entry chunk.Entry) bool {
	return entry.Kind == blockChunk && s.ranks.Contains(int(entry.Rank))
}

// allRanks, in place of a rank, asks for the blocks of all.
const allRanks = -1

// eachBlock visits one rank's blocks in order, or those of allRanks. The block is reused.
func (j *Job) eachBlock(rank int, visit func(rank int, block *journal.Block) bool) error {
	for _, share := range j.shares {
		if rank >= 0 && !share.ranks.Contains(rank) {
			continue
		}
		if more, err := j.eachBlockOf(share, rank, visit); !more {
			return err
		}
	}
	return nil
}

func (j *Job) eachBlockOf(share share, rank int, visit func(rank int, block *journal.Block) bool) (more bool, err error) {
	segments, err := share.segments()
	var block journal.Block
	for _, segment := range segments {
		for _, entry := range segment.Entries {
			wanted := rank < 0 || int(entry.Rank) == rank
			if !wanted || !share.hasBlock(entry) {
				continue
			}
			if err := j.readBlock(segment, entry, &block); err != nil {
				return false, err
			}
			if !visit(int(entry.Rank), &block) {
				return false, nil
			}
		}
	}
	return err == nil, err
}

// Blocks yields a rank's journal a block at a time. Each is valid until the next.
func (j *Job) Blocks(rank int) iter.Seq2[*journal.Block, error] {
	return func(yield func(*journal.Block, error) bool) {
		if err := j.eachBlock(rank, func(_ int, block *journal.Block) bool { return yield(block, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// Events yields a rank's journal without holding it in memory.
func (j *Job) Events(rank int) iter.Seq2[journal.Event, error] {
	return func(yield func(journal.Event, error) bool) {
		for block, err := range j.Blocks(rank) {
			if err != nil {
				yield(journal.Event{}, err)
				return
			}
			for event := range block.Events() {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// journalEnds returns the number of each rank's last operation in the journal. It decodes one block for each.
func (j *Job) journalEnds() (map[int]uint64, error) {
	ends := map[int]uint64{}
	var block journal.Block
	for _, share := range j.shares {
		segments, err := share.segments()
		if err != nil {
			return nil, err
		}
		for _, segment := range slices.Backward(segments) {
			for _, entry := range slices.Backward(segment.Entries) {
				if _, seen := ends[int(entry.Rank)]; seen || !share.hasBlock(entry) {
					continue
				}
				if err := j.readBlock(segment, entry, &block); err != nil {
					return nil, err
				}
				last := block.Operations
				for _, shape := range block.Sequence {
					if block.Shapes[shape].Begins() {
						last++
					}
				}
				ends[int(entry.Rank)] = last
			}
		}
	}
	return ends, nil
}

func (j *Job) readBlock(segment *chunk.File, entry chunk.Entry, block *journal.Block) error {
	payload, err := segment.Read(entry)
	if err == nil {
		err = block.Decode(payload)
	}
	if err == nil && !validBlock(block, j.Ranks) {
		err = fmt.Errorf("%w: it has a rank, a time or a kind of event that the job cannot have", chunk.ErrDamaged)
	}
	if err != nil {
		return fmt.Errorf("the journal of rank %d: %w", entry.Rank, err)
	}
	return nil
}

// Operations counts those that the journal holds, and those that its size limit dropped. It fails as HasJournal does.
func (j *Job) Operations() (kept, dropped uint64, err error) {
	if err := j.HasJournal(); err != nil {
		return 0, 0, err
	}
	start, err := j.Start()
	if err != nil {
		return 0, 0, err
	}
	moment, err := j.Moment()
	if err != nil {
		return 0, 0, err
	}
	for rank, before := range start.Ranks {
		kept += max(moment.State.Ranks[rank].Operations, before.Operations) - before.Operations
		dropped += before.Operations
	}
	return kept, dropped, nil
}
