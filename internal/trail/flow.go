package trail

import (
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// flow is the graph of which call follows which on one rank. It has what loops.go needs to tell a loop that does not end.
// Its clock counts the rank's events.
type flow struct {
	nodes   map[journal.SiteID]*node
	inOrder []*node // by their first calls
	threads map[uint32]*cursor
	calls   []call // of the current block's shapes
	lines   map[string]*line

	clock    int64
	latestAt time.Duration
	// isFull is true once a site had no room. The graph then tells nothing.
	isFull bool
}

// node is one site.
type node struct {
	// follower is the site that came next last time. While that repeats, nothing else needs an update.
	follower *node
	count    int64
	taken    *edge // to the follower
	edges    []*edge

	site journal.SiteID
	call mpi.Call
	line *line // nil until the site is resolved
	span
	// The latest fold with calls from here had `lately` of them, and the one before it ended at `before`.
	before, lately int64
	notANumber     streak
}

// span is from a first call to a last.
type span struct {
	first, last     int64
	firstAt, lastAt time.Duration
}

// edge leads from a node to one that has followed it. Its numbers count the calls of the former.
type edge struct {
	to *node
	// Its latest run of takes began with the call `entered`, and ended with `left`. earlier counts the takes before that run.
	entered, left, earlier int64
	longestGap             int64 // between two takes
}

// streak is the looks in a row that found NaN in the result of a reduction.
type streak struct {
	looks int
	// These are as of the first.
	count, clock int64
	since        time.Duration
}

type cursor struct{ at *node }

// call is what an event does. It is zero for one that enters no call.
type call struct {
	node   *node
	thread *cursor
}

func newFlow() *flow {
	return &flow{nodes: map[journal.SiteID]*node{}, threads: map[uint32]*cursor{}, lines: map[string]*line{}}
}

// follow is on the agent's hot path.
func (f *flow) follow(block *journal.Block, from int, tallies []journal.Tally) {
	f.learnShapes(block, from)
	calls, start := f.calls, f.clock+1-int64(from)
	for i := from; i < len(block.Sequence); i++ {
		c := calls[block.Sequence[i]]
		if c.node == nil {
			continue
		}
		if c.thread.at.follower != c.node {
			c.thread.at.turnTo(c.node, start+int64(i), timeOf(block, i))
		}
		c.node.count++
		c.thread.at = c.node
		i += followHabit(calls, c.thread, block.Sequence[i+1:])
	}
	for _, tally := range tallies {
		if n := calls[tally.Symbol].node; n != nil {
			n.noteCalls(int64(tally.Count), f.clock, start+int64(tally.LastIndex), timeOf(block, tally.LastIndex))
			f.latestAt = max(f.latestAt, n.lastAt)
		}
	}
	f.clock += int64(len(block.Sequence) - from)
}

// followHabit takes events for as long as one thread's calls follow each other as they did last time, and returns how many.
// Its loop calls nothing, so that all it needs stays in registers.
//
//go:noinline
func followHabit(calls []call, thread *cursor, sequence []uint16) (taken int) {
	at := thread.at
	for ; taken < len(sequence); taken++ {
		c := &calls[sequence[taken]]
		if c.node == nil {
			continue
		}
		if c.node != at.follower || c.thread != thread {
			break
		}
		at = c.node
		at.count++
	}
	thread.at = at
	return taken
}

func timeOf(block *journal.Block, i int) time.Duration {
	return time.Duration(block.Times[i]) * time.Microsecond
}

func (f *flow) learnShapes(block *journal.Block, from int) {
	const mostThreads = 256
	if from == 0 {
		f.calls = f.calls[:0]
	}
	if from == 0 && len(f.threads) > mostThreads {
		clear(f.threads)
	}
	for i := len(f.calls); i < len(block.Shapes); i++ {
		f.calls = append(f.calls, f.callOf(&block.Shapes[i]))
	}
}

func (f *flow) callOf(shape *journal.Shape) call {
	if shape.Kind != journal.Enter || shape.Site == 0 {
		return call{}
	}
	if f.threads[shape.Thread] == nil {
		f.threads[shape.Thread] = &cursor{at: &node{}}
	}
	return call{f.nodeOf(shape.Site, shape.Name()), f.threads[shape.Thread]}
}

// nodeOf returns nil if there is no room.
func (f *flow) nodeOf(site journal.SiteID, name mpi.Call) *node {
	const mostSites = 4096
	if known := f.nodes[site]; known != nil {
		return known
	}
	if len(f.nodes) == mostSites {
		f.isFull = true
		return nil
	}
	n := &node{site: site, call: name}
	f.nodes[site] = n
	f.inOrder = append(f.inOrder, n)
	return n
}

// turnTo notes that the node's latest call is followed by another site than the one before it was.
func (n *node) turnTo(next *node, clock int64, now time.Duration) {
	if next.first == 0 {
		next.first, next.firstAt = clock, now
	}
	if n.taken != nil {
		n.taken.left = n.count - 1
	}
	n.follower, n.taken = next, n.edgeTo(next)
	if e := n.taken; e != nil {
		e.earlier = e.takes()
		e.longestGap = max(e.longestGap, n.count-e.left)
		e.entered = n.count
	}
}

// edgeTo returns nil if there is no room.
func (n *node) edgeTo(next *node) *edge {
	const mostEdges = 32
	for _, e := range n.edges {
		if e.to == next {
			return e
		}
	}
	if len(n.edges) == mostEdges {
		return nil
	}
	n.edges = append(n.edges, &edge{to: next, entered: 1})
	return n.edges[len(n.edges)-1]
}

// takes is right for an edge that is not its node's taken one.
func (e *edge) takes() int64 { return e.earlier + e.left - e.entered + 1 }

// noteCalls takes those of one shape in a fold that began after foldStart.
func (n *node) noteCalls(count, foldStart, last int64, lastAt time.Duration) {
	if n.last <= foldStart {
		n.before, n.lately = n.last, 0
	}
	n.lately += count
	if last > n.last {
		n.last, n.lastAt = last, lastAt
	}
}

// SawResult takes a look at the result of a rank's latest call, a reduction. catchUp must bring the recorder up to that call.
func (r *Recorder) SawResult(rank int, site journal.SiteID, notANumber bool, catchUp func()) {
	n := r.nodeAt(rank, site)
	switch {
	case n != nil && !notANumber:
		n.notANumber = streak{}
	case n != nil && n.notANumber.looks > 0:
		n.notANumber.looks++
	case notANumber:
		catchUp()
		if n = r.nodeAt(rank, site); n != nil {
			n.notANumber = streak{looks: 1, count: n.count, clock: n.last, since: n.lastAt}
		}
	}
}

func (r *Recorder) nodeAt(rank int, site journal.SiteID) *node {
	if own := r.ranks[rank]; own != nil {
		return own.flow.nodes[site]
	}
	return nil
}
