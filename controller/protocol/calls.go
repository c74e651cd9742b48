package protocol

import (
	"fmt"
)

// CallStop is a place at which a replay can hold a rank: in one of its calls, which has completed and not yet returned.
// The zero value is no place.
type CallStop struct {
	// Number is that of the operation which the call's entry begins in the journal. MPI_Init has 1.
	Number uint64 `json:"number"`
	// Before holds the rank before the call starts.
	Before bool `json:"before,omitempty"`
}

// CallPosition names a CallStop for each of some ranks.
type CallPosition map[int]CallStop

// Point numbers the places of a rank in the order in which it passes them, as the shim does. It is 0 for none.
func (s CallStop) Point() uint64 {
	if s.Before || s.Number == 0 {
		return 2 * s.Number
	}
	return 2*s.Number + 1
}

// CallStopAt is the inverse of Point.
func CallStopAt(point uint64) CallStop {
	return CallStop{Number: point / 2, Before: point > 0 && point%2 == 0}
}

// Name is how users write the place, such as "3@17" or "3@17:before".
func (s CallStop) Name(rank int) string {
	if s.Before {
		return fmt.Sprintf("%d@%d:before", rank, s.Number)
	}
	return fmt.Sprintf("%d@%d", rank, s.Number)
}

// Phrase is such as "at call 17" or "before call 17".
func (s CallStop) Phrase() string {
	if s.Before {
		return fmt.Sprint("before call ", s.Number)
	}
	return fmt.Sprint("at call ", s.Number)
}

// IsHeldAt reports whether the rank is stopped exactly there.
func (r *Rank) IsHeldAt(stop CallStop) bool { return r.Phase == Stopped && r.At == stop }

// CollectiveBuffer is the input or the result of a collective on one rank.
type CollectiveBuffer struct {
	Operation uint64 // the collective's number
	IsResult  bool
	// Bytes is the size of the whole, and 0 where the rank has no such buffer. Payload has no Data if it could not be read.
	Bytes int64
	Payload
	// FirstNaN is the place of one among the elements, from 1, or 0. It may lie beyond Data.
	FirstNaN uint64
}

type (
	// RunToCall is RunTo for places among the calls. Going back takes a new run with UntilCall.
	RunToCall struct{ Calls CallPosition }
	// Hold moves the stops of the named ranks forward, and no others. The zero CallStop lets a rank run free.
	Hold struct{ Calls CallPosition }
)

func (RunToCall) isCommand() {}
func (Hold) isCommand()      {}
