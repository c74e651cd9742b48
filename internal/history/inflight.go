package history

import (
	"cmp"
	"math"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// selection says which operations of a window go on into the next.
//
// Each window matches its messages anew, by their places in their channels. A send and its receive are
// therefore dropped together, which leaves the others in line. One that goes alone is counted in the backlog.
type selection struct {
	*Window
	tail []int32  // by rank, the first mark of those that are all kept
	kept [][]bool // by rank and operation
}

func (p *pass) selectFrom(w *Window) *selection {
	s := &selection{Window: w, tail: make([]int32, len(w.Ranks)), kept: make([][]bool, len(w.Ranks))}
	for rank := range int32(len(w.Ranks)) {
		s.keepTail(rank, p.Behind)
		s.keepUnfinished(rank, &p.readers[rank])
	}
	s.keepOpenRounds()
	s.keepWholeMessages()
	s.countDroppedEnds()
	p.forgetOldest(s)
	return s
}

func (s *selection) keepTail(rank int32, behind int) {
	r := &s.Ranks[rank]
	tail := max(0, s.To[rank]-int32(behind))
	// A receive counts until its call returns.
	if first := r.ReceivesBefore(tail) - r.Skipped; first < uint64(len(r.receives)) {
		tail = min(tail, r.Operations[r.receives[first].operation].End)
	}
	s.tail[rank] = tail
	s.kept[rank] = make([]bool, len(r.Operations))
	for _, mark := range r.Timeline[tail:] {
		s.kept[rank][mark.Index()] = true
	}
}

// keepUnfinished keeps what a later event may be about.
func (s *selection) keepUnfinished(rank int32, reader *rankReader) {
	r, kept := &s.Ranks[rank], s.kept[rank]
	received := map[int32]bool{} // matched probes
	for receive := range r.allReceives() {
		if receive.probe >= 0 && r.Operations[receive.probe].Posted.Call.Kind() == mpi.MatchedProbe {
			received[receive.probe] = true
		}
	}
	for index := range int32(len(r.Operations)) {
		operation, tie := &r.Operations[index], r.ties[index]
		switch kind := operation.Posted.Call.Kind(); {
		case operation.End < 0 && operation.Posted.Opens():
			kept[index] = true
		case tie == sendAhead || tie == behindWildcard || tie == unanswered:
			kept[index] = true
		case kind == mpi.Send && operation.Partner == None && operation.Sends():
			kept[index] = kept[index] || tie != takenBefore && index >= r.inherited
		case kind == mpi.MatchedProbe && operation.message() != nil:
			kept[index] = kept[index] || !received[index]
		}
	}
	for _, calls := range reader.inside {
		for _, call := range calls {
			if call >= 0 {
				kept[call] = true
			}
		}
	}
}

// keepOpenRounds keeps all entries into a collective until each member has left it.
func (s *selection) keepOpenRounds() {
	open := map[collectiveRound]bool{}
	for rank := range s.Ranks {
		r := &s.Ranks[rank]
		for comm, parts := range r.collectives {
			for _, index := range parts {
				part := &r.Operations[index]
				if part.End < 0 || part.End >= s.To[rank] {
					open[collectiveRound{comm, part.Clock}] = true
				}
				if part.Begin < s.To[rank] {
					r.entered[comm] = max(r.entered[comm], part.Clock)
				}
			}
		}
	}
	enteredByAll := map[CommID]uint64{}
	for rank := range s.Ranks {
		r := &s.Ranks[rank]
		for comm, parts := range r.collectives {
			if _, known := enteredByAll[comm]; !known {
				enteredByAll[comm] = s.leastEntered(comm)
			}
			closed := enteredByAll[comm]
			for _, index := range parts {
				if number := r.Operations[index].Clock; number > closed || open[collectiveRound{comm, number}] {
					s.kept[rank][index] = true
				}
			}
		}
	}
}

// leastEntered leaves out the members that will enter no more than is here.
func (s *selection) leastEntered(id CommID) uint64 {
	least := uint64(math.MaxUint64)
	if comm := s.Comms[id]; comm != nil {
		for _, member := range comm.All() {
			if member >= 0 && s.GoesOn(member) {
				least = min(least, s.Ranks[member].entered[id])
			}
		}
	}
	return least
}

// keepWholeMessages keeps a message's send, probes and receive if it keeps one of them.
func (s *selection) keepWholeMessages() {
	s.eachPair(func(send, taker *bool) { *send = *send || *taker })
	s.eachPair(func(send, taker *bool) { *taker = *taker || *send })
}

// eachPair visits the entries in kept of each receive or probe, and of its send. For lack of a send, a probe's receive stands in.
func (s *selection) eachPair(visit func(send, taker *bool)) {
	for rank := range s.Ranks {
		r, kept := &s.Ranks[rank], s.kept[rank]
		for _, index := range r.takers {
			if send := r.Operations[index].Partner; send != None {
				visit(&s.kept[send.Rank][send.Index], &kept[index])
			}
		}
		for send, index := range r.claims {
			visit(&s.kept[send.Rank][send.Index], &kept[index])
		}
		for _, pair := range r.probesWithoutSend {
			visit(&kept[pair.receive], &kept[pair.probe])
		}
		for receive := range r.allReceives() {
			if receive.probe < 0 {
				continue
			}
			if send := r.Operations[receive.operation].Partner; send != None {
				visit(&s.kept[send.Rank][send.Index], &kept[receive.operation])
			} else {
				visit(&kept[receive.operation], &kept[receive.probe])
			}
		}
	}
}

// countDroppedEnds is for the sends and receives whose other ends are in the backlog.
func (s *selection) countDroppedEnds() {
	for rank := range int32(len(s.Ranks)) {
		r := &s.Ranks[rank]
		for index, tie := range r.ties {
			switch operation := &r.Operations[index]; {
			case tie == plainTie || s.kept[rank][index]:
			case tie == takenBefore:
				s.adjustBacklog(operation.outgoing(rank), 1)
			case tie == sendBefore && operation.takesFromChannel():
				s.adjustBacklog(operation.incoming(rank), -1)
			}
		}
	}
}

func (o *Operation) takesFromChannel() bool {
	kind := o.Posted.Call.Kind()
	return kind == mpi.Receive || kind == mpi.MatchedProbe
}

func (s *selection) adjustBacklog(channel journal.Channel, change int64) {
	s.backlog[channel] += change
	if s.backlog[channel] == 0 {
		delete(s.backlog, channel)
	}
}

// forgetOldest halves what is in flight once that is too much. The oldest go, which as a rule come first in their channels.
func (p *pass) forgetOldest(s *selection) {
	var old []Ref
	for rank, kept := range s.kept {
		for index, operation := range s.Ranks[rank].Operations {
			if kept[index] && max(operation.Begin, operation.End) < s.tail[rank] {
				old = append(old, Ref{int32(rank), int32(index)})
			}
		}
	}
	if len(old) <= p.Carry {
		return
	}
	slices.SortStableFunc(old, func(a, b Ref) int { return cmp.Compare(s.At(a).Began, s.At(b).Began) })
	isTaker := make([][]bool, len(s.Ranks))
	for rank := range s.Ranks {
		isTaker[rank] = make([]bool, len(s.kept[rank]))
		for _, index := range s.Ranks[rank].takers {
			isTaker[rank][index] = true
		}
	}
	gone := map[Ref]bool{}
	for _, ref := range old[:len(old)-p.Carry/2] {
		p.forget(s, ref, isTaker[ref.Rank][ref.Index])
		gone[ref] = true
	}
	for rank := range int32(len(s.Ranks)) {
		p.doubtful = p.doubtful || s.sendOvertakes(rank, gone) || s.receiveOvertakes(rank, gone)
	}
	if len(s.backlog) > p.Carry {
		clear(s.backlog)
		p.doubtful = true
	}
}

// sendOvertakes reports whether a send is gone while an earlier one of its channel is kept, as it ends in the tail.
// The backlog comes first in a channel, so the one that is kept loses its place.
func (s *selection) sendOvertakes(rank int32, gone map[Ref]bool) bool {
	r, hasKept := &s.Ranks[rank], map[journal.Channel]bool{}
	for index := r.inherited; int(index) < len(r.Operations); index++ {
		switch send := &r.Operations[index]; {
		case !send.Sends():
		case s.kept[rank][index]:
			hasKept[send.outgoing(rank)] = true
		case gone[Ref{rank, index}] && hasKept[send.outgoing(rank)]:
			return true
		}
	}
	return false
}

// receiveOvertakes is sendOvertakes for the other end.
func (s *selection) receiveOvertakes(rank int32, gone map[Ref]bool) bool {
	r, hasKept := &s.Ranks[rank], map[journal.Channel]bool{}
	for _, index := range r.takers {
		switch taker := &r.Operations[index]; {
		case taker.message() == nil:
		case s.kept[rank][index]:
			hasKept[taker.incoming(rank)] = true
		case gone[Ref{rank, index}] && hasKept[taker.incoming(rank)]:
			return true
		}
	}
	return false
}

func (p *pass) forget(s *selection, ref Ref, isTaker bool) {
	operation := s.At(ref)
	s.kept[ref.Rank][ref.Index] = false
	p.forgotten++
	if operation.End < 0 {
		p.readers[ref.Rank].forgot = true
	}
	switch {
	case operation.Sends() && !s.Inherited(ref):
		s.adjustBacklog(operation.outgoing(ref.Rank), 1)
	case isTaker && operation.takesFromChannel() && operation.message() != nil:
		s.adjustBacklog(operation.incoming(ref.Rank), -1)
	}
	if !operation.isMissedOpenly() {
		p.doubtful = true
	}
}

// isMissedOpenly reports whether a later window can tell if it needs an operation that was forgotten.
func (o *Operation) isMissedOpenly() bool {
	switch o.Posted.Call.Kind() {
	case mpi.Send:
		return true
	case mpi.Receive, mpi.MatchedReceive:
		return o.message() != nil
	}
	return false
}
