package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/internal/variables"
)

func reopened(t *testing.T, path string) *store.Session {
	t.Helper()
	s, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func answerAbout(rank int) record.Answer {
	ranks := rankset.Of(rank)
	return record.Answer{
		Job: 1, Cause: record.ByBranch, Site: "app.c:3", Sides: []record.Side{{Ranks: ranks}},
		Variables: []variables.Variable{{Name: "secret", Values: []variables.Value{{Text: "42", Ranks: ranks}}}},
	}
}

func TestAnAnswerIsKeptWhereverItsSessionLies(t *testing.T) {
	store.SetAnswersHome(t.TempDir())
	defer store.SetAnswersHome("")
	for _, c := range []struct {
		name    string
		mode    os.FileMode // of a saved file; 0 for the directory
		isAside bool
	}{{"directory", 0, false}, {"file", 0o644, false}, {"read-only file", 0o444, true}} {
		t.Run(c.name, func(t *testing.T) {
			path := sessiontest.New(t, 2).Open(nil).Path
			if c.mode != 0 {
				file := filepath.Join(t.TempDir(), "saved")
				if err := reopened(t, path).Save(file, store.SaveOptions{}); err != nil || os.Chmod(file, c.mode) != nil {
					t.Fatal(err)
				}
				path = file
			}
			if isAside, err := reopened(t, path).KeepAnswer(answerAbout(1), record.Sources{"app.c": {3: "if (x)"}}); err != nil || isAside != c.isAside {
				t.Fatalf("it is aside: %t (%v)", isAside, err)
			}
			if info, err := os.Stat(path); c.mode != 0 && (err != nil || info.Mode() != c.mode) {
				t.Errorf("the file has become %v (%v)", info, err)
			}
			for _, noValues := range []bool{false, true} {
				copied := filepath.Join(t.TempDir(), "copy")
				if err := reopened(t, path).Save(copied, store.SaveOptions{NoValues: noValues}); err != nil {
					t.Fatal(err)
				}
				s := reopened(t, copied)
				if a := s.Answer(1); a == nil || a.Site != "app.c:3" || noValues != (len(a.Variables) == 0) || s.Sources()["app.c"][3] != "if (x)" {
					t.Errorf("without values: %t, the answer is %+v", noValues, a)
				}
			}
		})
	}
}

func TestAnAnswerAboutARankOutsideTheJobIsNotShown(t *testing.T) {
	path := sessiontest.New(t, 2).Open(nil).Path
	if _, err := reopened(t, path).KeepAnswer(answerAbout(1<<20), nil); err != nil {
		t.Fatal(err)
	}
	if a := reopened(t, path).Answer(1); a != nil {
		t.Errorf("the answer is %+v", a)
	}
}
