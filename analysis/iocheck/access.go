package iocheck

import (
	"unhang/internal/access"
	"unhang/session"
)

// manner is what the accesses of one lane have in common.
type manner struct {
	rank, source int32
	kind         access.Kind
	flags        access.Flags
	descriptor   int32 // -1 for MPI-IO
	group        int32 // from 1: the ranks that opened an MPI file together, where that matters
}

// timing is when an access happened, and how far it can be seen.
type timing struct {
	begin, end moment
	// released is the place in the rank's timeline from which the model lets others see the access.
	released int32
	// begun is what the rank knew at begin, and acquired what it knew when it last made sure to see the writes of others.
	begun, acquired session.Horizon
}

// visibleFrom and knowledge say whether one access precedes another: the first's place must be within the second's horizon.
// Where the model wants more than order, the two are fenced.
func (t *timing) visibleFrom(fenced bool) int32 {
	if fenced {
		return t.released
	}
	return t.end.place()
}

func (t *timing) knowledge(fenced bool) session.Horizon {
	if fenced {
		return t.acquired
	}
	return t.begun
}

type fileAccess struct {
	manner
	timing
	lane, slot int32
}

// span is one range of an access.
type span struct {
	Range
	access  int32
	horizon session.Horizon // -1 for a truncation
}

type tracedFile struct {
	*File
	accesses []fileAccess
	spans    []span
}
