package store

import (
	"fmt"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/smm"
)

// StoredModels returns the semi-Markov models that the agents kept, by rank. A rank without one has nil.
func (j *Job) StoredModels() ([]*smm.Model, error) {
	models, err := j.readModels()
	if err != nil {
		return nil, err
	}
	return models, j.joinCopies(models)
}

// Models is StoredModels, and learns from the journal those that were not stored.
func (j *Job) Models() ([]*smm.Model, error) {
	models, err := j.readModels()
	if err == nil && slices.Contains(models, nil) {
		err = j.learnModels(models)
	}
	if err != nil {
		return nil, err
	}
	return models, j.joinCopies(models)
}

func (j *Job) readModels() ([]*smm.Model, error) {
	models := make([]*smm.Model, j.Ranks)
	return models, j.Annex(smm.Annex, func(rank int, piece []byte) (err error) {
		models[rank], err = smm.Decode(piece)
		return err
	})
}

func (j *Job) learnModels(models []*smm.Model) error {
	if err := j.HasJournal(); err != nil {
		return err
	}
	moment, err := j.Moment()
	if err != nil {
		return err
	}
	learners := map[int]*smm.Learner{}
	end := moment.Time.Microseconds()
	err = j.eachBlock(allRanks, func(rank int, block *journal.Block) bool {
		if models[rank] == nil && len(block.Times) > 0 {
			if learners[rank] == nil {
				learners[rank] = smm.NewLearner(rank)
			}
			learners[rank].Learn(block, 0)
			end = max(end, block.Times[len(block.Times)-1])
		}
		return true
	})
	for rank, learner := range learners {
		models[rank] = learner.Model(end)
	}
	return err
}

// joinCopies makes one site of the copies of a call. Ranks that differ in one condition may run different copies of a whole loop.
func (j *Job) joinCopies(models []*smm.Model) error {
	definitions, err := j.DefinitionsOf(nil)
	first := map[string]smm.Place{}
	renamed := map[smm.Place]smm.Place{}
	rename := func(place smm.Place) smm.Place {
		name, known := renamed[place]
		if !known {
			line := fmt.Sprint(place)
			if site, defined := definitions.Sites[place.ID]; defined {
				line = fmt.Sprint(site.Lines(), place.Call)
			}
			if _, seen := first[line]; !seen {
				first[line] = place
			}
			name = first[line]
			renamed[place] = first[line]
		}
		return name
	}
	for _, model := range models {
		if model != nil {
			model.Rename(rename)
		}
	}
	return err
}
