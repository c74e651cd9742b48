package session

import (
	"fmt"

	"unhang/internal/journal"
)

// definitionBatch is one chunk of the file of definitions.
type definitionBatch struct {
	Sites []Site  `json:"sites,omitempty"`
	Comms []*Comm `json:"comms,omitempty"`
}

func (j *Job) readDefinitions() (Definitions, error) {
	definitions := Definitions{Sites: map[SiteID]Site{}, Comms: map[CommID]*Comm{}}
	file, err := j.chunks(definitionsFile)
	if err != nil {
		return definitions, err
	}
	left, groups := allowanceFor(j.Ranks), map[string]journal.Group{}
	// Each host has its own copy, and a program may make the same group in every step.
	shared := func(group journal.Group) journal.Group {
		runs, _ := group.MarshalBinary()
		if known, found := groups[string(runs)]; found {
			left.weight += ofRank * int64(len(group))
			return known
		}
		groups[string(runs)] = group
		return group
	}
	for _, entry := range file.Entries {
		var batch definitionBatch
		if err := readJSONChunk(file, entry, &batch, left); err != nil {
			return definitions, fmt.Errorf("the definitions of job %d: %w", j.Number, err)
		}
		for _, site := range batch.Sites {
			definitions.Sites[site.ID] = site
		}
		for _, comm := range batch.Comms {
			if err := validateComm(comm, j.Ranks); err != nil {
				return definitions, err
			}
			comm.Members, comm.Remote = shared(comm.Members), shared(comm.Remote)
			if parent := definitions.Comms[comm.Parent]; comm.Members == nil && parent != nil {
				comm.Members, comm.Remote = parent.Members, parent.Remote
			}
			if definitions.Comms[comm.ID] == nil {
				definitions.Comms[comm.ID] = comm
			}
		}
	}
	return definitions, nil
}
