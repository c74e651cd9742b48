package session_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unhang/internal/sessiontest"
	"unhang/session"
	"unhang/stat"
)

func checkNoVariables(t *testing.T, path, reason string) {
	t.Helper()
	s, err := session.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := s.Jobs[0].Variables(); !errors.Is(err, session.ErrNoVariables) || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s: want %q from %v", path, reason, err)
	}
	if moment, err := s.Jobs[0].Moment(); err != nil || len(moment.Samples) == 0 {
		t.Errorf("%s has lost its stacks: %v", path, err)
	}
}

func TestAnOldSessionSaysThatItHasNoVariables(t *testing.T) {
	checkNoVariables(t, "testdata/format1.unhang", "earlier release")
	checkNoVariables(t, "testdata/format2.unhang", "earlier release")
}

func TestDamagedVariablesCostNothingElse(t *testing.T) {
	b := sessiontest.New(t, 2)
	b.Await(0, 1, 7, 8)
	path := b.Open(func(int) []stat.Frame { return []stat.Frame{{Function: "main"}} }).Path
	name := filepath.Join(path, "jobs/1/hosts/all/moment.json")
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	const outsideTheJob = `{"variables":{"ranks":"0-1","variables":[{"name":"x","values":[{"value":"1","ranks":"0-2000000000"}]}]},`
	if err := os.WriteFile(name, append([]byte(outsideTheJob), text[1:]...), 0o600); err != nil {
		t.Fatal(err)
	}
	checkNoVariables(t, path, "damaged")
}
