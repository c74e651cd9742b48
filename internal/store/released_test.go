package store

import (
	"slices"
	"testing"

	"unhang/internal/record"
)

// The first release stored these facts only as warnings.
func TestReleasedWarningsAreReadAsCauses(t *testing.T) {
	const (
		died = "the agent has died, so the record of this host's ranks ends here; the job runs on"
		full = "recording stopped and the job runs on: no space left on device; free some space or choose another directory with -o"
		loss = "the session is incomplete: the journal of rank 0 is cut short, so the last calls are missing"
	)
	for _, c := range []struct {
		warning      string
		stored, want record.RecordEnd
		losses       []string
	}{
		{warning: died, want: record.AgentLost},
		{warning: full, want: record.StorageFailed},
		{warning: loss, want: record.WithJob, losses: []string{loss}},
		{warning: died, stored: record.WithJob, want: record.WithJob},
		{warning: "any other words", stored: record.AgentLost, want: record.AgentLost},
	} {
		dir := Dir(t.TempDir())
		manifest := record.Manifest{Format: 1, Outcome: record.Finished, Warnings: []string{c.warning}, RecordEnd: c.stored}
		if err := writeChecked(dir.store(), manifestFile, manifest); err != nil {
			t.Fatal(err)
		}
		s, err := Open(string(dir))
		if err != nil {
			t.Fatal(err)
		}
		if s.RecordEnd != c.want || !slices.Equal(s.SavedLosses, c.losses) {
			t.Errorf("%+v is read as %s, with the losses %q", c, s.RecordEnd, s.SavedLosses)
		}
		s.Close()
	}
}
