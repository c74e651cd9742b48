package tui

import (
	"bytes"
	"os"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// Bubble Tea paints on a timer that never rests: a fast one keeps an idle TUI
// busy, and a slow one keeps keys waiting. So it is left to manage the terminal
// and is shown only this placeholder, while display paints each frame at once.
const placeholder = "\ue000"

// output is the terminal as Bubble Tea gets it.
type output struct{ *os.File }

func (o output) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(placeholder)) {
		return len(data), nil
	}
	return o.File.Write(data)
}

// display is a model that paints itself.
type display struct {
	*model
	terminal *os.File
	shown    []string
}

// Update implements tea.Model.
func (d *display) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	_, command := d.model.Update(message)
	// The size also comes when gdb has given the terminal back.
	if _, resized := message.(tea.WindowSizeMsg); resized {
		d.shown = nil
	}
	if d.width > 0 {
		d.paint(strings.Split(d.model.View(), "\n"))
	}
	return d, command
}

// View implements tea.Model.
func (*display) View() string { return placeholder }

// paint sends only the lines that have changed.
func (d *display) paint(lines []string) {
	var changes strings.Builder
	for y, line := range lines {
		if y < len(d.shown) && d.shown[y] == line {
			continue
		}
		changes.WriteString(ansi.CursorPosition(1, y+1) + line)
		if ansi.StringWidth(line) < d.width {
			changes.WriteString(ansi.EraseLineRight)
		}
	}
	if d.shown = lines; changes.Len() > 0 {
		_, _ = d.terminal.WriteString(changes.String()) // a terminal that is gone sends SIGHUP
	}
}
