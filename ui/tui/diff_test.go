package tui

import (
	"os"
	"path/filepath"
	"testing"

	"unhang/internal/catalog"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

func TestDiffPaneComparesWithOtherRuns(t *testing.T) {
	run := func(senders ...int) *session.Session {
		b := sessiontest.New(t, 3)
		b.File = "/src/\x1b]0;x\aapp.c"
		b.Barrier(5)
		for _, sender := range senders {
			b.Send(sender, 2, 0, 7)
			b.Receive(2, sender, 0, 9, true)
		}
		return b.Open(nil)
	}
	d, other := drive(t, run(0, 0, 1), 100, 50), run(0, 1, 0)
	other.Started = other.Started.AddDate(0, 0, 1)
	if err := store.Dir(other.Path).WriteManifest(other.Manifest); err != nil {
		t.Fatal(err)
	}
	d.press(":pane diff\r", "no other run")
	if err := os.Symlink(other.Path, filepath.Join(catalog.Home(), "other")); err != nil {
		t.Fatal(err)
	}
	d.press("v", "○ 2026-01-03")
	d.press(" ", "■ 2026-01-03")
	d.press("\r", "Rank 2, receive 2", "Distance over logical time", "Distance between runs")
	d.press("/receive 2\r\r")
	if d.screen.name != replayScreen || d.scene.Rank != 2 || d.scene.Cursor != 2 {
		t.Errorf("enter led to receive %d:%d on the screen %s", d.scene.Rank, d.scene.Cursor, d.screen.name)
	}

	// Opened anew, it finds the other run by itself.
	d.press(":open " + run(0, 0, 1).Path + "\r")
	d.press(":pane diff\r", "run 1 of 2", "Rank 2, receive 2", "has no copy of")
}
