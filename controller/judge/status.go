package judge

import (
	"time"

	"unhang/controller/protocol"
	"unhang/watchdog"
)

// NextStatus says when to ask the agents again, and for what. That is after the interval, or earlier if a countdown needs it.
func (j *Judge) NextStatus(f Facts, interval time.Duration) (time.Duration, protocol.StatusRequest) {
	interval = min(interval, j.longestInterval())
	check := j.needsFiles(f, interval)
	if check {
		j.filesCheckedAt = f.Now.Add(interval)
	}
	return interval, protocol.StatusRequest{CheckFiles: check}
}

// longestInterval keeps a timeout on time: a sign of life counts from the status that tells of it.
func (j *Judge) longestInterval() time.Duration {
	const shortest, usual, shareOfLimit = 100 * time.Millisecond, 250 * time.Millisecond, 20
	v := j.Verdict()
	switch {
	case v.State != watchdog.Healthy:
		return max(shortest, overdue(v)/4)
	case j.silence.suspension.active():
		return max(usual, v.Limit/shareOfLimit)
	case v.Countdown == watchdog.Unusual:
		return max(shortest, v.Remaining)
	}
	return min(max(usual, v.Limit/shareOfLimit), max(shortest, v.Remaining))
}

// needsFiles has the job's files checked at the end of a countdown, and halfway there. With that, a job that
// keeps writing is safe whatever the file server's clock says. Past the end they are checked ever more seldom.
func (j *Judge) needsFiles(f Facts, interval time.Duration) bool {
	const beforeStall = 1500 * time.Millisecond
	v := j.Verdict()
	silence := v.Silence + interval
	unchecked := f.Now.Add(interval).Sub(j.filesCheckedAt)
	mayStall := f.Ranks.RecordLeft() && !f.Ranks.Any(protocol.Computing) && silence >= beforeStall
	switch {
	case j.silence.suspension.active(), anyStopped(f):
		return false
	case mayStall:
		return true
	case v.State != watchdog.Healthy:
		return unchecked >= min(overdue(v)/4, v.Limit/2)
	}
	return v.Remaining <= interval || min(silence, unchecked) >= v.Limit/2
}

func overdue(v watchdog.Verdict) time.Duration { return v.Silence - v.Limit }
