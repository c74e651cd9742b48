package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

type listedOrder struct {
	Skipped      uint64
	Receives     []Receive
	DoubtfulFrom uint64 `json:"doubtful_from"`
}

func listOrder(t *testing.T, job *session.Job, rank int) (listed listedOrder) {
	t.Helper()
	var text bytes.Buffer
	if err := WriteOrderJSON(&text, job, rank); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text.Bytes(), &listed); err != nil {
		t.Fatal(err)
	}
	return listed
}

func TestOrderInWindowsListsTheReceivesOfTheWholeJournal(t *testing.T) {
	for seed := range uint64(10) {
		job := sessiontest.RandomJob{Seed: seed, Ranks: 3, Steps: 600, Hosts: 2, Skew: 30, JournalLimit: 6000 * int64(seed%2)}.Open(t).Jobs[0]
		store.JobOf(job).ForceLimits(history.Limits{Size: 10, Ahead: 3, Behind: 2})
		h, err := job.History()
		if err != nil {
			t.Fatal(err)
		}
		for rank, r := range h.Ranks {
			var want []Receive
			for n := r.Skipped + 1; r.Has(n); n++ {
				e := h.Receive(rank, n)
				want = append(want, Receive{n, e.Source, e.Tag, e.Bytes, e.Wildcard, e.Clock, false, h.Sites[e.Site].String(), h.Sites[e.SendSite].String(), h.Sites[e.ProbeSite].String(), "", ""})
			}
			got := listOrder(t, job, rank)
			for i := range got.Receives {
				got.Receives[i].OutOfOrder = false // it is judged within a window
			}
			if got.Skipped != r.Skipped || got.DoubtfulFrom != 0 || !slices.Equal(got.Receives, want) {
				t.Errorf("seed %d, rank %d: got %v, want %v", seed, rank, got, want)
			}
		}
	}
}

func TestOrderSaysFromWhereItHasLostTheSends(t *testing.T) {
	const messages = 200
	b := sessiontest.New(t, 2)
	for range messages {
		b.Send(1, 0, 1, 10)
	}
	for range messages {
		b.Receive(0, 1, 1, 11, false)
	}
	job := b.Open(nil).Jobs[0]
	store.JobOf(job).ForceLimits(history.Limits{Size: 10, Carry: 10})
	listed := listOrder(t, job, 0)
	firstLost := slices.IndexFunc(listed.Receives, func(r Receive) bool { return r.SendSite == "" }) + 1
	if len(listed.Receives) != messages || listed.DoubtfulFrom == 0 || listed.DoubtfulFrom > uint64(firstLost) {
		t.Errorf("of %d receives, number %d is the first without a send, and %d the first in doubt", len(listed.Receives), firstLost, listed.DoubtfulFrom)
	}
	var text strings.Builder
	if err := WriteOrder(&text, job, 0); err != nil || !strings.Contains(text.String(), "may be wrong or missing") {
		t.Errorf("error %v, after\n%s", err, &text)
	}
}
