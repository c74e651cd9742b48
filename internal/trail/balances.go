package trail

import (
	"cmp"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Balance adds up what one rank has sent to each peer and expected from it, in the v or w collective of one site.
// What one rank has sent must equal what the other has expected.
type Balance struct {
	Call mpi.Call       `json:"call"`
	Site journal.SiteID `json:"site"`
	// Comm is zero for all the communicators that the rank has freed.
	Comm  journal.CommID `json:"comm,omitempty"`
	Calls int64          `json:"calls"`
	// Unknown is true if a size is missing from the sums.
	Unknown bool               `json:"unknown,omitempty"`
	Peers   map[int32]*Amounts `json:"peers,omitempty"` // by world rank; none for a peer that had nothing
}

// Amounts are in bytes.
type Amounts struct {
	Sent     int64 `json:"sent,omitempty"`
	Expected int64 `json:"expected,omitempty"`
	// Negative is a count below zero that the rank has named for this peer, or 0.
	Negative int64 `json:"negative,omitempty"`
}

// rankBalances has one rank's balances.
type rankBalances struct {
	balances map[balanceKey]*Balance
	peers    int // in all of them
	// lostBalance is true once one had no room. The others then prove nothing.
	lostBalance bool
}

type balanceKey struct {
	site journal.SiteID
	comm journal.CommID
}

func newRankBalances() rankBalances { return rankBalances{balances: map[balanceKey]*Balance{}} }

func (r *rankRecorder) addToBalances(shape *journal.Shape, times uint32) {
	comm := r.comm(shape.Comm)
	if comm == nil || len(comm.Remote) > 0 || r.lostBalance {
		return
	}
	sent, expected, known := blocksOf(shape, r.number, comm.Members)
	if !known {
		return
	}
	b := r.balanceOf(shape.Call, shape.Site, shape.Comm)
	b.Calls += int64(times)
	for i, peer := range comm.Members {
		out, in := sent.at(i), expected.at(i)
		b.Unknown = b.Unknown || out.unknown || in.unknown
		if amounts := (Amounts{out.bytes * int64(times), in.bytes * int64(times), min(out.count, in.count, 0)}); amounts != (Amounts{}) {
			r.addAmounts(b, peer, amounts)
		}
	}
}

func (r *rankRecorder) balanceOf(call mpi.Call, site journal.SiteID, comm journal.CommID) *Balance {
	key := balanceKey{site, comm}
	if r.balances[key] == nil {
		r.balances[key] = &Balance{Call: call, Site: site, Comm: comm, Peers: map[int32]*Amounts{}}
		r.lostBalance = r.lostBalance || len(r.balances) > r.room
	}
	return r.balances[key]
}

func (r *rankRecorder) addAmounts(b *Balance, peer int32, more Amounts) {
	amounts := b.Peers[peer]
	if amounts == nil {
		amounts = &Amounts{}
		b.Peers[peer] = amounts
		r.peers++
		r.lostBalance = r.lostBalance || r.peers > r.room
	}
	amounts.Sent += more.Sent
	amounts.Expected += more.Expected
	amounts.Negative = min(amounts.Negative, more.Negative)
}

// closeBalances merges those of a freed communicator into one for each site.
func (r *rankRecorder) closeBalances(comm journal.CommID) {
	for key, b := range r.balances {
		if key.comm != comm {
			continue
		}
		delete(r.balances, key)
		r.peers -= len(b.Peers)
		into := r.balanceOf(b.Call, b.Site, 0)
		into.Calls += b.Calls
		into.Unknown = into.Unknown || b.Unknown
		for peer, amounts := range b.Peers {
			r.addAmounts(into, peer, *amounts)
		}
	}
}

func (r *rankBalances) allBalances() (all []Balance) {
	if r.lostBalance {
		return nil
	}
	for _, b := range r.balances {
		all = append(all, *b)
	}
	slices.SortFunc(all, func(a, b Balance) int { return cmp.Or(cmp.Compare(a.Comm, b.Comm), cmp.Compare(a.Site, b.Site)) })
	return all
}

// block is what goes between two ranks in one call.
type block struct {
	count, bytes int64
	unknown      bool
}

// blocks gives the block for each member of the communicator. Nil is none for any.
type blocks func(member int) block

func (b blocks) at(member int) block {
	if b == nil {
		return block{}
	}
	return b(member)
}

// blocksOf returns false for a collective whose peers the record does not tell, as among neighbours.
func blocksOf(shape *journal.Shape, rank int32, members []int32) (sent, expected blocks, known bool) {
	a := shape.Arguments.Unpack()
	own := func(int) block { return blockOf(shape.Count, a.Type) }
	if len(a.Counts) == 1 { // in place, it is among those to receive
		own = func(int) block { return blockOf(a.Counts[0], a.Type) }
	}
	onlyRoot := func(all blocks) blocks {
		return func(member int) block {
			if members[member] != shape.Peer {
				return block{}
			}
			return all(member)
		}
	}
	forEach, fromEach := listed(a.Counts, a.Type, a.Types), listed(a.ReceiveCounts, a.ReceiveType, a.ReceiveTypes)
	isRoot := shape.Peer == rank
	switch pattern := shape.Call.Definition().Pattern; {
	case pattern == mpi.Alltoall:
		return forEach, fromEach, true
	case pattern == mpi.Allgather:
		return own, fromEach, true
	case pattern == mpi.Gather && isRoot:
		return nil, fromEach, true
	case pattern == mpi.Gather:
		return onlyRoot(own), nil, true
	case pattern == mpi.Scatter && isRoot:
		return forEach, nil, true
	case pattern == mpi.Scatter:
		return nil, onlyRoot(func(int) block { return blockOf(a.ReceiveCount, a.ReceiveType) }), true
	}
	return nil, nil, false
}

func listed(counts []int64, signature string, signatures []string) blocks {
	size, sized := mpi.SizeOf(signature)
	return func(member int) block {
		switch {
		case member >= len(counts):
			return block{unknown: true}
		case member < len(signatures):
			return blockOf(counts[member], signatures[member])
		}
		return sizedBlock(counts[member], size, sized)
	}
}

func blockOf(count int64, signature string) block {
	size, sized := mpi.SizeOf(signature)
	return sizedBlock(count, size, sized)
}

func sizedBlock(count, size int64, sized bool) block {
	if count <= 0 {
		return block{count: count}
	}
	return block{count: count, bytes: count * size, unknown: !sized}
}
