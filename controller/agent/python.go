package agent

import (
	"cmp"

	"unhang/controller/agent/pylines"
	"unhang/stat"
)

// askForPythonLines runs outside the loop. Without a thread it takes the one that is held, or else the main one.
func (a *agent) askForPythonLines(r *rank, thread int) (pylines.Rank, error) {
	asked, err := pylines.Rank{Number: r.number, Process: r.process, Sampler: a.sites.sampler}, stat.ErrEnded
	a.do(func() {
		if !r.removed {
			asked.Thread = cmp.Or(thread, int(r.shared.CallStop.StoppedTid.Load()), r.process.PID)
			asked.Events, err = r.memory.FollowPython(asked.Thread)
		}
	})
	return asked, err
}
