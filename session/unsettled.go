package session

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Unsettled returns a rank's pending wildcard receives whose match it has not reported, oldest first. Those that are Inferred show their message.
//
// A blocking one is among them only if the job has crashed and a message that fits is too large for it: MPI ends a rank inside such a call.
func (m *Moment) Unsettled(rank int) (receives []Event) {
	for _, receive := range m.State.Ranks[rank].Pending {
		if receive.Unmatched() {
			receives = append(receives, receive)
			continue
		}
		if m.Outcome != Crashed || receive.Call.Kind() != mpi.Receive || !receive.Has(journal.Wildcard) || receive.Has(journal.Takes|journal.Cancelled) {
			continue
		}
		tooLarge := slices.IndexFunc(m.State.Channels, func(b journal.Backlog) bool {
			return int(b.To) == rank && b.Count > 0 && b.Last.Bytes > receive.Bytes && accepts(&receive.Shape, b.Comm, b.From, b.Tag)
		})
		if tooLarge >= 0 {
			b := &m.State.Channels[tooLarge]
			receive.Flags, receive.Inferred, receive.Peer, receive.Tag, receive.Bytes = receive.Flags|journal.Takes, true, b.From, b.Tag, b.Last.Bytes
			receives = append(receives, receive)
		}
	}
	return receives
}

func accepts(receive *Shape, comm CommID, sender, tag int32) bool {
	return receive.Comm == comm && (receive.Peer == journal.PeerAny || receive.Peer == sender) && (receive.Tag == journal.TagAny || receive.Tag == tag)
}
