package watchdog

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAScriptNamedWhyStillRuns(t *testing.T) {
	config := Config{Actions: []string{"why"}, Search: []string{t.TempDir()}}
	if !config.AsksWhy() {
		t.Error("without a script, the action is not the built-in one")
	}
	if err := os.WriteFile(filepath.Join(config.Search[0], "why"), []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if config.AsksWhy() {
		t.Error("the built-in action hides the script")
	}
}
