package spool

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func contents(dir string) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		files[entry.Name()] = string(text)
	}
	return files
}

func TestSpoolEndsAsDirectWritingDoes(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		local, _ := os.MkdirTemp(parent, "")
		spooled, _ := os.MkdirTemp(parent, "")
		direct, _ := os.MkdirTemp(parent, "")
		s, err := New(local, spooled)
		if err != nil {
			t.Fatal(err)
		}
		for range rapid.IntRange(1, 30).Draw(t, "changes") {
			name, data := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"), rapid.SliceOf(rapid.Byte()).Draw(t, "data")
			change := rapid.SampledFrom([]func(Store) error{
				func(s Store) error { return s.Append(name+".log", data) },
				func(s Store) error { return s.Replace(name, data) },
				func(Store) error { return s.Move() },
			}).Draw(t, "change")
			if change(s) != nil || change(Direct(direct)) != nil {
				t.Fatal("a change failed")
			}
		}
		if err := s.Sync(); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(contents(direct), contents(spooled)); diff != "" || len(contents(local)) > 0 {
			t.Fatalf("the spool left %v, and wrote:\n%s", contents(local), diff)
		}
	})
}

func TestSyncDoesNotWaitForLaterChanges(t *testing.T) {
	s, err := New(t.TempDir(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var synced atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for !synced.Load() {
			_ = s.Append("log", []byte("more"))
		}
	})
	_ = s.Replace("wanted", nil)
	err = s.Sync()
	_, missing := os.Stat(s.target.path("wanted"))
	synced.Store(true)
	if writer.Wait(); errors.Join(err, missing, s.Sync()) != nil {
		t.Error(err, missing)
	}
}

func TestAFailureIsReportedFromThenOn(t *testing.T) {
	s, err := New(t.TempDir(), filepath.Join(t.TempDir(), "gone"))
	if err != nil || s.Append("log", []byte("x")) != nil {
		t.Fatal("the spool does not take a change", err)
	}
	if s.Sync() == nil || s.Append("log", []byte("y")) == nil {
		t.Error("writing to a directory that is not there went unnoticed")
	}
}
