package journal

import (
	"iter"
	"time"
)

// MaxEvents is the most that a block holds.
const MaxEvents = 1<<16 - 1

// Block is a run of one rank's events that can be decoded by itself.
type Block struct {
	Operations uint64 // how many the rank had begun before this block
	Shapes     []Shape
	Sequence   []uint16 // each event's place in Shapes
	Times      []int64  // each event's time in microseconds, never decreasing
}

// Events yields the block's events in order.
func (b *Block) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		operation := b.Operations
		for i, shape := range b.Sequence {
			if b.Shapes[shape].Begins() {
				operation++
			}
			if !yield(b.wholeEvent(i, operation)) {
				return
			}
		}
	}
}

// event returns one as a State keeps it.
func (b *Block) event(i int, operation uint64) Event {
	event := b.wholeEvent(i, operation)
	event.Arguments = event.Arguments.brief()
	return event
}

func (b *Block) wholeEvent(i int, operation uint64) Event {
	return Event{Shape: b.Shapes[b.Sequence[i]], Operation: operation, Time: time.Duration(b.Times[i]) * time.Microsecond}
}
