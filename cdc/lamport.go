package cdc

import (
	"container/heap"
	"slices"
)

// Timeline is a rank's point-to-point traffic, in the order in which the rank saw it.
type Timeline struct {
	// Steps has the destination of each send, and [Receive] for each receive.
	Steps []int32
	// Senders has the sender of each receive. One that is no rank stands for a message from outside.
	Senders []int32
}

// Receive is the step that takes a message.
const Receive = -1

// unreceived is the place of a message that no receive took.
const unreceived = -1

// A placer is shown a rank's messages in Lamport order, and says which of its receives took each.
type placer func(sender int32) (place int32)

// player is one rank of a simulation.
type player struct {
	rank     int32
	steps    []int32 // those still to come
	clock    int64
	received int
	arrived  []int64 // by receive, the clock of its message; 0 until that is there
	sending  bool    // steps[0] is in the queue
	place    placer
}

// simulation plays timelines so that messages come up by clock, then by sender. The
// order holds because a message can only release sends with larger clocks than its own.
type simulation struct {
	players []player
	// A rank's clocks ascend, so the queue needs only the next send of each.
	queue sendQueue
}

func newSimulation(timelines []Timeline) *simulation {
	s := &simulation{players: make([]player, len(timelines))}
	for rank, timeline := range timelines {
		receives := 0
		for _, step := range timeline.Steps {
			if step == Receive {
				receives++
			}
		}
		s.players[rank] = player{rank: int32(rank), steps: timeline.Steps, arrived: make([]int64, receives)}
	}
	return s
}

func (s *simulation) has(rank int32) bool { return rank >= 0 && int(rank) < len(s.players) }

// placeBySenders gives the k-th message from a rank to the k-th receive that names it. Tags may
// have paired them otherwise, but that receive came after k such sends, so the run stays possible.
func (s *simulation) placeBySenders(p *player, senders []int32) placer {
	senders = senders[:min(len(senders), len(p.arrived))]
	first, next := map[int32]int32{}, make([]int32, len(senders))
	firstOf := func(sender int32) int32 {
		if place, found := first[sender]; found {
			return place
		}
		return unreceived
	}
	for place, sender := range slices.Backward(senders) {
		if !s.has(sender) {
			p.arrived[place] = 1 // nothing here will send it
			continue
		}
		next[place], first[sender] = firstOf(sender), int32(place)
	}
	return func(sender int32) int32 {
		place := firstOf(sender)
		if place != unreceived {
			first[sender] = next[place]
		}
		return place
	}
}

// run ends when no rank can go on. A rank that lacks a message keeps its remaining steps.
func (s *simulation) run() {
	for rank := range s.players {
		s.advance(&s.players[rank])
	}
	for len(s.queue) > 0 {
		sender := heap.Pop(&s.queue).(*player)
		receiver := &s.players[sender.steps[0]]
		sender.steps, sender.sending = sender.steps[1:], false
		if place := receiver.place(sender.rank); place != unreceived {
			receiver.arrived[place] = sender.clock
		}
		s.advance(sender)
		s.advance(receiver)
	}
}

func (s *simulation) advance(p *player) {
	for len(p.steps) > 0 && !p.sending {
		switch step := p.steps[0]; {
		case s.has(step):
			p.clock, p.sending = p.clock+1, true
			heap.Push(&s.queue, p)
		case step != Receive: // a send to the outside
			p.steps = p.steps[1:]
		case p.arrived[p.received] == 0:
			return
		default:
			p.clock = max(p.clock, p.arrived[p.received]) + 1
			p.steps, p.received = p.steps[1:], p.received+1
		}
	}
}

// sendQueue is a heap of the players that are sending.
type sendQueue []*player

func (q sendQueue) Len() int      { return len(q) }
func (q sendQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *sendQueue) Push(p any)   { *q = append(*q, p.(*player)) }

func (q sendQueue) Less(i, j int) bool {
	return q[i].clock < q[j].clock || q[i].clock == q[j].clock && q[i].rank < q[j].rank
}

func (q *sendQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
