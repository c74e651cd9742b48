package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/record"
)

// definitionBatch is one chunk of the file of definitions.
type definitionBatch struct {
	record.PackedSites
	Comms []*journal.Comm `json:"comms,omitempty"`
}

func (b definitionBatch) addSitesTo(all map[journal.SiteID]record.Site, left *allowance) error {
	if err := left.spendOnFrames(b.Length()); err != nil {
		return err
	}
	sites, err := b.Unpack()
	if err != nil {
		return fmt.Errorf("%w: %w", chunk.ErrDamaged, err)
	}
	for _, site := range sites {
		all[site.ID] = reassignSite(site)
	}
	return nil
}

// MomentDefinitions has all sites, and at least the communicators that the job's Moment names.
func (j *Job) MomentDefinitions() (record.Definitions, error) { return j.momentDefinitions() }

func (j *Job) readMomentDefinitions() (record.Definitions, error) {
	moment, err := j.Moment()
	if err != nil {
		return record.Definitions{}, err
	}
	return j.definitionsFor(moment.State)
}

func (j *Job) definitionsFor(states ...journal.State) (record.Definitions, error) {
	wanted := map[journal.CommID]bool{journal.World: true}
	for i := range states {
		states[i].AddComms(wanted)
	}
	return j.DefinitionsOf(wanted)
}

// DefinitionsOf has all sites, and at least the wanted communicators. A long job may have made millions of others.
func (j *Job) DefinitionsOf(wanted map[journal.CommID]bool) (record.Definitions, error) {
	const smallShare = 256 << 10
	var size int64
	for _, name := range j.files(definitionsFile) {
		if info, err := fs.Stat(j.session.storage, name); err == nil {
			size = max(size, info.Size())
		}
	}
	if size <= smallShare {
		return j.Definitions()
	}
	file, err := j.chunks(definitionsFile)
	if err != nil {
		return record.Definitions{}, err
	}
	selection := selection{wanted: map[journal.CommID]bool{}, sites: map[journal.SiteID]record.Site{}, left: allowanceFor(j.Ranks)}
	maps.Copy(selection.wanted, wanted)
	for _, entry := range slices.Backward(file.Entries) {
		if err := selection.take(file, entry); err != nil {
			return record.Definitions{}, fmt.Errorf("the definitions of job %d: %w", j.Number, err)
		}
	}
	slices.Reverse(selection.comms)
	all := newCollector(j.Ranks, selection.left)
	all.Sites = selection.sites
	return all.Definitions, all.addComms(selection.comms)
}

// selection reads backwards, since a communicator may have the members of its parent, which comes before it.
type selection struct {
	wanted map[journal.CommID]bool
	sites  map[journal.SiteID]record.Site
	comms  []*journal.Comm
	left   *allowance
}

func (s *selection) take(file *chunk.File, entry chunk.Entry) error {
	var batch definitionBatch
	if err := readJSONChunkIf(s.mayNeed, file, entry, &batch, s.left); err != nil {
		return err
	}
	if err := batch.addSitesTo(s.sites, s.left); err != nil {
		return err
	}
	for _, comm := range slices.Backward(batch.Comms) {
		if comm == nil {
			continue
		}
		if !s.wanted[comm.ID] {
			s.left.weight += ofRank * int64(len(comm.Members)+len(comm.Remote))
			continue
		}
		s.comms = append(s.comms, comm)
		if comm.Members == nil {
			s.wanted[comm.Parent] = true
		}
	}
	return nil
}

// mayNeed looks for sites and for wanted numbers in a batch's text, which is far quicker than decoding it.
func (s *selection) mayNeed(text []byte) bool {
	if bytes.Contains(text, []byte(`"paths"`)) || bytes.Contains(text, []byte(`"sites"`)) {
		return true
	}
	for rest := range bytes.SplitSeq(text, []byte(`"id":`)) {
		number, _, _ := bytes.Cut(rest, []byte(","))
		if id, err := strconv.ParseUint(string(number), 10, 64); err == nil && s.wanted[journal.CommID(id)] {
			return true
		}
	}
	return false
}

func (j *Job) readDefinitions() (record.Definitions, error) {
	all := newCollector(j.Ranks, allowanceFor(j.Ranks))
	file, err := j.chunks(definitionsFile)
	if err != nil {
		return all.Definitions, err
	}
	for _, entry := range file.Entries {
		var batch definitionBatch
		if err := readJSONChunk(file, entry, &batch, all.left); err != nil {
			return all.Definitions, fmt.Errorf("the definitions of job %d: %w", j.Number, err)
		}
		if err := batch.addSitesTo(all.Sites, all.left); err != nil {
			return all.Definitions, fmt.Errorf("the definitions of job %d: %w", j.Number, err)
		}
		if err := all.addComms(batch.Comms); err != nil {
			return all.Definitions, err
		}
	}
	return all.Definitions, nil
}

// collector takes communicators in the order in which they were stored.
type collector struct {
	record.Definitions
	ranks  int
	groups map[string]journal.Group
	left   *allowance
}

func newCollector(ranks int, left *allowance) *collector {
	definitions := record.Definitions{Sites: map[journal.SiteID]record.Site{}, Comms: map[journal.CommID]*journal.Comm{}}
	return &collector{definitions, ranks, map[string]journal.Group{}, left}
}

func (c *collector) addComms(comms []*journal.Comm) error {
	for _, comm := range comms {
		if err := validateComm(comm, c.ranks); err != nil {
			return err
		}
		comm.Members = c.shared(comm.Members)
		comm.Remote = c.shared(comm.Remote)
		if parent := c.Comms[comm.Parent]; comm.Members == nil && parent != nil {
			comm.Members, comm.Remote = parent.Members, parent.Remote
		}
		if c.Comms[comm.ID] == nil {
			c.Comms[comm.ID] = comm
		}
	}
	return nil
}

// shared keeps each group once. Each host has its own copy, and a program may make the same group in every step.
func (c *collector) shared(group journal.Group) journal.Group {
	runs, _ := group.MarshalBinary()
	if known, found := c.groups[string(runs)]; found {
		c.left.weight += ofRank * int64(len(group))
		return known
	}
	c.groups[string(runs)] = group
	return group
}
