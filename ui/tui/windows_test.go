package tui

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/ui/tui/panes"
)

// paneText draws a pane until it has nothing left to ask for.
func paneText(s *panes.Scene, pane panes.Pane, height int) string {
	for {
		var text strings.Builder
		for _, line := range pane.Draw(s, panes.Area{Width: 200, Height: height}).Lines {
			fmt.Fprintln(&text, line)
		}
		tasks := s.Work.EndFrame()
		if len(tasks) == 0 {
			return text.String()
		}
		for _, task := range tasks {
			s.Work.Finish(task())
		}
	}
}

func sceneOf(t *testing.T, path string, limits history.Limits) *panes.Scene {
	s := sessiontest.Open(t, path)
	store.JobOf(s.Jobs[0]).ForceLimits(limits)
	return &panes.Scene{Record: &panes.Record{Session: s, Job: s.Jobs[0]}}
}

// The clock, and the mark for logical order, are those of a window.
var clockAndOrder = regexp.MustCompile(`(\d+[* ])[! ]( +\d+ +\d+) +(\d+|-)`)

// twoScenes has a session as one window, and in tiny ones.
type twoScenes struct{ whole, windowed *panes.Scene }

func openTwice(t *testing.T, path string) twoScenes {
	return twoScenes{sceneOf(t, path, history.Limits{}), sceneOf(t, path, history.Limits{Size: 40, Ahead: 40, Behind: 30})}
}

func (s twoScenes) point(rank int, n uint64) {
	s.whole.Point(rank, n)
	s.windowed.Point(rank, n)
}

// compare returns the text of the pane in windows.
func (s twoScenes) compare(t *testing.T, whole, windowed panes.Pane, height int) string {
	t.Helper()
	got, want := paneText(s.windowed, windowed, height), paneText(s.whole, whole, height)
	if clockAndOrder.ReplaceAllString(got, "$1$2") != clockAndOrder.ReplaceAllString(want, "$1$2") {
		t.Errorf("at %d:%d, windows show\n%s\nand not\n%s", s.whole.Rank, s.whole.Cursor, got, want)
	}
	return got
}

func TestReplayScreenInWindowsShowsWhatTheWholeJournalDoes(t *testing.T) {
	s := openTwice(t, generatedFarm(t, 3, 60, "").Path)
	for _, n := range []uint64{1, 101, 17, 63, 65, 119} {
		s.point(0, n)
		if order := s.compare(t, &panes.Order{}, &panes.Order{}, 50); !strings.Contains(order, "farm.c:12") {
			t.Errorf("no send's site in\n%s", order)
		}
		s.compare(t, &panes.Diagram{}, &panes.Diagram{}, 8)
		s.compare(t, &panes.Message{}, &panes.Message{}, 8)
		if err := errors.Join(s.whole.JumpToSend(), s.windowed.JumpToSend()); err != nil {
			t.Fatal(err)
		}
		s.compare(t, &panes.Order{}, &panes.Order{}, 20)
	}
}

func TestOrderPaneFromACheckpointLacksOnlyTheClocks(t *testing.T) {
	s := openTwice(t, sessiontest.RandomJob{Seed: 1, Ranks: 3, Steps: 3000, Hosts: 2, CheckpointEvery: 60}.Write(t))
	for _, n := range []uint64{1, 100, 1 << 40} {
		hasClocks := n == 1
		s.point(1, n)
		if order := s.compare(t, &panes.Order{}, &panes.Order{}, 12); strings.Contains(order, " - ") == hasClocks {
			t.Errorf("at 1:%d, whether there are clocks should be %v:\n%s", n, hasClocks, order)
		}
	}
}

func TestDiagramDoesNotCallAMessageLostThatALaterWindowReceives(t *testing.T) {
	b := sessiontest.New(t, 2)
	b.Send(1, 0, 9, 10)
	for range 100 {
		b.Send(1, 0, 1, 11)
		b.Receive(0, 1, 1, 12, false)
	}
	b.Receive(0, 1, 9, 13, false)
	s := sceneOf(t, b.Open(nil).Path, history.Limits{Size: 20})
	s.Point(0, 1)
	if text := paneText(s, &panes.Diagram{}, 10); !strings.Contains(text, "0:1 tag 1") || strings.Contains(text, "not received") {
		t.Errorf("the diagram is\n%s", text)
	}
}
