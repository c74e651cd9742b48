package trace

import (
	"errors"
	"fmt"
	"slices"

	"unhang/internal/memory"
	"unhang/internal/store"
	"unhang/session"
)

// Of compresses a job's journal. It tells progress how many ranks are done.
func Of(job *session.Job, progress func(done int)) (*Trace, error) {
	return usualLimits.compress(job, progress)
}

func (l limits) compress(job *session.Job, progress func(done int)) (*Trace, error) {
	kept, dropped, err := job.Operations()
	switch {
	case err != nil:
		return nil, err
	case dropped > 0:
		return nil, fmt.Errorf("the journal was capped to the last %d of %d operations, and a trace needs all; `unhang replay SESSION -o DIR --journal-limit SIZE`"+
			" with a larger size, such as 100G, writes the full one", kept, kept+dropped)
	case job.Ranks < 1 || job.Ranks > MostRanks:
		return nil, fmt.Errorf("the job has %d ranks, and a trace holds from 1 to %d", job.Ranks, MostRanks)
	}
	task := memory.Trace
	task.Held = int64(l.folded + l.queued)
	if err := store.JobOf(job).CheckMemory(task); err != nil {
		return nil, err
	}
	moment, err := job.Moment()
	if err != nil {
		return nil, err
	}
	t := &Trace{Ranks: job.Ranks, Outcome: job.Outcome(), Comms: []*Family{World(job.Ranks)}}
	comms := &families{trace: t, known: map[session.CommID]int32{}, bySite: map[Signature][]int32{}}
	if comms.definitions, err = job.Definitions(); err != nil {
		return nil, err
	}
	merger, signatures, sites := NewMerger(t), &numbering[Signature]{}, map[session.SiteID]string{}
	for id, site := range comms.definitions.Sites {
		sites[id] = site.String()
	}
	var outside []int
	for rank := range job.Ranks {
		read := func(late map[uint64]*entry) (*rankJournal, error) {
			comms.freed = map[int32]bool{}
			r := &rankJournal{
				log: log{signatures: signatures, longest: l.folded}, rank: rank, comms: comms, sites: sites,
				inside: map[uint32][]*entry{}, unsettled: map[uint64]*entry{}, mostQueued: l.queued, late: late,
			}
			return r, r.read(job, moment)
		}
		r, err := read(nil)
		if err == nil && r.onlyLooks {
			r, err = read(r.late)
		}
		if err != nil {
			return nil, err
		}
		if !r.endsInMPI {
			outside = append(outside, rank)
		}
		t.Duration = max(t.Duration, r.ended-r.began)
		merger.Add(rank, r.fold())
		progress(rank + 1)
	}
	if merger.Finish(); len(t.Nodes) == 0 {
		return nil, errors.New("the journal holds no MPI call; `unhang report` may say why")
	}
	t.Ends = endsOf(outside, moment.Processes)
	return t, nil
}

func endsOf(ranks []int, processes []session.Process) (ends []End) {
	var members [][]int
	for _, rank := range ranks {
		var end End
		if process := processes[rank]; process.Signal != 0 {
			end = End{Fate: Killed, Code: int64(process.Signal)}
		} else if process.Exited {
			end = End{Fate: Exited, Code: int64(process.ExitStatus)}
		}
		at := slices.IndexFunc(ends, func(other End) bool { return other.Fate == end.Fate && other.Code == end.Code })
		if at < 0 {
			at, ends, members = len(ends), append(ends, end), append(members, nil)
		}
		members[at] = append(members[at], rank)
	}
	for i := range ends {
		ends[i].Ranks = ListOf(members[i])
	}
	return ends
}
