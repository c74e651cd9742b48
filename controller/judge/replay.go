package judge

import (
	"fmt"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/watchdog"
)

// stallWatch is about a replay that stands still before the end of its record.
type stallWatch struct {
	excusedAt time.Time // when standing still last had a reason
	unheld    bool
}

// watchReplay never finds a hang: what did not hang there in the record has diverged.
func (j *Judge) watchReplay(f Facts) Decision {
	t, verdict := f.Ranks, j.Verdict()
	if anyStopped(f) || f.OutputBlocked || f.AgentsAreLate() || t.Busy || !t.Absent.Empty() {
		j.stall.excusedAt = f.Now
		return Decision{}
	}
	still := min(f.Now.Sub(t.MovedAt), f.Now.Sub(j.stall.excusedAt), verdict.Silence)
	computes := t.Any(protocol.Computing)
	holdsReceives := slices.ContainsFunc(t.Ranks, func(rank protocol.Rank) bool { return rank.Held })
	switch {
	case still < j.stallPatience(t.Gap, computes):
		return Decision{}
	case computes && j.rules.Timeout == 0:
		if verdict.State != watchdog.Unusual || j.warned {
			return Decision{}
		}
		return j.warn(fmt.Sprintf("the replay has been silent for %s before the end of its record; it runs on (--timeout would end it)", seconds(still)))
	case holdsReceives && !j.stall.unheld:
		j.stall = stallWatch{excusedAt: f.Now, unheld: true}
		return Decision{Action: Unhold, Cause: "the record does not know what some wildcard receives matched, and the replay waits for them; they now run free, so it may differ"}
	}
	return Decision{Action: Stall}
}

// stallPatience follows from the gap before the next event in the record, which is negative without a journal.
func (j *Judge) stallPatience(gap time.Duration, computes bool) time.Duration {
	const least, slowdown, withoutJournal = 3 * time.Second, 10, 10 * time.Second
	patience := least + slowdown*gap
	if gap < 0 {
		patience = withoutJournal
	}
	if computes {
		return max(patience, j.rules.Timeout)
	}
	return patience
}
