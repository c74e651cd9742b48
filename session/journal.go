package session

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/journal"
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

// Start returns the state at the journal's first event. It is empty unless a size limit dropped the beginning.
func (j *Job) Start() (State, error) {
	state, _, err := j.start()
	if err == nil && state.Forgetful {
		err = errors.New("the journal's beginning was dropped, and the job used too many tags to match the rest; `unhang replay -o DIR` with a larger --journal-limit writes it whole")
	}
	return state, err
}

func (j *Job) start() (_ State, capped bool, err error) {
	var parts []State
	for _, share := range j.shares {
		part, err := j.startOf(share)
		if err != nil {
			return State{Ranks: make([]RankState, j.Ranks)}, false, err
		}
		if len(part.Ranks) > 0 {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return State{Ranks: make([]RankState, j.Ranks)}, false, nil
	}
	definitions, err := j.Definitions()
	return mergeStates(j.Ranks, parts, definitions), true, err
}

// startOf has no ranks if the share's journal is whole.
func (j *Job) startOf(share share) (state State, err error) {
	segments, err := share.segments()
	if err != nil || len(segments) == 0 || len(segments[0].Entries) == 0 || segments[0].Entries[0].Kind != stateChunk {
		return state, err
	}
	if err = readJSONChunk(segments[0], segments[0].Entries[0], &state); err == nil && !fits(state, j.Ranks) {
		err = fmt.Errorf("%w: the journal starts from the state of another job", chunk.ErrDamaged)
	}
	return state, err
}

// fits reports whether a state can be that of a job with so many ranks, or a part of it.
func fits(state State, ranks int) bool {
	if state.Numbers == nil {
		return len(state.Ranks) == ranks
	}
	return len(state.Numbers) == len(state.Ranks) && !slices.ContainsFunc(state.Numbers, func(rank int) bool { return rank < 0 || rank >= ranks })
}

// eachBlock visits one rank's blocks in order, or with -1 those of all. The block is reused.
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
			if entry.Kind != blockChunk || !share.ranks.Contains(int(entry.Rank)) || rank >= 0 && int(entry.Rank) != rank {
				continue
			}
			payload, err := segment.Read(entry)
			if err == nil {
				err = block.Decode(payload)
			}
			if err != nil {
				return false, fmt.Errorf("the journal of rank %d: %w", entry.Rank, err)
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
func (j *Job) Events(rank int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for block, err := range j.Blocks(rank) {
			if err != nil {
				yield(Event{}, err)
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
