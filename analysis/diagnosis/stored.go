package diagnosis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"unhang/internal/memory"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

const (
	outputTail = 64 << 10
	// A history takes about a hundred bytes of memory for each.
	mostOperations = 20_000_000
)

// BufferedSends finds the sends that a finished job got past only because MPI buffered them. It reads the whole journal.
func BufferedSends(in Input, stored *session.Job) ([]Finding, error) {
	j := newJob(in)
	if !slices.ContainsFunc(j.ranks, func(r *rank) bool { return r.Messages > 0 }) {
		return nil, nil
	}
	if why := j.whyNoHistory(stored); why != "" {
		d := j.newDraft(KindUnchecked, rankset.Set{})
		d.say("Sends were not checked for relying on buffering: %s.", why)
		return []Finding{d.Finding}, nil
	}
	h, err := stored.History()
	if err != nil {
		return nil, err
	}
	j.Definitions, _ = stored.Definitions() // the history has read them
	return j.bufferedSends(h), nil
}

// InputOf reads the last moment of a stored job, and not its journal.
func InputOf(s *session.Session, job *session.Job) (in Input, err error) {
	stored, err := job.Moment()
	if err != nil {
		return in, err
	}
	moment := *stored
	moment.Outcome, in.Moment = job.Outcome(), &moment
	if in.Definitions, err = store.JobOf(job).MomentDefinitions(); err != nil {
		return in, err
	}
	in.Output, _ = s.Output(outputTail)        // it only adds evidence, so a damaged copy must not cost the diagnosis
	in.Summary, _ = store.JobOf(job).Summary() // likewise
	if moment.Outcome == session.Hung {
		in.Models, _ = store.JobOf(job).StoredModels() // likewise
	}
	return in, nil
}

// whyNoHistory is empty if the job's history can be read.
func (j *job) whyNoHistory(stored *session.Job) string {
	if err := stored.HasJournal(); err != nil {
		return err.Error()
	}
	var operations uint64
	for _, r := range j.ranks {
		operations += r.Operations
	}
	if operations > mostOperations {
		return fmt.Sprintf("the job made more than %d million MPI calls, so check a shorter run", mostOperations/1_000_000)
	}
	if err := store.JobOf(stored).CheckMemory(memory.Buffering); err != nil {
		return err.Error()
	}
	return ""
}

// OfDivergence says where a replay left its record.
func OfDivergence(in Input, divergence *session.Divergence) Finding {
	j := newJob(in)
	d := j.newDraft(KindDivergence, j.setOf(int32(divergence.Rank)))
	d.Proven = true
	d.say("%s", divergence)
	d.place(j.frameNamed(divergence.Site), d.Suspects)
	d.detail("Something that is not recorded differs between the runs, such as the program, its input or a random seed.")
	return d.Finding
}

// frameNamed finds the whole frame of a site such as "ring.c:12".
func (j *job) frameNamed(site string) stat.Frame {
	for _, known := range j.Definitions.Sites {
		if known.String() == site {
			return known.Frame
		}
	}
	file, line, _ := strings.Cut(site, ":")
	number, _ := strconv.Atoi(line)
	return stat.Frame{File: file, Line: number}
}
