package session

import (
	"path/filepath"
	"slices"
	"testing"

	"unhang/internal/order"
)

// Each is the demo's hang, as a release of that format stored it: as a directory, and saved.
func TestEveryReleasedFormatOpens(t *testing.T) {
	files, _ := filepath.Glob("testdata/format*")
	if len(files) < 2*Format {
		t.Fatalf("there are only %v for %d formats", files, Format)
	}
	for _, file := range files {
		s, err := Open(file)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		if _, err := s.Input(); err != nil || len(s.Losses()) > 0 {
			t.Errorf("%s: %v %q", file, err, s.Losses())
		}
		job, _ := s.Job(0)
		h, err := job.History()
		if err != nil {
			t.Fatal(err)
		}
		stolen := h.Receive(1, 1)
		site := h.Sites[stolen.Site]
		if job.Outcome() != Hung || stolen.Source != 0 || stolen.Clock != 5 || !stolen.Wildcard || site.String() != "tag_race.c:26" ||
			h.At(stolen.Send).Posted.Call.String() != "MPI_Isend" || s.Sources()[site.File][site.Line] == "" {
			t.Errorf("%s: the job %s, and rank 1 first received %+v at %s", file, job.Outcome(), stolen, site)
		}
		if moment, err := job.Moment(); err != nil || len(moment.Samples[0]) != 4 {
			t.Errorf("%s: no stacks of four ranks (%v)", file, err)
		}
		reader, err := job.Order()
		if err != nil {
			t.Fatal(err)
		}
		matches, err := reader.All(1, 0, order.Matches)
		asPosted := order.Choice{A: order.AsPosted, B: order.AsPosted}
		if want := []order.Choice{{A: 0, B: order.AsPosted}, asPosted, {A: 3, B: order.AsPosted}, asPosted}; err != nil || !slices.Equal(matches, want) {
			t.Errorf("%s: rank 1's matches are %v (%v)", file, matches, err)
		}
	}
}

// The first release stored these facts only as warnings.
func TestReleasedWarningsAreReadAsCauses(t *testing.T) {
	const (
		died = "the agent has died, so the record of this host's ranks ends here; the job runs on"
		full = "recording stopped and the job runs on: no space left on device; free some space or choose another directory with -o"
		loss = "the session is incomplete: the journal of rank 0 is cut short, so the last calls are missing"
	)
	for _, c := range []struct {
		warning      string
		stored, want RecordEnd
		losses       []string
	}{
		{warning: died, want: AgentLost},
		{warning: full, want: StorageFailed},
		{warning: loss, want: WithJob, losses: []string{loss}},
		{warning: died, stored: WithJob, want: WithJob},
		{warning: "any other words", stored: AgentLost, want: AgentLost},
	} {
		dir := Dir(t.TempDir())
		manifest := Manifest{Format: 1, Outcome: Finished, Warnings: []string{c.warning}, RecordEnd: c.stored}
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
