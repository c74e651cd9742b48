package record

import "unhang/internal/variables"

// VariablesOf returns a moment's variables. If none were read, their Missing says why.
func VariablesOf(moment *Moment) variables.Table {
	table := moment.Variables
	switch {
	case !table.Ranks.Empty() || table.Missing != "":
	case moment.Outcome == Finished:
		table.Missing = "it finished, and variables are read at a hang, a crash or a stop; `unhang replay --until` stops a replay"
	case moment.Outcome == Running:
		table.Missing = "none are read while it runs on; if it is alive, u in `unhang open` reads them"
	case len(moment.Samples) == 0:
		table.Missing = "its ranks were gone before they could be sampled"
	default:
		table.Missing = "its stacks were sampled without them, by an earlier release or before MPI_Init; `unhang replay SESSION -o DIR` reads them"
	}
	return table
}

// MergeVariables joins those of several hosts.
func MergeVariables(parts []Part) variables.Table {
	tables := make([]variables.Table, len(parts))
	for i, part := range parts {
		tables[i] = part.Variables
	}
	return variables.Merge(tables...)
}
