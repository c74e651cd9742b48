package tui

import (
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"unhang/internal/sessiontest"
	"unhang/session"
)

// generatedStall is a job in which rank 2 stays out of MPI for a second, while the others talk among themselves.
func generatedStall(t *testing.T) *session.Session {
	b := sessiontest.New(t, 5)
	b.File = "/src/stall" + hostile + ".c"
	for round := range 12 {
		for range 125 * (round / 11) {
			for _, rank := range []int{0, 1, 3, 4} {
				b.Send(rank, rank, 0, 9)
			}
		}
		b.Barrier(15)
	}
	return b.Open(nil)
}

func TestTheOutliersPaneShowsScoresTimesAndSource(t *testing.T) {
	d := drive(t, generatedStall(t), 140, 40)
	d.press(":pane outliers\r", "among 5 ranks", "Rank 2 stalled for 1.0 s", "██████████ stall", "peers", "max 1.0 s")
	if d.scene.Spot.Line != 15 {
		t.Errorf("the source is at %+v", d.scene.Spot)
	}
	d.clickOn("rank 3", tea.MouseButtonLeft)
	d.press("", "›rank 3")
	d.press("g")
	for _, size := range [][2]int{{1, 1}, {20, 6}, {33, 9}, {80, 24}, {250, 70}} {
		d.resize(size[0], size[1])
		for line := range strings.SplitSeq(styling.ReplaceAllString(d.View(), ""), "\n") {
			if ansi.StringWidth(line) > size[0] || strings.ContainsAny(line, "\x1b\a\r") {
				t.Fatalf("at %v there is the line %q", size, line)
			}
		}
	}
}

func TestTheOutliersPaneFollowsARunningJob(t *testing.T) {
	d, snapshot := drive(t, nil, 100, 30), generatedSnapshot(5, 1, "")
	snapshot.Session, snapshot.Job = generatedFarm(t, 2, 3, "").Path, 1
	d.see(snapshot)
	d.press(":pane outliers\r", "Too few ranks")
	later := *snapshot
	later.Session, later.Elapsed = generatedStall(t).Path, time.Minute
	d.see(&later)
	d.press("", "Rank 2 stalled")
}
