package trace

import "unhang/internal/journal"

// Counts are the totals of all ranks, as a session counts them.
type Counts struct{ Calls, Receives, Messages, BytesSent uint64 }

// Count adds up a trace without expanding its loops. It also tells visit, unless
// that is nil, what each rank sends to each peer, in as many parts as it likes.
func (t *Trace) Count(visit func(from, to int, messages, bytes uint64)) (counts Counts) {
	for rank := range t.Ranks {
		for step := range Steps(t.Program(rank)) {
			if !step.Has(Loop | Started | Polling) {
				counts.Calls += uint64(step.Runs)
			}
			if step.Receives() && !step.Has(Unreceived) {
				step.eachPeer(Source, Received, func(_ int, messages, _ uint64) { counts.Receives += messages })
			}
			if !step.Sends() {
				continue
			}
			step.eachPeer(Peer, Bytes, func(peer int, messages, bytes uint64) {
				counts.Messages, counts.BytesSent = counts.Messages+messages, counts.BytesSent+bytes
				if visit != nil && peer >= 0 {
					visit(rank, peer, messages, bytes)
				}
			})
		}
	}
	return counts
}

// Operations counts the calls together with what they start, on the busiest rank and on all. It does not overflow.
func (t *Trace) Operations() (busiest, total float64) {
	for rank := range t.Ranks {
		var own float64
		for step := range Steps(t.Program(rank)) {
			if !step.Has(Loop) {
				own += float64(step.Runs)
			}
		}
		busiest, total = max(busiest, own), total+own
	}
	return busiest, total
}

func (s *Step) eachPeer(peerField, sizeField Field, visit func(peer int, messages, bytes uint64)) {
	peers, sizes := Cursor{Series: s.Values[peerField]}, Cursor{Series: s.Values[sizeField]}
	cycle := s.Runs
	if peers.Drift == 0 {
		cycle = CommonCycle(peers.Cycle(), sizes.Cycle())
	}
	drift := cycle / sizes.Cycle() * sizes.Drift
	for k := range min(cycle, s.Runs) {
		times := (s.Runs - k + cycle - 1) / cycle
		if peer, size := peers.Next(), sizes.Next(); peer != journal.PeerNone {
			visit(int(peer), uint64(times), uint64(times*size+times*(times-1)/2*drift))
		}
	}
}

// Matrix is how much each rank sends to each other, or in a large job each block of ranks.
type Matrix struct {
	Block           int        // ranks in a row or column
	Messages, Bytes [][]uint64 // by sender and receiver
}

// Matrix returns the point-to-point traffic in at most that many rows.
func (t *Trace) Matrix(rows int) Matrix {
	m := Matrix{Block: (t.Ranks + rows - 1) / rows}
	rows = (t.Ranks + m.Block - 1) / m.Block
	for range rows {
		m.Messages, m.Bytes = append(m.Messages, make([]uint64, rows)), append(m.Bytes, make([]uint64, rows))
	}
	t.Count(func(from, to int, messages, bytes uint64) {
		m.Messages[from/m.Block][to/m.Block] += messages
		m.Bytes[from/m.Block][to/m.Block] += bytes
	})
	return m
}
