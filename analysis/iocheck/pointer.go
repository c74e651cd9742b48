package iocheck

import (
	"cmp"
	"slices"
	"sort"

	"unhang/internal/access"
	"unhang/session"
)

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
				uses[r.Comm] = append(uses[r.Comm], pointerUse{r, rounds[r.Comm], 0, int64(timelines[rank].times[int32(i)])})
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
