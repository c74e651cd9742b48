package session

import (
	"encoding/json"
	"iter"

	"unhang/internal/journal"
	"unhang/internal/order"
	"unhang/internal/record"
	"unhang/internal/smm"
	"unhang/internal/store"
)

// BytesRead says how much of the record has been read so far.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Session.BytesRead.
func (s *Session) BytesRead() int64 { return store.SessionOf(s).BytesRead() }

// View returns the user's place, as the TUI stored it, or nil.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Session.View.
func (s *Session) View() (view json.RawMessage) { return store.SessionOf(s).View() }

// HostNotes returns those of each agent.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Session.HostNotes.
func (s *Session) HostNotes() (all []HostNotes, err error) { return store.SessionOf(s).HostNotes() }

// Blocks yields a rank's journal a block at a time. Events yields the same one by one.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.Blocks.
func (j *Job) Blocks(rank int) iter.Seq2[*journal.Block, error] { return store.JobOf(j).Blocks(rank) }

// Order opens what replay needs.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.Order.
func (j *Job) Order() (*order.Reader, error) { return store.JobOf(j).Order() }

// Annex visits the pieces that one analysis has stored beside the journal.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.Annex.
func (j *Job) Annex(name string, visit func(rank int, piece []byte) error) error {
	return store.JobOf(j).Annex(name, visit)
}

// Models is StoredModels, and learns from the journal those that were not stored.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.Models.
func (j *Job) Models() ([]*smm.Model, error) { return store.JobOf(j).Models() }

// StoredModels returns the semi-Markov models that the agents kept, by rank.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.StoredModels.
func (j *Job) StoredModels() ([]*smm.Model, error) { return store.JobOf(j).StoredModels() }

// Miss is a wildcard probe that found nothing.
//
// Deprecated: It depends on how a session is stored. unhang itself uses record.Miss.
type Miss = record.Miss

// Misses returns each rank's, in order.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.Misses.
func (j *Job) Misses() ([][]Miss, error) { return store.JobOf(j).Misses() }

// Sizes returns how many bytes the job's order and journal take.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.Sizes.
func (j *Job) Sizes() (orderBytes, journalBytes int64) { return store.JobOf(j).Sizes() }

// OrderSizes are the bytes that a job's order takes with each codec.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.OrderSizes.
type OrderSizes = store.OrderSizes

// OrderSizes codes the order in each way.
//
// Deprecated: It depends on how a session is stored. unhang itself uses store.Job.OrderSizes.
func (j *Job) OrderSizes() (OrderSizes, error) { return store.JobOf(j).OrderSizes() }

// AffordableOperations is about the most for which a History fits into memory, at a hundred bytes for each.
//
// Deprecated: unhang itself reads a journal in windows, and has no such limit.
const AffordableOperations = 20_000_000
