package controller

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLongLogKeepsItsStartAndItsEnd(t *testing.T) {
	t.Setenv(logVariable, "")
	session := t.TempDir()
	log := newLogFile()
	fmt.Fprintln(log, "before the session")
	log.moveTo(session)
	for range 5 * longestLog / 1000 {
		fmt.Fprintln(log, strings.Repeat("x", 999))
	}
	fmt.Fprintln(log, "the end")
	log.close()

	kept, err := os.ReadFile(filepath.Join(session, logName))
	if err != nil {
		t.Fatal(err)
	}
	text := string(kept)
	if !strings.HasPrefix(text, "before the session\n") || !strings.HasSuffix(text, "the end\n") {
		t.Error("the log has lost its start or its end")
	}
	if !strings.Contains(text, "left out") || len(text) > longestLog+longestLog/100 {
		t.Errorf("the log has %d bytes, or does not say that it was cut", len(text))
	}
}
