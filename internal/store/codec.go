package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"unhang/internal/order"
	"unhang/internal/rankset"
)

// Codec says how a saved file holds the senders of wildcard receives.
type Codec uint8

// The codecs.
const (
	Auto       Codec = iota // for each rank the smaller of the two; in a large job Senders
	Senders                 // a column of their own
	ClockDelta              // moves against Lamport order, which is rebuilt from the journal's sends
)

// ParseCodec takes "auto", "senders" or "clock-delta".
func ParseCodec(name string) (Codec, error) {
	if i := slices.Index([]string{Auto: "auto", Senders: "senders", ClockDelta: "clock-delta"}, name); i >= 0 {
		return Codec(i), nil
	}
	return Auto, errors.New("choose auto, senders or clock-delta")
}

// deltas returns the ranks that are to be saved as moves.
func (p packer) deltas(job *Job, reader *order.Reader) (map[int]order.Delta, error) {
	switch {
	case p.Codec == ClockDelta && p.OrderOnly:
		return nil, errors.New("--codec clock-delta rebuilds the order from the journal, which --order-only leaves out; drop one of the two")
	case p.Codec == ClockDelta:
		plan, err := job.planDeltas(mostTraffic)
		if err != nil {
			return nil, fmt.Errorf("--codec clock-delta cannot be used (--codec senders can): %w", err)
		}
		p.explain(job, plan)
		return plan.deltas, nil
	case p.Codec == Senders || p.OrderOnly:
		return nil, nil
	}
	plan, err := job.planDeltas(autoTraffic)
	if err != nil {
		return nil, nil // senders need nothing but the order
	}
	growth, err := plan.growth(reader)
	maps.DeleteFunc(plan.deltas, func(rank int, _ order.Delta) bool { return growth[rank] >= 0 })
	return plan.deltas, err
}

func (p packer) explain(job *Job, plan deltaPlan) {
	if p.Notify == nil {
		return
	}
	where := ""
	if len(p.session.Jobs) > 1 {
		where = fmt.Sprintf("job %d: ", job.Number)
	}
	for _, why := range slices.Sorted(maps.Keys(plan.unfit)) {
		p.Notify(fmt.Sprintf("%sthe codec stays senders for %s, where %s", where, rankset.Of(plan.unfit[why]...).Phrase(), why))
	}
	if len(plan.deltas)+len(plan.unfit) == 0 {
		p.Notify(where + "no rank took a message with MPI_ANY_SOURCE, so there are no senders for clock-delta to replace")
	}
}

// growth returns how many more bytes each rank takes as moves.
func (p deltaPlan) growth(reader *order.Reader) (map[int]int64, error) {
	growth := map[int]int64{}
	for rank, delta := range p.deltas {
		var senders, moves byteCounter
		if err := errors.Join(reader.CompactMatches(&senders, rank, order.Delta{}), reader.CompactMatches(&moves, rank, delta)); err != nil {
			return nil, err
		}
		growth[rank] = int64(moves - senders)
	}
	return growth, nil
}

type byteCounter int64

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// OrderSizes are the bytes that a job's order takes in a saved file, with each codec.
type OrderSizes struct {
	Auto, Senders, ClockDelta int64
	// NoClockDelta says why that codec cannot be used, or is nil.
	NoClockDelta error
}

// OrderSizes codes the order in each way.
func (j *Job) OrderSizes() (OrderSizes, error) {
	reader, err := j.Order()
	if err != nil {
		return OrderSizes{}, err
	}
	var senders byteCounter
	if err := reader.Compact(&senders, nil); err != nil {
		return OrderSizes{}, err
	}
	sizes := OrderSizes{Auto: int64(senders), Senders: int64(senders)}
	plan, whyNot := j.planDeltas(measuredTraffic)
	sizes.NoClockDelta = whyNot
	if whyNot != nil {
		return sizes, nil
	}
	growth, err := plan.growth(reader)
	sizes.ClockDelta = sizes.Senders
	for _, bytes := range growth {
		sizes.ClockDelta += bytes
		if bytes < 0 && plan.traffic <= autoTraffic {
			sizes.Auto += bytes
		}
	}
	return sizes, err
}
