package races

import (
	"hash/maphash"
	"slices"
	"strings"

	"unhang/internal/mpi"
	"unhang/session"
)

// Difference is a set of ways in which two messages differ in kind. A greater one is more suspicious.
type Difference uint8

// The differences.
const (
	inPrelude Difference = 1 << iota // their senders came to them from different calls
	inSize
	inTag
	inPath     // they were sent from different lines or call paths
	inPhase    // one sender, and not the other, had left a collective that the receiver had not
	inReceiver // the record has them received at different lines or call paths, or one of them never
)

// ofKind is those that make a race suspicious. A prelude only breaks ties.
const ofKind = inSize | inTag | inPath | inPhase | inReceiver

var differenceNames = []struct {
	Difference
	name string
}{{inReceiver, "receiver"}, {inPhase, "phase"}, {inPath, "path"}, {inTag, "tag"}, {inSize, "size"}}

// Names returns a word for each difference of kind.
func (d Difference) Names() []string {
	names := []string{}
	for _, each := range differenceNames {
		if d&each.Difference != 0 {
			names = append(names, each.name)
		}
	}
	return names
}

func (d Difference) String() string { return strings.Join(d.Names(), ", ") }

// line is a hash of a site's source lines, so that the copies that a compiler makes of one call are one.
// It holds for all sessions in this process, and is 0 for a site that is not known.
type line uint64

// beyondWindow is no hash. It stands for a line that a later window will show.
const beyondWindow line = 2

func (l line) differsFrom(other line) bool {
	return l != other && l != beyondWindow && other != beyondWindow
}

var lineSeed = maphash.MakeSeed()

func linesOf(sites map[session.SiteID]session.Site) map[session.SiteID]line {
	lines := make(map[session.SiteID]line, len(sites))
	for id, site := range sites {
		lines[id] = line(maphash.String(lineSeed, site.Lines()) | 1)
	}
	return lines
}

// kind is what is compared of a message.
type kind struct {
	send           session.Ref
	path, receiver line
	prelude        line
	tag            int32
	bytes          int64
	// passed is the receiver's part in the last collective that the sender had left and that both are in, or None.
	passed session.Ref
}

// kinds works out the kinds of a window's messages.
type kinds struct {
	*window
	collectives [][]int32 // by rank, those that completed, in that order
	latest      []kind    // by sender: successive wildcards see the same rivals
}

func (w *window) newKinds() *kinds {
	k := &kinds{window: w, collectives: make([][]int32, len(w.Ranks)), latest: slices.Repeat([]kind{{send: session.None}}, len(w.Ranks))}
	for rank := range w.Ranks {
		r := &w.Ranks[rank]
		for _, mark := range r.Timeline {
			if mark.Completes() && r.Operations[mark.Index()].Posted.Call.Kind() == mpi.Collective {
				k.collectives[rank] = append(k.collectives[rank], mark.Index())
			}
		}
	}
	return k
}

func (k *kinds) of(send session.Ref) *kind {
	latest := &k.latest[send.Rank]
	if latest.send == send {
		return latest
	}
	operation := k.At(send)
	*latest = kind{send: send, path: k.job.lines[operation.Posted.Site], tag: operation.Posted.Tag, bytes: operation.Posted.Bytes, passed: k.lastCollective(send)}
	// A receive is tied to the probe that led to it only once it completes.
	receive := operation.Partner
	if !k.Settled(send) || receive != session.None && k.At(receive).End < 0 && k.GoesOn(receive.Rank) {
		latest.receiver = beyondWindow
		k.nearsighted = true
	} else if operation.Partner != session.None {
		latest.receiver = k.job.lines[k.At(k.finderOf(operation.Partner)).Posted.Site]
	}
	if before := (session.Ref{Rank: send.Rank, Index: send.Index - 1}); send.Index > 0 && k.Number(before)+1 == k.Number(send) {
		latest.prelude = k.job.lines[k.At(before).Posted.Site]
	}
	return latest
}

// finderOf returns the probe that led to a receive, or else that.
func (w *window) finderOf(receive session.Ref) session.Ref {
	if r := &w.Ranks[receive.Rank]; r.ReceiveNumber(receive.Index) > 0 {
		receive.Index = r.Finder(r.ReceiveNumber(receive.Index))
	}
	return receive
}

func (k *kinds) lastCollective(send session.Ref) session.Ref {
	const reach = 8
	operations, completed := k.Ranks[send.Rank].Operations, k.collectives[send.Rank]
	before, _ := slices.BinarySearchFunc(completed, operations[send.Index].Begin, func(index, begin int32) int { return int(operations[index].End - begin) })
	for _, index := range slices.Backward(completed[max(0, before-reach):before]) {
		receiver, comm, n := operations[send.Index].Posted.Peer, operations[index].Posted.Comm, operations[index].Clock
		if part := k.Collective(receiver, comm, n); part != session.None {
			return part
		}
		// The sender can leave a broadcast or a reduction long before the receiver enters it.
		k.nearsighted = k.nearsighted || k.MayEnterLater(receiver, comm, n)
	}
	return session.None
}

// isAhead reports whether a message comes from a phase that its receiver has not entered at a place.
func (k *kinds) isAhead(message *kind, place int32) bool {
	return message.passed != session.None && (k.At(message.passed).End < 0 || k.At(message.passed).End >= place)
}

// compare sets a rival against the message that a choice took. If that took none, against what belongs at its place.
func (k *kinds) compare(chosen choice, send session.Ref) (differs Difference) {
	note := func(difference Difference, holds bool) {
		if holds {
			differs |= difference
		}
	}
	took, place := k.took(chosen), k.place(chosen)
	if took == session.None {
		rival := k.of(send)
		note(inReceiver, rival.receiver.differsFrom(k.job.lines[k.posted(chosen).Site]))
		note(inPhase, k.isAhead(rival, place))
		return differs
	}
	own, rival := k.of(took), k.of(send) // their senders differ
	note(inReceiver, own.receiver.differsFrom(rival.receiver))
	note(inPhase, k.isAhead(own, place) != k.isAhead(rival, place))
	note(inPath, own.path != rival.path)
	note(inTag, own.tag != rival.tag)
	note(inSize, own.bytes != rival.bytes)
	note(inPrelude, own.prelude != rival.prelude)
	return differs
}
