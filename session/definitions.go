package session

import (
	"fmt"
	"path"
	"slices"

	"unhang/internal/journal"
	"unhang/stat"
)

// Definitions give meaning to the numbers in a job's events.
type Definitions struct {
	Sites map[SiteID]Site
	Comms map[CommID]*Comm
}

// CommName names a communicator, window or file in a sentence.
func (d Definitions) CommName(id CommID) string {
	comm := d.Comms[id]
	switch {
	case id == journal.World:
		return "MPI_COMM_WORLD"
	case comm == nil:
		return "an unknown communicator"
	case comm.File != "":
		return "the file " + comm.File
	case comm.Parent == 0 && len(comm.Members) == 1 && len(comm.Remote) == 0:
		return "MPI_COMM_SELF"
	}
	noun := "communicator"
	if isWindow, _ := path.Match("MPI_Win_*", comm.MadeBy.String()); isWindow {
		noun = "window"
	}
	name := fmt.Sprintf("the %s from %s", noun, comm.MadeBy)
	if site := d.Sites[comm.Site].String(); site != "" {
		name += " at " + site
	}
	return name
}

// Site is a place in the program from which MPI is called.
type Site struct {
	ID SiteID `json:"id"`
	stat.Frame
	// Path has the frames that led there, outermost first, if call paths were recorded.
	// One line that is reached in two ways is then two sites.
	Path []stat.Frame `json:"path,omitempty"`
}

// String is "file.c:42", else "module+0x1a2b", and empty for a site that is not known.
func (s Site) String() string { return s.Site() }

// CallPath returns Path and then the site's own frame.
func (s Site) CallPath() []stat.Frame { return append(slices.Clip(s.Path), s.Frame) }

// Lines names the site by its source lines, which the compiler's copies of one call share. Without lines it has addresses.
func (s Site) Lines() string {
	line := s.File + "\x00" + s.String()
	for _, frame := range s.Path {
		line += "\x00" + frame.Site()
	}
	return line
}

func (d Definitions) comm(id CommID) *Comm { return d.Comms[id] }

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
