// Package history holds a job's journal in memory, whole or a window at a time. It ties each receive to its send,
// says what happened before what, and finds the messages that a wildcard could have matched instead.
package history

import (
	"unhang/internal/journal"
	"unhang/internal/record"
)

// The types that a History is made of.
type (
	Event       = journal.Event
	Shape       = journal.Shape
	State       = journal.State
	RankState   = journal.RankState
	CommID      = journal.CommID
	SiteID      = journal.SiteID
	Definitions = record.Definitions
)

// Message describes a send.
func (h *History) Message(send Ref) record.Message {
	posted := h.At(send).Posted
	return record.Message{Sender: send.Rank, Tag: posted.Tag, Bytes: posted.Bytes, Call: posted.Name().String(), Site: h.Sites[posted.Site]}
}
