package panes

import (
	"time"

	"unhang/controller/protocol"
	"unhang/session"
	"unhang/ui/tui/draw"
)

// Status is the ranks and the output at one time. Making one takes a pass over all ranks.
type Status struct {
	Ranks       []protocol.Rank
	Output      []session.Line
	OutputLines uint64 // Output is the last of so many

	elapsed  time.Duration
	phases   []protocol.Phase
	progress []uint64
	counts   [len(phaseLooks)]int
}

// StatusOf summarises a snapshot.
func StatusOf(snapshot *protocol.Snapshot) Status {
	status := Status{
		Ranks: snapshot.Ranks, Output: snapshot.Output, OutputLines: max(snapshot.OutputLines, uint64(len(snapshot.Output))),
		elapsed: snapshot.Elapsed, phases: make([]protocol.Phase, len(snapshot.Ranks)), progress: make([]uint64, len(snapshot.Ranks)),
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
	ranks := make([]protocol.Rank, len(moment.Processes))
	for i := range ranks {
		ranks[i] = protocol.RankOf(&moment.State.Ranks[i], moment.Processes[i], definitions, moment.Time)
	}
	return StatusOf(&protocol.Snapshot{Ranks: ranks, Output: output})
}

// phaseLooks gives each phase a letter as well as a colour.
var phaseLooks = [...]struct {
	glyph string
	style draw.Style
}{
	protocol.Unknown:   {"?", draw.Faint},
	protocol.Computing: {"c", draw.Good},
	protocol.InMPI:     {"M", draw.Warning},
	protocol.Polling:   {"p", draw.Call},
	protocol.Stopped:   {"S", draw.Accent},
	protocol.Finalized: {"f", draw.Faint},
	protocol.Exited:    {"e", draw.Faint},
	protocol.Crashed:   {"X", draw.Bad},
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
