package panes

import (
	"time"

	"unhang/controller"
	"unhang/controller/agent"
	"unhang/session"
	"unhang/ui/tui/draw"
)

// Status is the ranks and the output at one time. Making one takes a pass over all ranks.
type Status struct {
	Ranks       []agent.Rank
	Output      []session.Line
	OutputLines uint64 // Output is the last of so many

	elapsed  time.Duration
	phases   []agent.Phase
	progress []uint64
	counts   [len(phaseLooks)]int
}

// StatusOf summarises a snapshot.
func StatusOf(snapshot *controller.Snapshot) Status {
	status := Status{
		Ranks: snapshot.Ranks, Output: snapshot.Output, OutputLines: max(snapshot.OutputLines, uint64(len(snapshot.Output))),
		elapsed: snapshot.Elapsed, phases: make([]agent.Phase, len(snapshot.Ranks)), progress: make([]uint64, len(snapshot.Ranks)),
	}
	for i := range snapshot.Ranks {
		rank := &snapshot.Ranks[i]
		status.phases[i], status.progress[i] = rank.Phase, rank.Progress
		status.counts[rank.Phase]++
	}
	return status
}

// StoredStatus is the Status of a job's last moment.
func StoredStatus(moment *session.Moment, definitions session.Definitions, output []session.Line) Status {
	ranks := make([]agent.Rank, len(moment.Processes))
	for i := range ranks {
		ranks[i] = storedRank(&moment.State.Ranks[i], moment.Processes[i], definitions)
	}
	return StatusOf(&controller.Snapshot{Ranks: ranks, Output: output})
}

func storedRank(state *session.RankState, process session.Process, definitions session.Definitions) agent.Rank {
	rank := agent.Rank{Phase: agent.Computing, Receives: state.Receives}
	if len(state.Recent) > 0 {
		rank.Call = state.Recent[len(state.Recent)-1]
	}
	for _, thread := range state.Threads {
		if waits := state.Waits(thread); len(waits) > 0 && !rank.Phase.Waits() {
			if rank.Phase, rank.Call = agent.InMPI, waits[0].Event; waits[0].Polling {
				rank.Phase = agent.Polling
			}
		}
	}
	if rank.Call.Call != 0 {
		rank.Doing, rank.Site = definitions.Describe(rank.Call.Shape), definitions.Sites[rank.Call.Site].String()
	}
	switch {
	case process.Signal != 0 || process.Aborted || process.Gone && !process.Exited:
		rank.Phase = agent.Crashed
	case process.Gone:
		rank.Phase = agent.Exited
	case state.Finalized:
		rank.Phase = agent.Finalized
	case !process.Recorded:
		rank.Phase = agent.Unknown
	}
	return rank
}

// phaseLooks gives each phase a letter as well as a colour.
var phaseLooks = [...]struct {
	glyph string
	style draw.Style
}{
	agent.Unknown:   {"?", draw.Faint},
	agent.Computing: {"c", draw.Good},
	agent.InMPI:     {"M", draw.Warning},
	agent.Polling:   {"p", draw.Call},
	agent.Stopped:   {"S", draw.Accent},
	agent.Finalized: {"f", draw.Faint},
	agent.Exited:    {"e", draw.Faint},
	agent.Crashed:   {"X", draw.Bad},
}

const (
	beats    = 16
	beatTime = 500 * time.Millisecond
)

// Heartbeat keeps the ranks' recent progress.
type Heartbeat struct {
	readings [][]uint64 // oldest first
	last     time.Duration
}

// Add takes a reading, if one is due.
func (h *Heartbeat) Add(status Status) {
	if len(h.readings) > 0 && (len(h.readings[0]) != len(status.progress) || status.elapsed < h.last) {
		h.readings = nil
	}
	if len(h.readings) == 0 {
		h.readings, h.last = [][]uint64{make([]uint64, len(status.progress))}, status.elapsed
	}
	if status.elapsed-h.last >= beatTime {
		h.readings, h.last = append(h.readings[max(0, len(h.readings)-beats):], status.progress), status.elapsed
	}
}

// sparkline scales to the rank's own best beat. The lowest bar is for none at all.
func (h *Heartbeat) sparkline(rank, width int) draw.Line {
	var growth []uint64
	var most uint64
	for i := max(1, len(h.readings)-width); i < len(h.readings) && rank < len(h.readings[i]); i++ {
		growth = append(growth, h.readings[i][rank]-min(h.readings[i][rank], h.readings[i-1][rank]))
		most = max(most, growth[len(growth)-1])
	}
	bars := []string{"▂", "▃", "▄", "▅", "▆", "▇"}
	line := draw.Repeat(draw.Plain, " ", width-len(growth))
	for _, beat := range growth {
		if beat == 0 {
			line = append(line, draw.Repeat(draw.Faint, "▁", 1)...)
		} else {
			line = append(line, draw.Repeat(draw.Good, bars[beat*uint64(len(bars)-1)/most], 1)...)
		}
	}
	return line
}
