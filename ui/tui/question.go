package tui

import (
	"slices"
	"strings"

	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
)

// question is a box over the panes that takes the keys until it is answered.
type question struct {
	title, text string
	choices     []choice
	dismissed   func() // may be nil
}

type choice struct {
	key, label string
	do         func()
}

func (m *model) confirm(title, text, label string, do func()) {
	m.question = &question{title: title, text: text, choices: []choice{{"y", label, do}}}
}

func (m *model) tell(title, text string) { m.question = &question{title: title, text: text} }

func (q *question) keys() (keys []panes.Key) {
	if len(q.choices) == 0 {
		return []panes.Key{{Label: "enter", Hint: "close"}}
	}
	for _, choice := range q.choices {
		keys = append(keys, panes.Key{Label: choice.key, Hint: choice.label})
	}
	return append(keys, panes.Key{Label: "n", Hint: "cancel"})
}

func (m *model) answer(key string) {
	q := m.question
	if at := slices.IndexFunc(q.choices, func(c choice) bool { return c.key == key }); at >= 0 {
		m.question = nil
		q.choices[at].do()
	} else if key == "n" || key == "esc" || len(q.choices) == 0 && (key == "enter" || key == "q") {
		if m.question = nil; q.dismissed != nil {
			q.dismissed()
		}
	}
}

func (q *question) paint(screen []draw.Line, body draw.Rect) {
	const widest = 76
	width := min(widest, body.Width)
	lines := []draw.Line{nil}
	for text := range strings.Lines(q.text) {
		lines = append(lines, draw.Text(draw.Plain, "  "+strings.TrimSuffix(text, "\n")).Wrap(width-4, 2)...)
	}
	answers := draw.Text(draw.Plain, "  ")
	for _, key := range q.keys() {
		answers = answers.Add(draw.Accent, key.Label).Add(draw.Plain, " "+key.Hint+"   ")
	}
	if room := max(2, body.Height-4); len(lines) > room {
		lines = append(lines[:room-1], draw.Text(draw.Warning, "  … and more; a larger terminal shows it"))
	}
	lines = append(lines, nil, answers)
	height := min(len(lines)+2, body.Height)
	area := draw.Rect{X: (body.Width - width) / 2, Y: body.Y + (body.Height-height)/2, Width: width, Height: height}
	draw.Paint(screen, area, draw.Box{Title: draw.Text(draw.Warning, q.title), Focused: true}.Draw(lines, area))
}
