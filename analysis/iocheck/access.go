package iocheck

import (
	"cmp"

	"unhang/internal/access"
	"unhang/session"
)

// manner is what the accesses of one chain have in common.
type manner struct {
	rank, source int32
	kind         access.Kind
	flags        access.Flags
	descriptor   int32 // -1 for MPI-IO
	group        int32 // from 1: the ranks that opened an MPI file together, where that matters
}

// timing is when an access happened, and how far it can be seen.
type timing struct {
	begin, end instant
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
	phase, chain, slot int32
	stretch            int32 // 0 for a truncation, and for an access that is alone in its phase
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

func (f *tracedFile) describe() {
	ranks := Coverage{}
	for _, span := range f.spans {
		a := &f.accesses[span.access]
		switch ranks[int(a.rank)] = nil; a.kind {
		case access.Read:
			f.Read.of(a.rank).extend(span.Range)
		case access.Write:
			f.Written.of(a.rank).extend(span.Range)
		}
	}
	f.Ranks, f.Accesses, f.Size = ranks.ranks(), int64(len(f.spans)), cmp.Or(f.Written.hull().End, f.Read.hull().End)
}

// mayConflict spares the sweep a file that is only read, or in which no two spans overlap. They are in order.
func (f *tracedFile) mayConflict() bool {
	var anyEnd, writeEnd int64
	for _, span := range f.spans {
		writes := f.accesses[span.access].kind != access.Read
		if span.Start < writeEnd || writes && span.Start < anyEnd {
			return true
		}
		if anyEnd = max(anyEnd, span.End); writes {
			writeEnd = max(writeEnd, span.End)
		}
	}
	return false
}
