// Package session reads, writes and packs what unhang records. A session is a
// directory or one saved file, and holds one or more MPI jobs. Opening one
// runs nothing, and needs neither MPI nor the program.
package session

import (
	"unhang/internal/journal"
)

// Format is the version of the layout that this release writes.
const Format = 1

// The journal's types, as users of this package see them.
type (
	Event     = journal.Event
	Shape     = journal.Shape
	State     = journal.State
	RankState = journal.RankState
	Comm      = journal.Comm
	CommID    = journal.CommID
	SiteID    = journal.SiteID
)
