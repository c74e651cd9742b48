package store

import (
	"errors"
	"fmt"
	"slices"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/order"
)

// Clock-delta works on a whole job at once, when it is saved and whenever it is replayed.
// These bound its sends, receives and probes.
const (
	autoTraffic     = 2_000_000
	measuredTraffic = 4_000_000 // for OrderSizes
	mostTraffic     = 50_000_000
)

// deltaPlan is the clock-delta coding of a job. A rank that took nothing from any source is in neither part.
type deltaPlan struct {
	deltas  map[int]order.Delta
	unfit   map[string][]int // the ranks that keep their senders, by reason
	traffic int
}

// planDeltas codes each rank that it can, and checks that the result decodes.
func (j *Job) planDeltas(limit int) (deltaPlan, error) {
	plan := deltaPlan{deltas: map[int]order.Delta{}, unfit: map[string][]int{}}
	_, dropped, err := j.Operations()
	if err != nil {
		return plan, err
	}
	if dropped > 0 {
		return plan, errors.New("the journal's size limit dropped the first calls; `unhang replay SESSION -o DIR --journal-limit SIZE` writes them again")
	}
	t, err := j.readTraffic(func(int) bool { return false }, limit)
	if err != nil {
		return plan, err
	}
	plan.traffic = t.size
	wanted := func(rank int) bool {
		return slices.ContainsFunc(t.ranks[rank].wildcards, func(w wildcard) bool { return w.receive >= 0 })
	}
	blocks := cdc.EncodeSenders(t.timelines, wanted)
	for rank := range blocks {
		if !wanted(rank) {
			continue
		}
		if why := plan.add(t, rank, blocks[rank]); why != "" {
			plan.unfit[why] = append(plan.unfit[why], rank)
			blocks[rank] = nil
		}
	}
	return plan, verifyBlocks(t.timelines, blocks)
}

// add returns why the rank must keep its senders, if it must.
func (p deltaPlan) add(t *traffic, rank int, block []byte) string {
	sources, defined := t.sources(rank, t.timelines[rank].Senders)
	switch {
	case t.ranks[rank].threaded:
		return "a thread other than the main one receives"
	case block == nil:
		return "the journal lacks the send of a message"
	case !defined:
		return "the session lacks the members of a communicator"
	}
	p.deltas[rank] = order.Delta{Moves: block, Sources: sources}
	return ""
}

func verifyBlocks(timelines []cdc.Timeline, blocks [][]byte) error {
	hidden := slices.Clone(timelines)
	for rank, block := range blocks {
		if block != nil {
			hidden[rank].Senders = nil
		}
	}
	senders, err := cdc.DecodeSenders(hidden, blocks)
	for rank := range senders {
		if blocks[rank] != nil && !slices.Equal(senders[rank], timelines[rank].Senders) {
			return fmt.Errorf("the moves of rank %d decode to other senders, which is a fault in unhang", rank)
		}
	}
	return err
}

// rebuildSenders lets the reader give out the senders of the ranks that were saved as moves.
func (j *Job) rebuildSenders(reader *order.Reader) (err error) {
	blocks := make([][]byte, j.Ranks)
	for rank := range blocks {
		if blocks[rank], err = reader.Moves(rank); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(blocks, func(block []byte) bool { return block != nil }) {
		return nil
	}
	t, err := j.readTraffic(func(rank int) bool { return blocks[rank] != nil }, mostTraffic)
	if err != nil {
		return err
	}
	senders, err := cdc.DecodeSenders(t.timelines, blocks)
	if err != nil {
		return fmt.Errorf("%w: the order of job %d: %w", chunk.ErrDamaged, j.Number, err)
	}
	for rank, block := range blocks {
		if block == nil {
			continue
		}
		sources, defined := t.sources(rank, senders[rank])
		if !defined || len(sources) == 0 {
			return fmt.Errorf("%w: the order of rank %d needs a part of job %d that is missing", chunk.ErrDamaged, rank, j.Number)
		}
		reader.Imply(rank, sources)
	}
	return nil
}
