package tui

import (
	"slices"

	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
)

// keyGroup is the keys of one pane, or those of all.
type keyGroup struct {
	name string
	keys []panes.Key
}

func (m *model) keyGroups() []keyGroup {
	groups := []keyGroup{{"Everywhere", m.keys}}
	for _, screen := range m.screens {
		for _, pane := range screen.narrow.panes() {
			keyed, has := pane.(panes.Keyed)
			if has && !slices.ContainsFunc(groups, func(group keyGroup) bool { return group.name == pane.Name() }) {
				groups = append(groups, keyGroup{pane.Name(), keyed.Keys()})
			}
		}
	}
	return groups
}

// drawHelp starts with the focused pane's keys, and uses two columns where they fit.
func (m *model) drawHelp(area draw.Rect) []draw.Line {
	const columnWidth = 90
	box := draw.Box{Focused: true}
	inside := box.Inside(area)
	var lines []draw.Line
	add := func(label string, labelWidth int, help string) {
		row := draw.Join(draw.Text(draw.Accent, "  "+label).Fit(labelWidth), draw.Text(draw.Plain, " "+help))
		lines = append(lines, row.Wrap(min(inside.Width, columnWidth), labelWidth+1)...)
	}
	groups := m.keyGroups()
	if at := slices.IndexFunc(groups, func(group keyGroup) bool { return group.name == m.screen.focus.Name() }); at > 0 {
		groups = slices.Concat(groups[at:at+1], groups[:at], groups[at+1:])
	}
	for _, group := range groups {
		lines = append(lines, draw.Text(draw.Strong, " "+group.name))
		for _, key := range group.keys {
			add(key.Label, 14, key.Help)
		}
		lines = append(lines, nil)
	}
	lines = append(lines, draw.Text(draw.Strong, " Commands"))
	for _, command := range commands() {
		add(":"+command.usage(), 26, command.help)
	}
	if half := (len(lines) + 1) / 2; inside.Width >= 2*columnWidth {
		for i, right := range lines[half:] {
			lines[i] = draw.Join(lines[i].Fit(columnWidth), right)
		}
		lines = lines[:half]
	}
	view := m.help.Show(panes.Area{Width: inside.Width, Height: inside.Height}, lines)
	if box.Title = draw.Text(draw.Accent, "Help"); view.Note != "" {
		box.Title = box.Title.Add(draw.Faint, " · "+view.Note)
	}
	return box.Draw(view.Lines, area)
}
