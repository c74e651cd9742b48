package agent

// storeCheckpointIfDue adds the state to the journal now and then, so that a reader can begin there.
func (j *job) storeCheckpointIfDue() {
	a := j.agent
	if j.closed || j.writer == nil || a.storageFailed || !j.writer.CheckpointIsDue(len(j.ranks), j.info.Ranks) {
		return
	}
	for _, r := range j.living() {
		r.finishBlock()
	}
	a.store(func() error { return j.writer.AppendCheckpoint(j.tracker.State()) })
}
