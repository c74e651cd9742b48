package agent

import "golang.org/x/sys/unix"

// crowding finds out whether a job's ranks on this host must share processors.
type crowding struct {
	ranks      int
	processors unix.CPUSet // on which any of them may run
}

func (c *crowding) add(processors unix.CPUSet) {
	c.ranks++
	for i := range processors {
		c.processors[i] |= processors[i]
	}
}

func (c *crowding) isCrowded() bool { return c.ranks > c.processors.Count() }

// noteCrowding tells the ranks of a replay whether they must yield while they wait.
func (j *job) noteCrowding(joined *rank) {
	var processors unix.CPUSet
	if unix.SchedGetaffinity(joined.process.PID, &processors) != nil {
		return
	}
	j.crowding.add(processors)
	crowded := asWord(j.crowding.isCrowded())
	for _, r := range j.living() {
		r.shared.Crowded.Store(crowded)
	}
}
