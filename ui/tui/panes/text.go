package panes

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unhang/ui/tui/draw"
)

// A line of prose that spans a wide terminal is hard to read.
const widestProse = 160

const nothingRecorded = "Nothing is recorded yet."

// Duration writes a time as briefly as a person would.
func Duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// tail fits text to a width by dropping its start, since a site's line number is at its end.
func tail(style draw.Style, text string, width int) draw.Line {
	line := draw.Text(style, text)
	if over := line.Width() - width; over > 0 {
		line = draw.Join(draw.Text(draw.Faint, "…"), line.Cut(over+1, line.Width()))
	}
	return line.Fit(width)
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " · ")
}

func filterNote(s *Scene) string {
	if s.Filter.Empty() {
		return ""
	}
	return "only ranks " + s.Filter.Brief(4)
}
