// Package stats counts a job's calls and messages, and measures its order after each stage of the codec.
package stats

import (
	"errors"
	"fmt"

	"unhang/internal/order"
	"unhang/internal/store"
	"unhang/session"
)

// Stats are the counts and sizes of one job. The counts cover all of it, whatever the journal holds.
type Stats struct {
	Ranks       int    `json:"ranks"`
	Calls       uint64 `json:"calls"` // without failed polls
	FailedPolls uint64 `json:"failed_polls"`
	Receives    uint64 `json:"receives"`
	Messages    uint64 `json:"messages"`
	BytesSent   uint64 `json:"bytes_sent"`
	// Stages is nil if there is no journal to take clocks from.
	Stages *Stages `json:"stages,omitempty"`
	Order  Order   `json:"order"`
	// Journal is nil if there is none.
	Journal *Size `json:"journal,omitempty"`
	// Missing says in sentences what could not be measured, and why.
	Missing []string `json:"missing"`
}

// Size is a number of bytes, and its share of each receive and call that it covers.
type Size struct {
	Bytes      int64   `json:"bytes"`
	PerReceive float64 `json:"per_receive"`
	PerCall    float64 `json:"per_call"`
}

// Stages are the sizes of cdc.Measure, summed over the ranks. They cover what the journal holds.
type Stages struct {
	Raw             Size    `json:"raw"`
	Gzip            Size    `json:"gzip"`
	Redundancy      Size    `json:"redundancy_elimination"`
	Permutation     Size    `json:"permutation"`
	Prediction      Size    `json:"linear_prediction"`
	Zstd            Size    `json:"zstd"`
	Receives        uint64  `json:"receives"`
	OutOfOrder      uint64  `json:"out_of_order"`
	OutOfOrderShare float64 `json:"out_of_order_share"`
}

// Order is the size of all that replay needs: as this session stores it, and saved with each codec.
type Order struct {
	Stored     Size  `json:"stored"`
	Senders    Size  `json:"senders"`
	ClockDelta *Size `json:"clock_delta,omitempty"`
	Auto       Size  `json:"auto"`
}

// totals are what sizes are divided by.
type totals struct{ receives, calls uint64 }

func (t totals) size(bytes int64) Size {
	return Size{bytes, ratio(float64(bytes), t.receives), ratio(float64(bytes), t.calls)}
}

func ratio(part float64, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return part / float64(whole)
}

// Of measures a stored job.
func Of(job *session.Job) (Stats, error) {
	s := Stats{Ranks: job.Ranks, Missing: []string{}}
	if !job.Recorded {
		s.miss("There are no counts and sizes: %v.", job.HasJournal())
		return s, nil
	}
	moment, err := job.Moment()
	if err != nil {
		return s, err
	}
	for _, rank := range moment.State.Ranks {
		s.Calls, s.Receives = s.Calls+rank.Calls, s.Receives+rank.Receives
		s.Messages, s.BytesSent = s.Messages+rank.Messages, s.BytesSent+rank.BytesSent
	}
	reader, err := store.JobOf(job).Order()
	if err != nil {
		return s, err
	}
	if err := s.countFailedPolls(reader); err != nil {
		return s, err
	}
	if err := s.measureJournal(job, reader); err != nil {
		return s, err
	}
	err = s.measureOrder(job)
	return s, err
}

func (s *Stats) miss(format string, arguments ...any) {
	s.Missing = append(s.Missing, fmt.Sprintf(format, arguments...))
}

func (s *Stats) countFailedPolls(reader *order.Reader) error {
	count := func(polls []order.Choice) {
		for _, poll := range polls {
			s.FailedPolls += uint64(poll.Value)
		}
	}
	for rank := range s.Ranks {
		for _, thread := range reader.Threads(rank) {
			if err := reader.Each(rank, thread, order.Polls, count); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stats) measureOrder(job *session.Job) error {
	sizes, err := store.JobOf(job).OrderSizes()
	if err != nil {
		return err
	}
	whole := totals{s.Receives, s.Calls}
	stored, _ := store.JobOf(job).Sizes()
	s.Order = Order{Stored: whole.size(stored), Senders: whole.size(sizes.Senders), Auto: whole.size(sizes.Auto)}
	if sizes.NoClockDelta == nil {
		s.Order.ClockDelta = new(whole.size(sizes.ClockDelta))
	} else if errors.Is(sizes.NoClockDelta, store.ErrTooMuchTraffic) {
		s.miss("The codec clock-delta is not measured, because it holds the whole job in memory: %v.", sizes.NoClockDelta)
	} else if s.Journal != nil {
		s.miss("The codec clock-delta does not apply: %v.", sizes.NoClockDelta)
	}
	return nil
}

func (s *Stats) measureJournal(job *session.Job, reader *order.Reader) error {
	_, dropped, err := job.Operations()
	if errors.Is(err, session.ErrNoJournal) {
		s.miss("The stages and the codec clock-delta need the clocks of messages, and %v.", err)
		return nil
	}
	if err != nil {
		return err
	}
	start, err := job.Start()
	if err != nil {
		return err
	}
	tail := totals{s.Receives, s.Calls}
	for _, rank := range start.Ranks {
		tail = totals{tail.receives - min(tail.receives, rank.Receives), tail.calls - min(tail.calls, rank.Calls)}
	}
	_, stored := store.JobOf(job).Sizes()
	s.Journal = new(tail.size(stored))
	if dropped > 0 {
		s.miss("The journal and the stages cover only the last %d of %d calls.", tail.calls, s.Calls)
	}
	return s.measureStages(store.JobOf(job), reader, tail, dropped > 0)
}
