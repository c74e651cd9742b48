package stepping

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/session"
)

// call returns where a rank is among its calls. Without a replay that is before all.
func (s Standing) call(rank int) protocol.CallStop {
	if rank >= len(s.ranks) {
		return protocol.CallStop{}
	}
	return s.ranks[rank].At
}

func (s Standing) isStopped(rank int) bool {
	return rank < len(s.ranks) && s.ranks[rank].Phase == protocol.Stopped
}

// isPast reports whether it takes a new run to have a rank stopped there.
func (s Standing) isPast(rank int, stop protocol.CallStop) bool {
	return s.call(rank).Point() > stop.Point() || s.call(rank) == stop && !s.isStopped(rank)
}

// seenPoint is as Seen, among the calls.
func (s Standing) seenPoint(rank int) uint64 {
	point := s.call(rank).Point()
	if s.isStopped(rank) && s.visitedPoints[rank] < point {
		return point - 1
	}
	return point
}

// ahead leaves out the ranks that are past their stops.
func (s Standing) ahead(target protocol.CallPosition) protocol.CallPosition {
	maps.DeleteFunc(target, func(rank int, stop protocol.CallStop) bool { return s.isPast(rank, stop) })
	return target
}

func forwardToCalls(target protocol.CallPosition, ranks rankset.Set, what string) (Move, error) {
	if len(target) == 0 {
		return Move{}, fmt.Errorf("the record has no further %s for %s; c continues to the end", what, ranks.Phrase())
	}
	move := Move{Calls: target, Rank: -1}
	if ranks.Len() == 1 {
		move.Rank = ranks.First()
	}
	return move, nil
}

// StepCalls moves each of the ranks by count calls.
func StepCalls(ranks rankset.Set, count uint64) Plan {
	return func(r *Record, now Standing) (Move, error) {
		target := protocol.CallPosition{}
		for rank := range ranks.All() {
			if stop := r.stopAhead(rank, now.call(rank), count); stop.Number > 0 {
				target[rank] = stop
			}
		}
		return forwardToCalls(target, ranks, "call")
	}
}

// StepCollectives takes each of the ranks to its count-th next collective, or else to its last, and the other members with it.
// A nonblocking one counts where it starts, and again where it completes.
func StepCollectives(ranks rankset.Set, count uint64) Plan {
	return withJournal(func(r *Record, now Standing) (Move, error) {
		target := protocol.CallPosition{}
		for rank := range ranks.All() {
			if _, joined := target[rank]; joined {
				continue
			}
			if stop := r.collectiveAhead(rank, now.call(rank), count); stop.Number > 0 {
				r.withMembers(target, rank, stop)
			}
		}
		return forwardToCalls(now.ahead(target), ranks, "collective")
	})
}

func (r *Record) collectiveAhead(rank int, from protocol.CallStop, count uint64) protocol.CallStop {
	var last session.Event
	r.eachCallWith(rank, firstCallAfter(from.Point()), isCollective, func(call session.Event) bool {
		if call.Operation != last.Operation {
			count--
		}
		last = call
		return count > 0
	})
	if last.Operation == 0 {
		return protocol.CallStop{}
	}
	if stop, _ := r.stopIn(rank, last); stop != from {
		return stop
	}
	return protocol.CallStop{}
}

// ToCalls goes forward or back to calls of some ranks, and takes the other members of collectives along.
// It stops before a call that never returned. rank is the one that the step is about, or -1.
func ToCalls(calls protocol.CallPosition, rank int) Plan {
	return func(r *Record, now Standing) (Move, error) {
		move := Move{Calls: maps.Clone(calls), Rank: rank}
		for _, named := range slices.Sorted(maps.Keys(calls)) {
			stop, err := r.reachable(named, calls[named])
			if err != nil {
				return Move{}, err
			}
			r.withMembers(move.Calls, named, stop)
			move.Rerun = move.Rerun || now.isPast(named, stop)
		}
		return move, nil
	}
}

func (r *Record) reachable(rank int, stop protocol.CallStop) (protocol.CallStop, error) {
	if r == nil {
		return stop, nil
	}
	if err := CheckCall(r.stored, rank, stop); err != nil {
		return stop, err
	}
	if call := r.callBefore(rank, stop.Number+1); call.Operation == stop.Number && !stop.Before {
		stop, _ = r.stopIn(rank, call)
	}
	return stop, nil
}

// StepBackCalls takes a rank back by count calls. If it is past its latest, that one is the first step.
func StepBackCalls(rank int, count uint64) Plan {
	return withJournal(func(r *Record, now Standing) (Move, error) {
		from := now.call(rank).Number
		if !now.isStopped(rank) {
			from++
		}
		var number uint64
		for ; count > 0; count-- {
			earlier := r.callBefore(rank, from).Operation
			if earlier == 0 {
				break
			}
			number, from = earlier, earlier
		}
		if number == 0 {
			return Move{}, fmt.Errorf("the journal has no earlier call of rank %d", rank)
		}
		move, err := ToCalls(protocol.CallPosition{rank: {Number: number}}, rank)(r, now)
		move.Rerun = true
		return move, err
	})
}

// toCallBreak goes to the coming call that a breakpoint picks, and that returned first in the record. It has no Calls if there is none.
func toCallBreak(r *Record, now Standing, breakpoints []Breakpoint) (move Move, when time.Duration) {
	definitions, _ := r.job.Definitions() // OpenRecord has read them
	sites := newSiteMatcher(definitions.Sites)
	var first protocol.CallStop
	var ofSelected []protocol.CallStop
	for _, b := range breakpoints {
		for rank := range b.ranksIn(r).All() {
			found, at := b.nextCall(r, sites, rank, now.seenPoint(rank))
			if found.Number == 0 {
				continue
			}
			if first.Number == 0 || at < when {
				move.Rank, first, when = rank, found, at
			}
			if rank == now.selected {
				ofSelected = append(ofSelected, found)
			}
		}
	}
	if first.Number == 0 {
		return Move{}, 0
	}
	move.Calls = protocol.CallPosition{}
	r.withMembers(move.Calls, move.Rank, first)
	// Which member left a collective first is chance, and no reason to select another rank.
	if slices.Contains(ofSelected, move.Calls[now.selected]) {
		move.Rank = now.selected
	}
	move.Calls = now.ahead(move.Calls)
	return move, when
}

// Alone works out a plan for a replay that has yet to start.
func Alone(job *session.Job, plan Plan) (Move, error) {
	r, err := OpenRecord(job)
	if err != nil && !errors.Is(err, session.ErrNoJournal) {
		return Move{}, err
	}
	move, err := plan(r, Standing{})
	if r.Err() != nil {
		return Move{}, r.Err()
	}
	return move, err
}
