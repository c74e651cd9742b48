package protocol

import (
	"time"

	"unhang/internal/branch"
)

// Following asks for the path of a rank that is held in a call, from when it is let go.
type Following struct {
	Rank, Thread int
	Destinations branch.Destinations
	// IsOpen is true if the rank makes no further call. It is then kept from exiting.
	IsOpen bool
}

// PathRequest ends the following of a rank.
type PathRequest struct {
	Rank int
	// Patience is how long the rank is still followed, unless it exits.
	Patience time.Duration
}

// FollowedPath is the answer.
type FollowedPath struct {
	Found bool
	Path  branch.Path
}
