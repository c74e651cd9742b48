package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"unhang/internal/access"
	"unhang/internal/chunk"
	"unhang/internal/sessiontest"
	"unhang/session"
)

// generatedCheckpoint has each rank write a block after a barrier. The last one's reaches back into its neighbour's.
func generatedCheckpoint(t *testing.T, ranks int) *session.Session {
	b := sessiontest.New(t, ranks)
	b.Barrier(5)
	var annex []byte
	for rank := range ranks {
		piece := access.Piece{Definitions: access.Definitions{
			Files: []access.File{{Path: "/data/\x1b]0;x\astate", Inode: 1, Handle: 1}}, Origins: []access.Origin{{Function: "pwrite", Site: 5}},
		}}
		at := access.Point{Operations: 1, Completions: 1, Step: 1}
		piece.Records = []access.Record{{Kind: access.Write, File: 1, Origin: 1, Offset: int64(100*rank - 20*(rank/(ranks-1))), Length: 100, Begin: at, End: at}}
		annex = chunk.Append(annex, chunk.Key{Rank: uint32(rank)}, piece.Encode())
	}
	s := b.Open(nil)
	s.TraceIO = true
	if err := os.WriteFile(filepath.Join(s.Path, "jobs/1/hosts/all/annex.accesses"), annex, 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFilesPaneMapsAConflict(t *testing.T) {
	d := drive(t, generatedCheckpoint(t, 3), 72, 40)
	d.press(":pane files\r", "posix · 1 group", "rank 2 writes bytes 180-279: pwrite at app.c:5", "bytes 160-219", "Fix:")
	if d.scene.Spot.Line != 5 || strings.Contains(d.View(), "\x1b]") {
		t.Errorf("the source is at %+v, on this screen:\n%q", d.scene.Spot, d.View())
	}
	d.press("", "█XXXXXXXXXXXXXXXXXXX ", " XXXXXXXXXXXXXXXXXXX█")
	d.press("v", "bytes 0-279")
	d.press("m", "commit · ")
	d.press("j", "mmap")

	d = drive(t, generatedCheckpoint(t, 1000), 80, 24)
	d.press(":pane files\rv", "-999", "X")
	for _, size := range [][2]int{{20, 6}, {31, 9}, {200, 60}} {
		d.resize(size[0], size[1])
		for _, line := range strings.Split(d.text(), "\n") {
			if ansi.StringWidth(line) > size[0] {
				t.Errorf("at %v this line is too wide: %q", size, line)
			}
		}
	}
}

func TestFilesPaneSaysHowToTrace(t *testing.T) {
	drive(t, sessiontest.New(t, 1).Open(nil), 100, 30).press(":pane files\r", "--trace-io")
}
