package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/branch"
)

// HoldsFor returns the Replay.Holds of a run that is to answer a question.
func HoldsFor(q branch.Question) protocol.CallPosition {
	holds := protocol.CallPosition{}
	for _, leg := range q.Legs() {
		if first, known := holds[leg.Rank]; !known || leg.From < first.Number {
			holds[leg.Rank] = protocol.CallStop{Number: leg.From}
		}
	}
	return holds
}

// FindBranch follows the legs of a question, each as its rank comes to it, in a replay that was started with HoldsFor.
// It takes the run's snapshots, and shows each to progress unless that is nil. The caller ends the run.
func (r *Run) FindBranch(ctx context.Context, q branch.Question, progress func(*protocol.Snapshot)) (branch.Decision, error) {
	const pace = 50 * time.Millisecond
	s := newBranchSearch(r, q)
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	snapshot := &protocol.Snapshot{}
	var err error
	for err == nil && !s.isOver() {
		select {
		case <-ctx.Done():
			return branch.Decision{}, ctx.Err()
		case <-ticker.C:
		case latest, open := <-r.Snapshots():
			if !open {
				err = errors.New("the replay has ended")
				continue
			}
			if snapshot = latest; progress != nil {
				progress(snapshot)
			}
		}
		err = s.advance(ctx, snapshot)
	}
	if err != nil && !s.hasPair() {
		return branch.Decision{}, err
	}
	paths := s.finish(ctx)
	return branch.Decide(q, paths), ctx.Err()
}

// branchSearch moves the holds of the ranks along their legs.
type branchSearch struct {
	run      *Run
	question branch.Question
	legs     []*followedLeg // the suspect's and the witness's first
	idle     []int          // the ranks that are held though their legs are done
	began    time.Time
	movedAt  time.Time // when a leg last began or ended, or no rank was seen to wait
	pairedAt time.Time // when the first two were done
}

type followedLeg struct {
	branch.Leg
	begun, ended bool
	path         branch.Path
}

// isDone is true also for a leg without a last call, which is ended after all others: its rank may take the job with it.
func (l *followedLeg) isDone() bool { return l.ended || l.begun && l.To == 0 }

func (l *followedLeg) nextStop() protocol.CallStop {
	if l.begun {
		return protocol.CallStop{Number: l.To, Before: l.To != 0}
	}
	return protocol.CallStop{Number: l.From}
}

func newBranchSearch(r *Run, q branch.Question) *branchSearch {
	s := &branchSearch{run: r, question: q, began: time.Now()}
	for _, leg := range q.Legs() {
		s.legs = append(s.legs, &followedLeg{Leg: leg, path: branch.Path{Reason: branch.Untraceable}})
	}
	return s
}

// current returns the earliest leg of a rank that is not done, or nil.
func (s *branchSearch) current(rank int) (first *followedLeg) {
	for _, leg := range s.legs {
		if leg.Rank == rank && !leg.isDone() && (first == nil || leg.From < first.From) {
			first = leg
		}
	}
	return first
}

func (s *branchSearch) hasPair() bool { return s.legs[0].isDone() && s.legs[1].isDone() }

// isOver does not wait long for the further legs, which only add values.
func (s *branchSearch) isOver() bool {
	const leastPatience = 3 * time.Second
	hasFailed := func(leg *followedLeg) bool { return leg.ended && leg.path.Reason != "" }
	if slices.ContainsFunc(s.legs[:2], hasFailed) {
		return true
	}
	if !s.hasPair() {
		return false
	}
	s.pairedAt = cmp.Or(s.pairedAt, time.Now())
	isOpen := func(leg *followedLeg) bool { return !leg.isDone() }
	return !slices.ContainsFunc(s.legs, isOpen) || time.Since(s.pairedAt) > max(leastPatience, s.pairedAt.Sub(s.began)/4)
}

func (s *branchSearch) advance(ctx context.Context, snapshot *protocol.Snapshot) error {
	const longestWait = 200 * time.Millisecond
	someWait := false
	for _, leg := range s.legs {
		if leg != s.current(leg.Rank) {
			continue
		}
		arrived, err := hasArrived(snapshot, protocol.CallPosition{leg.Rank: leg.nextStop()})
		switch {
		case err != nil:
			return err
		case arrived:
			s.move(ctx, leg, snapshot.Ranks[leg.Rank].TID)
		case leg.Rank < len(snapshot.Ranks):
			someWait = someWait || snapshot.Ranks[leg.Rank].Phase.Waits()
		}
	}
	// A rank that goes on runs into the failure, so it stays held unless another may be waiting for it.
	if !someWait {
		s.movedAt = time.Now()
	}
	if time.Since(s.movedAt) > longestWait {
		for _, rank := range s.idle {
			s.hold(rank, protocol.CallStop{})
		}
		s.idle = nil
	}
	return nil
}

// move begins or ends a leg whose rank has arrived.
func (s *branchSearch) move(ctx context.Context, leg *followedLeg, thread int) {
	network := s.run.network
	request := protocol.Following{Rank: leg.Rank, Thread: thread, Destinations: s.question.Destinations(), IsOpen: leg.To == 0}
	if !leg.begun && network.BeginFollowing(ctx, request) {
		leg.begun = true
		s.hold(leg.Rank, leg.nextStop())
	} else {
		leg.path, leg.ended = network.EndFollowing(ctx, protocol.PathRequest{Rank: leg.Rank}), true
		if next := s.current(leg.Rank); next != nil {
			s.hold(leg.Rank, next.nextStop())
		} else {
			s.idle = append(s.idle, leg.Rank)
		}
	}
	s.movedAt = time.Now()
}

func (s *branchSearch) hold(rank int, stop protocol.CallStop) {
	s.run.Do(protocol.Hold{Calls: protocol.CallPosition{rank: stop}})
}

// finish ends the legs that are still followed, all at once.
func (s *branchSearch) finish(ctx context.Context) (paths []branch.Path) {
	var ending sync.WaitGroup
	for _, leg := range s.legs {
		switch {
		case leg.begun && !leg.ended && leg.To == 0:
			ending.Go(func() {
				leg.path = s.run.network.EndFollowing(ctx, protocol.PathRequest{Rank: leg.Rank, Patience: max(leg.Patience, time.Second)})
			})
		case leg.begun && !leg.ended:
			s.run.network.EndFollowing(ctx, protocol.PathRequest{Rank: leg.Rank}) // only a whole path tells anything
		}
	}
	ending.Wait()
	for _, leg := range s.legs {
		paths = append(paths, leg.path)
	}
	// Where one of the pair has failed, the other may not have been waited for.
	if s.legs[1].ended && paths[1].Reason != "" {
		paths[0] = paths[1]
	}
	return paths
}
