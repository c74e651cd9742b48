package network

import (
	"context"

	"unhang/controller/protocol"
	"unhang/internal/branch"
)

// BeginFollowing reports whether the rank is followed. If it is not, EndFollowing says why.
func (n *Network) BeginFollowing(ctx context.Context, request protocol.Following) bool {
	begun, _ := call(ctx, n, "BeginFollowing", n.tree.BeginFollowing, request)
	return begun
}

// EndFollowing returns the path that a rank has taken.
func (n *Network) EndFollowing(ctx context.Context, request protocol.PathRequest) branch.Path {
	request.Patience = min(request.Patience, Patience/2)
	followed, _ := call(ctx, n, "EndFollowing", n.tree.EndFollowing, request)
	if !followed.Found {
		return branch.Path{Reason: branch.Untraceable, Problem: "its agent did not answer"}
	}
	return followed.Path
}
