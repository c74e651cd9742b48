package agent

import (
	"fmt"
	"os"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/smm"
)

// rankModel is a rank's semi-Markov model, which outlives the journal's cap.
type rankModel struct {
	learner  *smm.Learner
	due      time.Time // when it is to be stored again
	storedAt time.Time
	learned  bool // since then
}

const oldestModel = 10 * time.Second

// isOutdated lets the model of a rank that stands still grow old: only the length of its last state changes.
func (m *rankModel) isOutdated() bool {
	return m.learner != nil && (m.learned || time.Since(m.storedAt) > oldestModel)
}

// learn takes the events of a block from index from on.
func (r *rank) learn(block *journal.Block, from int) {
	if r.model.learner == nil {
		r.model.learner = smm.NewLearner(r.number)
	}
	r.model.learner.Learn(block, from)
	r.model.learned = true
}

// polled says that a thread's polls have failed since the last look.
func (m *rankModel) polled(thread uint32, now time.Duration) {
	if m.learner != nil {
		m.learner.Polled(thread, now.Microseconds())
	}
}

// noteSchedule tells the model whether the rank has a core to itself, and whether it stands still inside MPI.
func (r *rank) noteSchedule() {
	if r.model.learner == nil {
		return
	}
	var ran, queued time.Duration
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", r.process.PID)) // not every kernel has it
	if _, err := fmt.Sscan(string(text), &ran, &queued); err == nil && ran > 0 {
		r.model.learner.Scheduled(r.agent.clock.now().Microseconds(), ran.Microseconds(), queued.Microseconds())
	}
}

// storeModels is called each second, and with now when someone is about to read them.
func (j *job) storeModels(now bool) {
	// Storing takes about this share of the agent's time, as long as that leaves a live reader fresh enough models.
	const oneIn = 1000
	if j.closed || j.writer == nil {
		return
	}
	for _, r := range j.living() {
		r.noteSchedule()
	}
	if !now && !slices.ContainsFunc(j.members, func(r *rank) bool { return r.model.isOutdated() }) {
		return
	}
	start, pieces := time.Now(), map[int][]byte{}
	var stored []*rank
	for number, r := range j.ranks {
		if r == nil || r.model.learner == nil {
			continue
		}
		if !now && start.Before(r.model.due) {
			return
		}
		end := j.agent.clock.now()
		if r.seen.Gone {
			end = r.seen.GoneAt
		}
		if model := r.model.learner.Model(end.Microseconds()); model != nil {
			model.SawPolls = true
			pieces[number], stored = model.Append(nil), append(stored, r)
		}
	}
	if len(pieces) == 0 {
		return
	}
	j.agent.store(func() error { return j.writer.ReplaceAnnex(smm.Annex, pieces) })
	due := start.Add(min(oneIn*time.Since(start), oldestModel))
	for _, r := range stored {
		r.model.due = due
		r.model.storedAt = start
		r.model.learned = false
	}
}
