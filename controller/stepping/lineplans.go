package stepping

import (
	"errors"
	"fmt"

	"unhang/controller/protocol"
)

// StepLines moves each of some ranks by lines. It needs no journal.
func StepLines(step protocol.StepLines) Plan {
	return func(_ *Record, now Standing) (Move, error) {
		for rank := range step.Ranks.All() {
			if rank < len(now.ranks) && now.ranks[rank].Phase >= protocol.Exited {
				return Move{}, fmt.Errorf("rank %d has ended", rank)
			}
		}
		move := Move{Lines: &step, Rank: -1}
		if step.Ranks.Len() == 1 {
			move.Rank = step.Ranks.First()
		}
		return move, nil
	}
}

// OrToLine lets a plan's move end early at one of the breakpoints.
func OrToLine(plan Plan, breakpoints []protocol.LineBreakpoint) Plan {
	return func(r *Record, now Standing) (Move, error) {
		move, err := plan(r, now)
		move.Breakpoints = breakpoints
		return move, err
	}
}

// takeLines is Take for a move that is about lines.
func (q *Queue) takeLines(planned Planned, live *protocol.Snapshot) (protocol.Command, error) {
	if !Steerable(live) {
		q.plans = nil
		return nil, errors.New("lines need a replay that is stopped; r starts one")
	}
	q.Began = live.Elapsed
	switch {
	case planned.Lines != nil:
		q.ByLines = true
		return *planned.Lines, nil
	case planned.Free:
		q.ByLines = true
		return protocol.RunToLine{Breakpoints: planned.Breakpoints, Move: protocol.Continue{}}, nil
	}
	return protocol.RunToLine{Breakpoints: planned.Breakpoints, Move: q.begin(planned, live.Elapsed)}, nil
}

// NewHit returns a rank that has come to a line's breakpoint since it was last asked, the preferred one if that has.
func (q *Queue) NewHit(ranks []protocol.Rank, preferred int) (hit int, found bool) {
	before := q.arming
	for number := range ranks {
		line := ranks[number].Line
		if line == nil || line.Arming <= before {
			continue
		}
		q.arming = max(q.arming, line.Arming)
		if !found || number == preferred {
			hit, found = number, true
		}
	}
	return hit, found
}
