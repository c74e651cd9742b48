package trail

import (
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Recorder sums up the journals of one host's ranks as they grow.
type Recorder struct {
	comm  func(journal.CommID) *journal.Comm
	room  int // for the uses of one rank, and likewise for the peers in its balances
	steps stepTable
	ranks map[int]*rankRecorder
}

type rankRecorder struct {
	*Recorder
	number int32
	rankTrails
	rankUses
	rankBalances
	flow *flow

	roles []role // of the current block's shapes
	// inOrder is true if some shape of the block has an action, so that its events must be taken one by one.
	inOrder bool
}

// role is what has been worked out once about a shape.
type role struct {
	action action
	trail  *growingTrail
	step   uint32
	use    *Use
}

// action is what an event does to a trail.
type action uint8

const (
	nothing  action = iota
	enters          // a collective
	leaves          // a blocking one
	withdraw        // MPI refused it
	frees           // the communicator
)

// NewRecorder is for a job of that many ranks. comm may return nil.
func NewRecorder(ranks int, comm func(journal.CommID) *journal.Comm) *Recorder {
	// A diagnosis reads the summaries of all ranks at once.
	const roomInJob, least, most = 1 << 19, 64, 4096
	return &Recorder{comm: comm, room: min(max(roomInJob/max(ranks, 1), least), most), steps: newStepTable(), ranks: map[int]*rankRecorder{}}
}

// Follow takes in a block's events from index from on, and what the tracker has counted among them.
func (r *Recorder) Follow(rank int, block *journal.Block, from int, tallies []journal.Tally) {
	own := r.ranks[rank]
	if own == nil {
		own = &rankRecorder{Recorder: r, number: int32(rank), rankTrails: newRankTrails(), rankUses: newRankUses(), rankBalances: newRankBalances()}
		own.flow = newFlow()
		r.ranks[rank] = own
	}
	if from == 0 {
		own.roles = own.roles[:0]
		own.inOrder = false
	}
	for i := len(own.roles); i < len(block.Shapes); i++ {
		own.roles = append(own.roles, own.roleOf(&block.Shapes[i]))
		own.inOrder = own.inOrder || own.roles[i].action != nothing
	}
	for _, tally := range tallies {
		own.count(block, tally)
	}
	own.flow.follow(block, from, tallies)
	if !own.inOrder {
		return
	}
	for _, symbol := range block.Sequence[from:] {
		if role := &own.roles[symbol]; role.action != nothing {
			own.act(role, &block.Shapes[symbol])
		}
	}
}

func (r *rankRecorder) roleOf(shape *journal.Shape) role {
	action := actionOf(shape)
	if action == nothing {
		return role{}
	}
	comm := r.comm(shape.Comm)
	if comm == nil {
		return role{}
	}
	if action == leaves || action == withdraw {
		return role{action: action}
	}
	return role{action: action, step: r.steps.numberOf(stepOf(shape, comm))}
}

func actionOf(shape *journal.Shape) action {
	isCollective := shape.Call.Kind() == mpi.Collective
	switch {
	case shape.Via.Is(mpi.Persistent):
		return nothing // ranks may start persistent collectives in any order
	case shape.Kind == journal.Enter && shape.Call.Kind() == mpi.Local && shape.Call.Is(mpi.Frees):
		return frees
	case isCollective && shape.Opens():
		return enters
	case shape.RefusesCollective():
		return withdraw
	case isCollective && shape.Kind == journal.Done && !shape.Call.Is(mpi.Nonblocking):
		return leaves
	}
	return nothing
}

func (r *rankRecorder) act(role *role, shape *journal.Shape) {
	if role.trail == nil {
		role.trail = r.trailOf(shape.Comm, role.action == enters)
	}
	t := role.trail
	if t == nil {
		return
	}
	switch role.action {
	case enters, frees:
		if other := t.inside; other.Call != 0 && other.Thread != shape.Thread {
			r.noteOverlap(shape, other.Site)
		}
		if role.action == enters && !shape.Call.Is(mpi.Nonblocking) {
			t.inside = insideCall{shape.Call, shape.Thread, shape.Site}
		}
		t.add(role.step, &r.steps)
		if shape.Call.Is(mpi.Frees) {
			r.retire(shape.Comm)
			r.closeBalances(shape.Comm)
		}
	case withdraw:
		t.inside = insideCall{}
		t.withdraw()
	case leaves:
		t.inside = insideCall{}
	}
}
