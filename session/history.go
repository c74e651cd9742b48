package session

import (
	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/record"
)

// The types of a History.
type (
	History     = history.History
	RankHistory = history.RankHistory
	Ref         = history.Ref
	Mark        = history.Mark
	Operation   = history.Operation
	Receive     = history.Receive
	Past        = history.Past
	Place       = history.Place
	Precedence  = history.Precedence
	Horizon     = history.Horizon
	Contest     = history.Contest
	Definitions = record.Definitions
	Site        = record.Site
	Provocation = record.Provocation
	Culprit     = record.Culprit
	Evidence    = record.Evidence
	Message     = record.Message
)

// The kinds of evidence.
const (
	Suspected = record.Suspected
	Recurring = record.Recurring
	Confirmed = record.Confirmed
)

// None is the Ref to no operation.
var None = history.None

// readHistory takes the number of each rank's operations, if known.
func (j *Job) readHistory(operations map[int]int64) (*History, error) {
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
		EachBlock:   func(visit func(int, *journal.Block) bool) error { return j.eachBlock(-1, visit) },
		Unsettled:   j.unsettled,
	})
}

func (j *Job) unsettled(rank int) []Event {
	if !j.wasCutShort() {
		return nil
	}
	moment, err := j.Moment()
	if err != nil {
		return nil // their matches stay unknown
	}
	return moment.Unsettled(rank)
}
