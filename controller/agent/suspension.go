package agent

import (
	"time"

	"unhang/internal/process"
	"unhang/internal/rankset"
)

// suspension is the ranks that someone else keeps from running.
type suspension struct {
	ranks     rankset.Set
	checkedAt time.Time
}

func (j *job) suspendedRanks(s *suspension) rankset.Set {
	if time.Since(s.checkedAt) < process.SuspensionCheck {
		return s.ranks
	}
	var suspended []int
	for _, r := range j.living() {
		moved := r.tail != r.tailAtCheck
		r.tailAtCheck = r.tail
		isOurDoing := r.suspended || r.lines.traced || r.lines.debugged
		if !moved && !isOurDoing && r.process.Suspended() {
			suspended = append(suspended, r.number)
		}
	}
	*s = suspension{rankset.Of(suspended...), time.Now()}
	return s.ranks
}
