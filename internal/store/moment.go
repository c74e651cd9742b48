package store

import (
	"cmp"
	"errors"
	"io/fs"
	"path"

	"unhang/internal/journal"
	"unhang/internal/record"
)

func (j *Job) readMoment() (*record.Moment, error) {
	stored := map[int]record.Part{}
	newest := uint64(0)
	for i, share := range j.shares {
		part, err := j.readPart(share)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		stored[i] = part
		newest = max(newest, part.Look)
	}
	if len(stored) == 0 {
		return j.momentFromJournal()
	}
	parts := make([]record.Part, len(j.shares))
	states := make([]journal.State, len(j.shares))
	for i, share := range j.shares {
		part, found := stored[i]
		outOfDate := !part.Final && part.Look < newest
		if !found || outOfDate {
			// Its agent was killed or cut off.
			part = record.Part{Outcome: record.Running, Final: true}
			state, err := j.foldJournal(share)
			if err != nil {
				return nil, err
			}
			part.State = state
		}
		parts[i] = part
		states[i] = part.State
	}
	definitions, err := j.definitionsFor(states...)
	if err != nil {
		return nil, err
	}
	return record.MergeParts(j.Ranks, parts, definitions), nil
}

func (j *Job) readPart(share share) (part record.Part, err error) {
	name := path.Join(share.dir, momentFile)
	if err := j.session.storage.readJSONOfRanks(name, &part, j.Ranks); err != nil {
		return part, err
	}
	err = cmp.Or(validateState(part.State, j.Ranks), part.Samples.Check(j.Ranks))
	if err == nil && len(part.Processes) != len(part.State.Ranks) {
		err = errors.New("it has not one process for each rank")
	}
	if err != nil {
		return part, damaged(name, err)
	}
	part.Variables = checkedVariables(part.Variables, j.Ranks)
	return part, nil
}

// momentFromJournal is for a job that is still running, or whose agents were all killed.
func (j *Job) momentFromJournal() (_ *record.Moment, err error) {
	moment := &record.Moment{Outcome: record.Running, Processes: make([]record.Process, j.Ranks)}
	states := make([]journal.State, len(j.shares))
	for i, share := range j.shares {
		if states[i], err = j.foldJournal(share); err != nil {
			return nil, err
		}
		for rank := range share.ranks.All() {
			moment.Processes[rank].Recorded = j.Recorded
		}
	}
	definitions, err := j.Definitions()
	if err != nil {
		return nil, err
	}
	moment.State = record.MergeStates(j.Ranks, states, definitions)
	return moment, nil
}

func (j *Job) foldJournal(share share) (journal.State, error) {
	definitions, err := j.Definitions()
	if err != nil {
		return journal.State{}, err
	}
	start, err := j.startOf(share)
	if err != nil {
		return journal.State{}, err
	}
	if len(start.Ranks) == 0 && share.ranks.Len() == j.Ranks {
		start.Ranks = make([]journal.RankState, j.Ranks)
	}
	tracker := journal.NewTracker(start, definitions.Comm)
	for rank := range share.ranks.All() {
		tracker.Join(rank)
	}
	_, err = j.eachBlockOf(share, allRanks, func(rank int, block *journal.Block) bool {
		tracker.Fold(rank, block, 0)
		return true
	})
	return tracker.State(), err
}

// HasMoment reports whether Moment has one stored to return. Otherwise it must read the whole journal.
func (j *Job) HasMoment() bool { return len(j.files(momentFile)) > 0 }
