package trail

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"

	"unhang/cdc"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Beyond these limits a trail is cut, or not begun.
const (
	mostRounds       = 1 << 26
	mostSteps        = 1 << 17
	mostStretchBytes = 4 << 20 // on one host
	mostLiveTrails   = 256     // of one rank
	// Other ranks may still be stuck on a communicator that this one has freed.
	keptFreedTrails = 8
)

// noStep is the number of a step for which the table has no room.
const noStep = mostSteps

// stepTable numbers the steps and stretches of a host's ranks, most of which they share.
type stepTable struct {
	steps   []Step
	sums    []uint64
	numbers map[Step]uint32

	stretches    [][]byte
	stretchBytes int
	byContents   map[[sha256.Size]byte]int32
}

func newStepTable() stepTable {
	return stepTable{numbers: map[Step]uint32{}, byContents: map[[sha256.Size]byte]int32{}}
}

func stepOf(shape *journal.Shape, comm *journal.Comm) Step {
	step := Step{Call: shape.Call, Site: shape.Site, Root: max(shape.Peer, journal.PeerAny)}
	if len(comm.Remote) > 0 { // the two sides name the root differently, and some of their ranks no data
		return Step{Call: shape.Call, Site: shape.Site, Root: journal.PeerAny}
	}
	step.Empty = shape.Call.Is(mpi.SameSize) && shape.Bytes == 0
	if shape.Call.Is(mpi.Reduces) {
		arguments := shape.Arguments.Unpack()
		step.Operator = arguments.Operator
		step.Type = mpi.ElementOf(arguments.Type)
	}
	return step
}

func (s *stepTable) numberOf(step Step) uint32 {
	number, known := s.numbers[step]
	if known {
		return number
	}
	if len(s.steps) == mostSteps {
		return noStep
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, step)
	s.numbers[step] = uint32(len(s.steps))
	s.steps = append(s.steps, step)
	s.sums = append(s.sums, hash.Sum64())
	return s.numbers[step]
}

// stretchOf returns false if a new stretch has no room.
func (s *stepTable) stretchOf(coded []byte) (number int32, ok bool) {
	key := sha256.Sum256(coded)
	if number, known := s.byContents[key]; known || s.stretchBytes >= mostStretchBytes {
		return number, known
	}
	packed := slices.Clone(cdc.Compress(nil, coded, cdc.Fast))
	s.byContents[key] = int32(len(s.stretches))
	s.stretches = append(s.stretches, packed)
	s.stretchBytes += len(packed) + len(key)
	return s.byContents[key], true
}

// growingTrail is the trail of one rank.
type growingTrail struct {
	Trail
	inside insideCall
	// What the trail was before its last step, which MPI may yet refuse.
	earlierSum  uint64
	earlierTail int
	canWithdraw bool
}

// insideCall is the blocking collective that a thread of the rank is in, or zero.
type insideCall struct {
	Call   mpi.Call
	Thread uint32
	Site   journal.SiteID
}

func (t *growingTrail) add(step uint32, table *stepTable) {
	t.Cut = t.Cut || step == noStep || t.Length == mostRounds
	if !t.Cut && t.Length == (len(t.Stretches)+1)*StretchRounds {
		t.seal(table)
	}
	if t.Cut {
		return
	}
	t.earlierSum, t.earlierTail, t.canWithdraw = t.Sum, len(t.Tail), true
	const oddMultiplier = 0x9e3779b97f4a7c15
	t.Sum = (t.Sum ^ t.Sum>>29 ^ table.sums[step]) * oddMultiplier
	t.Tail = binary.AppendUvarint(t.Tail, uint64(step))
	t.Length++
}

func (t *growingTrail) seal(table *stepTable) {
	number, ok := table.stretchOf(t.Tail)
	if !ok {
		t.Cut = true
		return
	}
	t.Stretches = append(t.Stretches, number)
	t.Tail = t.Tail[:0]
}

func (t *growingTrail) withdraw() {
	if t.Cut || !t.canWithdraw {
		return
	}
	t.Sum, t.Tail, t.canWithdraw = t.earlierSum, t.Tail[:t.earlierTail], false
	t.Length--
}

// rankTrails has one rank's trails.
type rankTrails struct {
	trails map[journal.CommID]*growingTrail
	freed  []journal.CommID // oldest first
	// isFull stays true, since a trail that was begun later would lack its first steps.
	isFull bool
}

func newRankTrails() rankTrails { return rankTrails{trails: map[journal.CommID]*growingTrail{}} }

// trailOf returns nil for a communicator that has none.
func (r *rankTrails) trailOf(comm journal.CommID, begin bool) *growingTrail {
	if t := r.trails[comm]; t != nil || !begin {
		return t
	}
	r.isFull = r.isFull || len(r.trails) == mostLiveTrails
	if r.isFull {
		return nil
	}
	r.trails[comm] = &growingTrail{Trail: Trail{Comm: comm}}
	return r.trails[comm]
}

func (r *rankTrails) retire(comm journal.CommID) {
	r.freed = append(r.freed, comm)
	if len(r.freed) > keptFreedTrails {
		delete(r.trails, r.freed[0])
		r.freed = slices.Delete(r.freed, 0, 1)
	}
}
