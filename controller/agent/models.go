package agent

import "unhang/internal/journal"

type rankModel struct{}

// learn takes the events of a block from index from on.
func (r *rank) learn(block *journal.Block, from int) {}

// storeModels is called each second, and with now when someone is about to read them.
func (j *job) storeModels(now bool) {}
