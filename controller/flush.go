package controller

import (
	"errors"
	"fmt"
	"net/rpc"
	"strings"
	"time"

	"unhang/controller/agent"
	"unhang/internal/rankset"
	"unhang/session"
)

// Flush brings the session on disk up to date. The error says what is missing there; the rest can still be read and saved.
func (r *Run) Flush() error {
	before := r.latest.Load()
	flushed, answered := ask(patienceWithAgents, r.network.agents.Flush, struct{}{})
	if !answered {
		return errors.New("the agent does not answer")
	}
	var problems []string
	// Once the record is closed, agents go as they please.
	if r.latest.Load().Phase < Ending {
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
func unflushedRanks(ranks []agent.Rank, answered rankset.Set) rankset.Set {
	var running []int
	for number, rank := range ranks {
		if rank.Phase < agent.Exited {
			running = append(running, number)
		}
	}
	return rankset.Of(running...).Minus(answered)
}

// flushProtocol is not that of visitors, since a job that is held ends when its first visitor leaves.
const flushProtocol = "unhang-flush"

// Flusher serves flushProtocol. Its method is for net/rpc.
type Flusher struct{ run *Run }

// Flush is Run.Flush.
func (f Flusher) Flush(struct{}, *struct{}) error { return f.run.Flush() }

// FlushLive is Run.Flush for the session of another process. One that has ended needs none.
func FlushLive(s *session.Session) error {
	const patience = 20 * time.Second // enough for the tree to drop a silent host
	connection, err := reachRun(s, flushProtocol)
	if errors.Is(err, ErrNotLive) {
		return nil
	}
	if err == nil {
		client := rpc.NewClient(connection)
		defer client.Close()
		_ = connection.SetDeadline(time.Now().Add(patience))
		err = client.Call("Flusher.Flush", struct{}{}, nil)
	}
	if _, fromRun := errors.AsType[rpc.ServerError](err); err == nil || fromRun {
		return err
	}
	return fmt.Errorf("the run on %s does not answer", s.Owner.Host)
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
