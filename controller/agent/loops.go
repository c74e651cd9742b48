package agent

import (
	"time"

	"unhang/controller/protocol"
	"unhang/internal/journal"
	"unhang/internal/record"
	"unhang/internal/trail"
	"unhang/rempi"
	"unhang/session"
)

// loopWatch has the host's endless loops, as of the last check.
type loopWatch struct {
	loops protocol.Loops
	due   time.Time
}

func (j *job) endlessLoops() protocol.Loops {
	const leastPause, longestPause, oneIn = time.Second, 10 * time.Second, 1000
	watch := &j.summary.loopWatch
	start := time.Now()
	if start.Before(watch.due) {
		return watch.loops
	}
	watch.loops = protocol.Loops{}
	for _, loop := range j.loops() {
		if loop.SeemsEndless() {
			own := protocol.Loops{Ranks: 1, Began: loop.Began, Lasted: loop.Latest - loop.Began, NotANumber: loop.NotANumber != nil}
			watch.loops = watch.loops.Merge(own)
		}
	}
	watch.due = start.Add(min(max(oneIn*time.Since(start), leastPause), longestPause))
	return watch.loops
}

func (j *job) loops() map[int]*trail.Loop {
	return j.summary.recorder.Loops(func(id session.SiteID) string {
		if site, resolved := j.agent.sites.find(id); resolved {
			return site.Lines()
		}
		return ""
	})
}

// takeResult hears whether a reduction has given NaN.
func (r *rank) takeResult(event *rempi.Event) {
	notANumber := journal.Flags(event.Flags)&journal.Failed != 0
	r.job.summary.recorder.SawResult(r.number, r.siteOf(event), notANumber, r.fold)
}

// takeSentNotANumber stores a call that has sent one, in a replay that watches for that.
func (r *rank) takeSentNotANumber(event *rempi.Event, at time.Duration) {
	sent := record.SentNotANumber{Rank: r.number, Number: uint64(event.Bytes), Site: r.siteOf(event), Time: at}
	r.agent.store(func() error { return r.job.writer.AppendNotANumber(sent) })
}
