package journal

import (
	"cmp"
	"slices"

	"unhang/internal/mpi"
)

// Unmatched reports whether the pending operation is a nonblocking wildcard receive whose match the rank has not reported.
func (e *Event) Unmatched() bool {
	return e.Call.Kind() == mpi.Receive && e.Call.Is(mpi.Nonblocking) && e.Has(Wildcard) && (e.Inferred || !e.Has(Takes|Cancelled))
}

// InferMatches works out from the senders' side what pending wildcards have taken. A rank
// cannot look while it is inside a collective, or once it has crashed. Had a send that is still
// pending been taken, it would have completed, so only completed sends come into question.
// It returns the ranks for which there was no evidence but the time of sending.
func (s *State) InferMatches(crashed bool) (guessed []int) {
	unfinished := map[Channel]int64{}
	for rank := range s.Ranks {
		for _, send := range s.Ranks[rank].Pending {
			if send.Sends() {
				unfinished[Channel{send.Comm, int32(rank), send.Peer, send.Tag}]++
			}
		}
	}
	incoming := map[int32][]*Backlog{}
	for i := range s.Channels {
		incoming[s.Channels[i].To] = append(incoming[s.Channels[i].To], &s.Channels[i])
	}
	for rank := range s.Ranks {
		if s.Ranks[rank].inferMatches(int32(rank), incoming[int32(rank)], unfinished, crashed) {
			guessed = append(guessed, rank)
		}
	}
	s.Channels = slices.DeleteFunc(s.Channels, func(backlog Backlog) bool { return backlog.Count == 0 })
	return guessed
}

// spoken counts, by channel, the messages that are not to be had.
func (r *RankState) inferMatches(rank int32, incoming []*Backlog, spoken map[Channel]int64, crashed bool) (guessed bool) {
	for i := range r.Pending {
		receive := &r.Pending[i]
		if receive.Call.Kind() != mpi.Receive || receive.Has(Takes|Cancelled) {
			continue
		}
		if !receive.Unmatched() {
			spoken[Channel{receive.Comm, receive.Peer, rank, receive.Tag}]++
			continue
		}
		candidates := slices.DeleteFunc(slices.Clone(incoming), func(b *Backlog) bool {
			return b.Count <= spoken[b.Channel] || !receive.Accepts(b.Comm, b.From, b.Tag)
		})
		if len(candidates) == 0 {
			continue
		}
		// A message that is too large for its receive ends the rank before that can tell of it.
		if i := slices.IndexFunc(candidates, func(b *Backlog) bool { return b.Last.Bytes > receive.Bytes }); crashed && i >= 0 {
			candidates = candidates[i : i+1]
		}
		taken := slices.MinFunc(candidates, func(a, b *Backlog) int {
			return cmp.Or(cmp.Compare(needsReceive(b.Last), needsReceive(a.Last)), cmp.Compare(a.Last.Time, b.Last.Time))
		})
		guessed = guessed || len(candidates) > 1 && needsReceive(taken.Last) == 0
		receive.Flags, receive.Inferred, receive.Peer, receive.Tag, receive.Bytes = receive.Flags|Takes, true, taken.From, taken.Tag, taken.Last.Bytes
		taken.Count--
	}
	return guessed
}

// needsReceive grows with how unlikely it is that a send completed without a receive.
func needsReceive(send Event) int64 {
	switch {
	case send.Call.Is(mpi.Synchronous):
		return 1 << 62
	case send.Call.Buffering(send.Bytes) == mpi.AlwaysBuffered:
		return 0
	}
	return send.Bytes
}
