package session_test

import (
	"path/filepath"
	"slices"
	"testing"

	"unhang/session"
)

func TestSaveKeepsWhatTheCallerChanged(t *testing.T) {
	s, _ := openDemo()
	defer s.Close()
	s.Launch = []string{"withheld"}
	s.Jobs = nil
	saved := filepath.Join(t.TempDir(), "saved")
	if err := s.Save(saved, session.SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	again, err := session.Open(saved)
	if err != nil {
		t.Fatal(err)
	}
	defer again.Close()
	if !slices.Equal(again.Launch, s.Launch) || len(again.Jobs) > 0 {
		t.Errorf("the file has the launch line %q and %d jobs", again.Launch, len(again.Jobs))
	}
}
