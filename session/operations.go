package session

// AffordableOperations is the most for which a report should read the History, which takes about a hundred bytes for each.
const AffordableOperations = 20_000_000

// Operations counts those that the journal holds, and those that its size limit dropped. It fails as HasJournal does.
func (j *Job) Operations() (kept, dropped uint64, err error) {
	if err := j.HasJournal(); err != nil {
		return 0, 0, err
	}
	start, err := j.Start()
	if err != nil {
		return 0, 0, err
	}
	moment, err := j.Moment()
	if err != nil {
		return 0, 0, err
	}
	for rank, before := range start.Ranks {
		kept += max(moment.State.Ranks[rank].Operations, before.Operations) - before.Operations
		dropped += before.Operations
	}
	return kept, dropped, nil
}
