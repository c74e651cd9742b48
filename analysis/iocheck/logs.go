package iocheck

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"unhang/internal/access"
	"unhang/internal/mpi"
	"unhang/session"
)

// readLogs returns, for each rank, all its pieces as one.
func readLogs(job *session.Job) ([]access.Piece, error) {
	logs := make([]access.Piece, job.Ranks)
	var piece access.Piece
	return logs, job.Annex(access.Annex, func(rank int, stored []byte) error {
		if err := piece.Decode(stored); err != nil {
			return err
		}
		log := &logs[rank]
		log.Files, log.Origins, log.Views = append(log.Files, piece.Files...), append(log.Origins, piece.Origins...), append(log.Views, piece.Views...)
		log.Records, log.Cut = append(log.Records, piece.Records...), log.Cut || piece.Cut
		for i := range piece.Records {
			if !isSound(&piece.Records[i], log) {
				return access.ErrDamaged
			}
		}
		return nil
	})
}

func isSound(r *access.Record, log *access.Piece) bool {
	return r.Kind <= access.Unseen && r.File > 0 && int(r.File) <= len(log.Files) && uint(r.Origin) <= uint(len(log.Origins)) && uint(r.View) <= uint(len(log.Views)) &&
		r.Begin.Operations >= 0 && r.End.Operations >= r.Begin.Operations && r.Begin.Step >= 0 && r.End.Step >= r.Begin.Step && r.End.Step < 1<<stepBits
}

// moment orders all that one rank does. Its high bits count the marks of the timeline that lie before it.
type moment int64

const (
	stepBits        = 33
	never    moment = math.MaxInt64
)

func (m moment) place() int32 { return int32(m >> stepBits) }

// timeline finds points in one rank's history.
type timeline struct {
	*session.RankHistory
	dropped int64 // the operations from before the journal's start
	carried int64 // those of them that were pending, and so come first in Operations
}

// begun returns how many of Operations lie before a point. It is out of range if the journal lacks the point.
func (t timeline) begun(p access.Point) int64 { return p.Operations - t.dropped + t.carried }

func (t timeline) isBeforeStart(p access.Point) bool {
	return t.dropped > 0 && p.Operations <= t.dropped
}
func (t timeline) isAfterEnd(p access.Point) bool { return t.begun(p) > int64(len(t.Operations)) }

func (t timeline) at(p access.Point) moment {
	var place int64
	switch n := t.begun(p); {
	case t.isAfterEnd(p):
		return never
	case n > 0 && !t.isBeforeStart(p):
		if place = int64(len(t.Timeline)); n < int64(len(t.Operations)) {
			place = int64(t.Operations[n].Begin)
		}
		if passed := int64(t.Operations[n-1].Begin) + 1; p.Completions >= 0 {
			place = passed + min(p.Completions, place-passed)
		}
	}
	return moment(place<<stepBits | p.Step)
}

// end returns when an access was certainly over.
func (t timeline) end(r *access.Record) moment {
	if r.Flags&access.Nonblocking == 0 {
		return t.at(r.End)
	}
	// Only another thread can have begun an operation in between.
	for i := t.begun(r.Begin); i < int64(len(t.Operations)); i++ {
		if operation := &t.Operations[i]; operation.Posted.Comm == r.Comm && operation.Posted.Call.Is(mpi.Nonblocking) {
			if operation.End < 0 {
				break
			}
			return moment(operation.End+1) << stepBits
		}
	}
	return never
}

// timeOf returns when the MPI call of a record began, or the one before if it does not block.
func (t timeline) timeOf(r *access.Record) time.Duration {
	n := t.begun(r.Begin)
	if r.Flags&access.Nonblocking != 0 {
		n++
	}
	if t.isBeforeStart(r.Begin) || n < 1 || len(t.Operations) == 0 {
		return 0
	}
	return t.Operations[min(n, int64(len(t.Operations)))-1].Began
}

// pointerUse is a record that moves an MPI file's shared pointer.
type pointerUse struct {
	*access.Record
	round      int   // how many collective uses the rank had made before
	collective int   // 1 or 0
	order      int64 // the rank in the file's group, or else the time
}

// placeSharedAccesses gives the accesses at a shared pointer their offsets. MPI does not tell in
// which order independent ones got their turn, so they get it in the order in which they began.
func placeSharedAccesses(logs []access.Piece, timelines []timeline, comms map[session.CommID]*session.Comm) {
	uses := map[session.CommID][]pointerUse{}
	for rank := range logs {
		rounds, numbers := map[session.CommID]int{}, map[session.CommID]int{}
		for i := range logs[rank].Records {
			r := &logs[rank].Records[i]
			switch {
			case r.Flags&access.Shared != 0:
				uses[r.Comm] = append(uses[r.Comm], pointerUse{r, rounds[r.Comm], 0, int64(timelines[rank].timeOf(r))})
			case r.Flags&access.Ordered != 0 || r.Kind == access.Seek:
				if comm := comms[r.Comm]; comm != nil && rounds[r.Comm] == 0 {
					numbers[r.Comm] = slices.Index(comm.Members, int32(rank))
				}
				uses[r.Comm] = append(uses[r.Comm], pointerUse{r, rounds[r.Comm], 1, int64(numbers[r.Comm])})
				rounds[r.Comm]++
			}
		}
	}
	for _, all := range uses {
		slices.SortStableFunc(all, func(a, b pointerUse) int {
			return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.collective, b.collective), cmp.Compare(a.order, b.order))
		})
		followPointer(all)
	}
}

func followPointer(uses []pointerUse) {
	var pointer int64
	for len(uses) > 0 {
		use, taken := uses[0], 1
		if use.Kind != access.Seek {
			use.Offset, pointer = pointer, pointer+use.Length
		} else {
			// Each rank has its own copy of a seek. One that asked for the pointer late saw it moved on.
			taken = sort.Search(len(uses), func(i int) bool { return uses[i].round > use.round })
			target := slices.MinFunc(uses[:taken], func(a, b pointerUse) int { return cmp.Compare(a.Offset, b.Offset) }).Offset
			if use.Flags&access.Relative != 0 {
				target += pointer
			}
			pointer = target
		}
		uses = uses[taken:]
	}
}
