package trail

import (
	"cmp"
	"maps"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// rankUses has one rank's uses.
type rankUses struct {
	uses      map[useKey]*Use
	unstarted map[int64]Use // by the number of the request
}

type useKey struct {
	kind UseKind
	site journal.SiteID
	peer int32
}

func newRankUses() rankUses { return rankUses{uses: map[useKey]*Use{}, unstarted: map[int64]Use{}} }

// count takes all the events of one shape at once.
func (r *rankRecorder) count(block *journal.Block, tally journal.Tally) {
	shape := &block.Shapes[tally.Symbol]
	if shape.Error != 0 {
		r.noteFailure(block, tally)
	}
	r.followRequest(shape, tally)
	r.followComm(shape, tally)
	if !shape.Begins() || shape.Has(journal.Failed) {
		return
	}
	if shape.Call.Is(mpi.OwnSize) && shape.Opens() {
		r.addToBalances(shape, tally.Count)
	}
	role := &r.roles[tally.Symbol]
	if role.use == nil {
		role.use = r.useOf(kindOf(shape), shape)
	}
	role.use.add(shape, tally)
}

func kindOf(shape *journal.Shape) UseKind {
	switch shape.Call.Kind() {
	case mpi.Send:
		return Sent
	case mpi.Receive, mpi.Probe, mpi.MatchedProbe:
		return Received
	}
	return Called
}

// useOf returns one that is not kept once the table is full. Faults have room of their own.
func (r *rankRecorder) useOf(kind UseKind, shape *journal.Shape) *Use {
	const roomForFaults = 32
	key := useKey{kind, shape.Site, journal.PeerNone}
	if kind == Sent || kind == Received || kind == Failed {
		key.peer = shape.Peer
	}
	if known := r.uses[key]; known != nil {
		return known
	}
	use := &Use{Kind: kind, Call: shape.Name(), Site: shape.Site, Comm: shape.Comm, Peer: key.peer, Tag: shape.Tag}
	if len(r.uses) < r.room || kind >= Failed && len(r.uses) < r.room+roomForFaults {
		r.uses[key] = use
	}
	return use
}

func (u *Use) add(shape *journal.Shape, tally journal.Tally) {
	u.Count += int64(tally.Count)
	u.First = min(cmp.Or(u.First, tally.First), tally.First)
	u.OtherTags = u.OtherTags || u.Tag != shape.Tag
	if tally.Last >= u.Last {
		u.Last, u.Comm, u.Tag, u.Error = tally.Last, shape.Comm, shape.Tag, shape.Error
	}
}

// noteFailure finds the site of an error in the call that returned it.
func (r *rankRecorder) noteFailure(block *journal.Block, tally journal.Tally) {
	failed := block.Shapes[tally.Symbol]
	for i := tally.LastIndex; i >= 0 && failed.Site == 0; i-- {
		if earlier := &block.Shapes[block.Sequence[i]]; earlier.Kind == journal.Enter && earlier.Thread == failed.Thread {
			failed.Site = earlier.Site
		}
	}
	r.useOf(Failed, &failed).add(&failed, tally)
}

// followRequest keeps a persistent request from its making to its first start.
func (r *rankRecorder) followRequest(shape *journal.Shape, tally journal.Tally) {
	switch {
	case shape.Kind == journal.Enter && shape.Call.Is(mpi.Persistent) && len(r.unstarted) < r.room:
		use := Use{Kind: Unstarted, Call: shape.Call, Site: shape.Site, Peer: shape.Peer, Tag: shape.Tag}
		use.add(shape, tally)
		r.unstarted[shape.Arguments.Unpack().Request] = use
	case shape.Kind == journal.Post && shape.Via.Is(mpi.Persistent) && len(r.unstarted) > 0:
		delete(r.unstarted, shape.Arguments.Unpack().Request)
	}
}

// followComm counts the communicators that were made and not freed.
func (r *rankRecorder) followComm(shape *journal.Shape, tally journal.Tally) {
	var comm *journal.Comm
	change := int64(1)
	switch {
	case shape.Call.Is(mpi.MakesComm) && shape.Arguments != "":
		comm = r.comm(shape.Arguments.Unpack().Made)
	case shape.Call.Is(mpi.Frees) && shape.Kind == journal.Enter:
		comm, change = r.comm(shape.Comm), -1
	}
	if comm != nil && comm.MadeBy.Is(mpi.MakesComm) {
		use := r.useOf(Unfreed, &journal.Shape{Call: comm.MadeBy, Site: comm.Site})
		use.Count += change
		use.Last = tally.Last
	}
}

func (r *rankRecorder) noteOverlap(shape *journal.Shape, beside journal.SiteID) {
	use := r.useOf(Overlapped, shape)
	use.Count++
	use.Beside = beside
}

func (r *rankUses) allUses() []Use {
	all := slices.Collect(maps.Values(r.unstarted))
	for _, use := range r.uses {
		if use.Count > 0 {
			all = append(all, *use)
		}
	}
	slices.SortFunc(all, func(a, b Use) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Site, b.Site))
	})
	return all
}
