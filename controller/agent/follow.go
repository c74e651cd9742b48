package agent

import (
	"slices"
	"time"

	"unhang/controller/agent/pylines"
	"unhang/controller/protocol"
	"unhang/internal/branch"
	"unhang/stat/follow"
)

// follower takes the path of one rank, beside the loop.
type follower interface {
	// HasEnded is true once the path can grow no more.
	HasEnded() bool
	Finish() branch.Path
}

// BeginFollowing reports whether the rank is followed. If it is not, EndFollowing may say why.
func (t *Tree) BeginFollowing(request protocol.Following, begun *bool) error {
	*begun = slices.Contains(gather(t, "BeginFollowing", request, (*agent).beginFollowing), true)
	return nil
}

// EndFollowing returns a rank's path.
func (t *Tree) EndFollowing(request protocol.PathRequest, followed *protocol.FollowedPath) error {
	for _, answer := range gather(t, "EndFollowing", request, (*agent).endFollowing) {
		if answer.Found {
			*followed = answer
		}
	}
	return nil
}

func (a *agent) beginFollowing(request protocol.Following) bool {
	var r *rank
	a.do(func() {
		// Breakpoints are only for a replay, never for a job whose results count.
		if j := a.runningJob(); j != nil && a.replay != nil && !a.ended {
			r = j.ranks[request.Rank]
		}
	})
	if r == nil {
		return false
	}
	a.endFollowing(protocol.PathRequest{Rank: request.Rank})
	f := a.startFollower(r, request)
	a.followers.Store(request.Rank, f)
	return !f.HasEnded()
}

// startFollower runs outside the loop.
func (a *agent) startFollower(r *rank, request protocol.Following) follower {
	if pylines.Parts(request.Destinations) {
		rank, err := a.askForPythonLines(r, request.Thread)
		if err != nil {
			return pylines.Failed(err)
		}
		return pylines.Follow(rank, request.Destinations)
	}
	return follow.Start(a.sites.sampler, follow.Request{PID: r.process.PID, Thread: request.Thread, Destinations: request.Destinations, HoldAtExit: request.IsOpen})
}

func (a *agent) endFollowing(request protocol.PathRequest) protocol.FollowedPath {
	stored, found := a.followers.Load(request.Rank)
	if !found {
		return protocol.FollowedPath{}
	}
	f := stored.(follower)
	for start := time.Now(); time.Since(start) < request.Patience && !f.HasEnded(); {
		time.Sleep(shortestPause)
	}
	if _, found = a.followers.LoadAndDelete(request.Rank); !found {
		return protocol.FollowedPath{}
	}
	return protocol.FollowedPath{Found: true, Path: f.Finish()}
}

// dropFollowers lets go of the ranks that a controller has left followed. One that is held at its exit could not end otherwise.
func (a *agent) dropFollowers() {
	for rank := range a.followers.Range {
		a.endFollowing(protocol.PathRequest{Rank: rank.(int)})
	}
}
