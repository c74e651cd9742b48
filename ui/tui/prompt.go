package tui

import (
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"unhang/ui/tui/draw"
)

// prompt is a line of input, in place of the status line.
type prompt struct {
	label  string
	input  textinput.Model
	accept func(text string)
}

const commandLabel = ":"

func (m *model) openPrompt(label, text string, accept func(string)) {
	input := textinput.New()
	input.KeyMap.Paste.SetEnabled(false) // it would start a clipboard program; the terminal's own paste works
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	input.SetValue(text)
	m.prompt = &prompt{label, input, accept}
}

func (m *model) openCommandLine(text string) { m.openPrompt(commandLabel, text, m.scene.Request) }

func (m *model) openSearch() {
	m.openPrompt("/", "", func(text string) {
		m.scene.Search = text
		m.find(1)
	})
}

func (m *model) edit(key tea.KeyMsg) {
	p := m.prompt
	switch key.Type {
	case tea.KeyEnter:
		m.prompt = nil
		p.accept(p.input.Value())
	case tea.KeyEsc:
		m.prompt = nil
	case tea.KeyTab:
		if matches := p.matches(); len(matches) > 0 && !strings.Contains(p.input.Value(), " ") {
			p.input.SetValue(matches[0].name + " ")
			p.input.CursorEnd()
		}
	default:
		p.input, _ = p.input.Update(key) // its commands only blink the cursor
	}
}

// line scrolls so that the cursor is in view.
func (p *prompt) line(width int) draw.Line {
	text, at := []rune(p.input.Value()+" "), p.input.Position()
	line := draw.Text(draw.Accent, " "+p.label).Add(draw.Plain, string(text[:at])).Add(draw.Cursor, string(text[at]))
	over := max(0, line.Width()-width)
	return line.Add(draw.Plain, string(text[at+1:])).Cut(over, over+width)
}

func (p *prompt) matches() []command {
	if p.label != commandLabel {
		return nil
	}
	name, _, _ := strings.Cut(p.input.Value(), " ")
	return commandsNamed(name)
}

// suggestions explains the command that is being typed, or lists those that it may become.
func (p *prompt) suggestions() (line draw.Line) {
	matches := p.matches()
	if len(matches) == 1 {
		return draw.Text(draw.Strong, " "+matches[0].usage()).Add(draw.Faint, "  "+matches[0].help)
	}
	for _, match := range matches {
		line = line.Add(draw.Faint, " "+match.name)
	}
	return line
}
