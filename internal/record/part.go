package record

import (
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/variables"
	"unhang/stat"
)

// Part is what one host knows of a Moment. It is also the form in which a whole one is stored.
type Part struct {
	Time    time.Duration `json:"time"`
	Outcome Outcome       `json:"outcome"`
	// Look counts the times that all hosts were asked, and so tells a part that is out of date. A Final one never is.
	Look      uint64          `json:"look,omitempty"`
	Final     bool            `json:"final,omitempty"`
	State     journal.State   `json:"state"`
	Processes []Process       `json:"processes"` // of State.Ranks
	Samples   stat.Packed     `json:"samples,omitzero"`
	Variables variables.Table `json:"variables,omitzero"`
}

// Part returns the part that has all ranks.
func (m *Moment) Part() Part {
	return Part{Time: m.Time, Outcome: m.Outcome, Final: true, State: m.State, Processes: m.Processes, Samples: stat.Pack(m.Samples, true), Variables: m.Variables}
}

// Graver returns which of two hosts' outcomes is the job's.
func Graver(a, b Outcome) Outcome {
	ranking := []Outcome{Finished, Running, Interrupted, Crashed, Stopped, Hung}
	if slices.Index(ranking, b) > slices.Index(ranking, a) {
		return b
	}
	return a
}

// Summarize returns the outcome and time of several parts, in one that has no ranks. Its time is
// the earliest at which the hosts looked, so that no call seems to have lasted longer than it has.
func Summarize(parts []Part) Part {
	all := Part{Final: true}
	for _, part := range parts {
		all.Outcome = Graver(all.Outcome, part.Outcome)
		all.State.Forgetful = all.State.Forgetful || part.State.Forgetful
		firstLive := all.Final && !part.Final
		endedLater := all.Final && part.Time > all.Time
		lookedEarlier := !part.Final && part.Time < all.Time
		if firstLive || endedLater || lookedEarlier {
			all.Time, all.Final = part.Time, part.Final
		}
	}
	return all
}

// MergeParts makes the moment of a job with so many ranks. Those that are in no part count as not recorded.
func MergeParts(ranks int, parts []Part, definitions Definitions) *Moment {
	summary := Summarize(parts)
	moment := &Moment{Time: summary.Time, Outcome: summary.Outcome, Processes: make([]Process, ranks)}
	var states []journal.State
	var samples []stat.Packed
	for _, part := range parts {
		states = append(states, part.State)
		samples = append(samples, part.Samples)
		for i, process := range part.Processes {
			moment.Processes[part.State.Number(i)] = process
		}
	}
	moment.State = MergeStates(ranks, states, definitions)
	crashed := moment.Outcome == Crashed || slices.ContainsFunc(moment.Processes, func(p Process) bool { return p.Gone })
	moment.Guessed = rankset.Of(moment.State.InferMatches(crashed)...)
	if moment.Outcome == Finished {
		return moment
	}
	moment.Variables = MergeVariables(parts)
	moment.Samples = stat.Join(samples...).Unpack(ranks, func(rank int) string {
		if process := moment.Processes[rank]; process.Gone || process.Exited {
			return "has ended"
		}
		return "unknown: no agent has answered for it"
	})
	return moment
}

// MergeStates makes the state of a job with so many ranks from those of its hosts.
func MergeStates(ranks int, parts []journal.State, definitions Definitions) journal.State {
	if len(parts) == 1 && parts[0].Numbers == nil && len(parts[0].Ranks) == ranks {
		return parts[0]
	}
	return journal.Merge(ranks, parts, definitions.Comm)
}
