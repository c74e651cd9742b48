package store

import (
	"unhang/internal/history"
	"unhang/internal/journal"
)

// readHistory takes the number of each rank's operations, if known.
func (j *Job) readHistory(operations map[int]int64) (*history.History, error) {
	if err := j.HasJournal(); err != nil {
		return nil, err
	}
	definitions, err := j.Definitions()
	if err != nil {
		return nil, err
	}
	start, err := j.Start()
	if err != nil {
		return nil, err
	}
	return history.Read(history.Source{
		Definitions: definitions,
		Start:       start,
		Operations:  operations,
		EachBlock:   func(visit func(int, *journal.Block) bool) error { return j.eachBlock(allRanks, visit) },
		Unsettled:   j.unsettled,
	})
}

func (j *Job) unsettled(rank int) []journal.Event {
	if !j.wasCutShort() {
		return nil
	}
	moment, err := j.Moment()
	if err != nil {
		return nil // their matches stay unknown
	}
	return moment.Unsettled(rank)
}
