package tui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestTracePaneShowsCodeBesideTheMatrix(t *testing.T) {
	d := drive(t, generatedFarm(t, 4, 30, "\x1b]0;x\a"), 140, 40)
	d.press(":pane trace\r", "repeat 30 times:", "on ranks 1-3:", "MPI_Send to 0, tag 7, 8 bytes", "(never returns)", "from ↓ to →", "█ 248 bytes", "2 ▇▇· · ·")
	d.press("\r", "█ 31 messages")
	d.press("/MPI_Barrier\r")
	if d.scene.Spot.Line != 15 {
		t.Errorf("the source pane follows line %d", d.scene.Spot.Line)
	}
	for _, ranks := range []int{2, 200} {
		d := drive(t, generatedFarm(t, ranks, 3, "\x1b]0;x\a"), 80, 24)
		d.press(":pane trace\r", "from ↓ to →")
		for width := 20; width < 220; width += 19 {
			d.resize(width, width/4)
			for line := range strings.SplitSeq(d.View(), "\n") {
				if ansi.StringWidth(line) > width || strings.Contains(line, "\a") {
					t.Fatalf("at width %d: %q", width, line)
				}
			}
		}
	}
}
