package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"unhang/controller/network"
	"unhang/controller/protocol"
	"unhang/controller/visit"
	"unhang/internal/rankset"
	"unhang/session"
)

func flush(ctx context.Context, agents *network.Network, feed *visit.Feed) error {
	before := feed.Latest()
	flushed, answered := agents.Flush(ctx)
	if !answered {
		return errors.New("the agent does not answer")
	}
	var problems []string
	// Once the record is closed, agents go as they please.
	if feed.Latest().Stage < protocol.Ending {
		if silent := unflushedRanks(before.Ranks, flushed.Ranks[before.Job]); !silent.Empty() {
			problems = append(problems, "no agent answers for "+silent.Phrase())
		} else if flushed.Lost > 0 {
			problems = append(problems, "an agent was lost while it was writing")
		}
	}
	if flushed.Failed > 0 {
		hosts := flushed.Host
		if flushed.Failed > 1 {
			hosts += fmt.Sprintf(" and %d more", flushed.Failed-1)
		}
		problems = append(problems, fmt.Sprintf("recording has stopped on %s: %s", hosts, flushed.Problem))
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, ", and "))
}

// unflushedRanks leaves out those that have ended: a scheduler ends an agent with its ranks, whose record is stored by then.
func unflushedRanks(ranks []protocol.Rank, answered rankset.Set) rankset.Set {
	var running []int
	for number, rank := range ranks {
		if rank.Phase < protocol.Exited {
			running = append(running, number)
		}
	}
	return rankset.Of(running...).Minus(answered)
}

// WarnOfFlush adds a failed flush to the warnings of a session that was opened after it, so that a file
// which is saved from it keeps that. It returns the warning, if any.
func WarnOfFlush(s *session.Session, flushErr error) string {
	if flushErr == nil {
		return ""
	}
	warning := fmt.Sprintf("the saved record may lack the latest calls, because %v", flushErr)
	s.Warnings = append(s.Warnings, warning)
	return warning
}
