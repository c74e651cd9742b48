package variance

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"unhang/internal/wording"
	"unhang/session"
)

// Fork is a place where a rank did one thing in one run and something else in another.
type Fork struct {
	Rank      int    `json:"rank"`
	N         uint64 `json:"n"` // the receive; for another event, the rank's next
	IsReceive bool   `json:"is_receive"`
	Location
	Call  string  `json:"call"` // as the program made it
	Sides [2]Side `json:"sides"`
}

// Side is what happened at a Fork in one run.
type Side struct {
	Run int `json:"run"`
	// Event is empty if the rank did not get so far.
	Event string    `json:"event"`
	Send  *Location `json:"send,omitempty"` // of the message that it received
}

func anyEvent(*kind) bool    { return true }
func isReceive(k *kind) bool { return k.role == receives }
func isAccess(k *kind) bool  { return k.role == accesses }
func isChosen(k *kind) bool  { return k.chooser != nil }

// chains returns some of a rank's vertices by thread. How threads interleave is no difference, and a replay does not repeat it.
func (g *graph) chains(rank int, wanted func(*kind) bool) map[uint32][]int32 {
	chains := map[uint32][]int32{}
	var thread uint32
	chain := make([]int32, 0, g.starts[rank+1]-g.starts[rank])
	for v := g.starts[rank]; v < g.starts[rank+1]; v++ {
		if k := g.kindOf(v); wanted(k) {
			if k.thread != thread {
				chains[thread], thread = chain, k.thread
				chain = chains[thread]
			}
			chain = append(chain, v)
		}
	}
	chains[thread] = chain
	return chains
}

// parting is the vertices at which two runs of a thread part. One of them may be none.
type parting struct {
	pair
	inOwn, inOther int32
}

func (p parting) found() bool { return p.own != nil }

func (p parting) involves(wanted func(*kind) bool) bool {
	return p.inOwn != none && wanted(p.own.kindOf(p.inOwn)) || p.inOther != none && wanted(p.other.kindOf(p.inOther))
}

// clock is the smaller of the two, which is still larger than that of any difference that led to this one.
func (p parting) clock() uint32 {
	clock := uint32(math.MaxUint32)
	if p.found() && p.inOwn != none {
		clock = p.own.vertices[p.inOwn].clock
	}
	if p.found() && p.inOther != none {
		clock = min(clock, p.other.vertices[p.inOther].clock)
	}
	return clock
}

func earlier(a, b parting) parting {
	if b.clock() < a.clock() {
		return b
	}
	return a
}

// blamed returns the side that says more: a choice, else an access to a window, which may have been to a counter or a lock.
func (p parting) blamed() (*graph, int32) {
	for _, telling := range []func(*kind) bool{isChosen, isAccess, anyEvent} {
		if p.inOwn != none && telling(p.own.kindOf(p.inOwn)) {
			break
		} else if p.involves(telling) {
			return p.other, p.inOther
		}
	}
	return p.own, p.inOwn
}

func (p pair) firstParting(wanted func(*kind) bool) (first parting) {
	for rank := range p.own.ranks() {
		first = earlier(first, p.partingOn(rank, wanted))
	}
	return first
}

func (p pair) partingOn(rank int, wanted func(*kind) bool) (first parting) {
	own, other := p.own.chains(rank, wanted), p.other.chains(rank, wanted)
	threads := maps.Clone(own)
	maps.Copy(threads, other)
	for _, thread := range slices.Sorted(maps.Keys(threads)) {
		a, b := own[thread], other[thread]
		for len(a) > 0 && len(b) > 0 && p.own.kindOf(a[0]).label == p.other.kindOf(b[0]).label {
			a, b = a[1:], b[1:]
		}
		if len(a)+len(b) > 0 {
			first = earlier(first, parting{p, append(a, none)[0], append(b, none)[0]})
		}
	}
	return first
}

func (p parting) fork() *Fork {
	if !p.found() {
		return nil
	}
	g, v := p.blamed()
	k := g.kindOf(v)
	fork := &Fork{Rank: int(k.rank), N: g.receivesBefore[k.rank] + 1, IsReceive: isReceive(k), Location: *g.site(v), Call: g.Describe(*k.posted)}
	if k.chooser != nil {
		fork.Call = g.Describe(*k.chooser)
	}
	for earlier := g.starts[k.rank]; earlier < v; earlier++ {
		if isReceive(g.kindOf(earlier)) {
			fork.N++
		}
	}
	if fork.Sides = [2]Side{p.own.side(p.inOwn), p.other.side(p.inOther)}; p.own.number > p.other.number {
		slices.Reverse(fork.Sides[:])
	}
	return fork
}

func (g *graph) side(v int32) Side {
	side := Side{Run: g.number}
	if v == none {
		return side
	}
	switch k := g.kindOf(v); k.role {
	case receives:
		side.Event = fmt.Sprintf("received %s from %s with tag %d", wording.Size(k.result.Bytes), wording.Peer(k.result.Peer), k.result.Tag)
		if send := g.vertices[v].link; send != none {
			side.Send = g.site(send)
		}
	case leaves:
		side.Event = "completed " + g.describeAt(k.posted)
	default:
		side.Event = "called " + g.describeAt(k.posted)
	}
	return side
}

func (g *graph) describeAt(call *session.Shape) string {
	if site := g.Sites[call.Site].Label(); site != "" {
		return strings.Replace(g.Describe(*call), call.Name().String(), call.Name().String()+" ("+site+")", 1)
	}
	return g.Describe(*call)
}
