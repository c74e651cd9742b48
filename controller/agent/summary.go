package agent

import (
	"time"

	"unhang/internal/journal"
	"unhang/internal/trail"
)

// callSummary is what the host's ranks have done over the whole run. It outlives the journal's cap.
type callSummary struct {
	recorder  *trail.Recorder
	changed   bool
	due       time.Time // when it is to be stored again
	loopWatch loopWatch
}

// summarize takes the events of a block from index from on, which the tracker has just folded.
func (r *rank) summarize(block *journal.Block, from int) {
	summary := &r.job.summary
	summary.recorder.Follow(r.number, block, from, r.job.tracker.Tallies())
	summary.changed = true
}

// storeSummary is called each second, and with now when someone is about to read it.
func (j *job) storeSummary(now bool) {
	// Between readers it is stored only for the case that the agent is killed.
	const leastPause, oneIn = 10 * time.Second, 1000
	summary := &j.summary
	start := time.Now()
	if j.closed || j.writer == nil || !summary.changed || !now && start.Before(summary.due) {
		return
	}
	piece := map[int][]byte{j.members[0].number: summary.recorder.Encode(j.loops())}
	j.agent.store(func() error { return j.writer.ReplaceAnnex(trail.Annex, piece) })
	summary.changed = false
	summary.due = start.Add(max(oneIn*time.Since(start), leastPause))
}
