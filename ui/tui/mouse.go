package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
)

func (m *model) point(mouse tea.MouseMsg) {
	const rowsPerNotch = 3
	if mouse.Action != tea.MouseActionPress || m.question != nil || m.prompt != nil {
		return
	}
	clicked := mouse.Button == tea.MouseButtonLeft && m.help == nil
	if clicked && mouse.Y == 0 {
		m.clickHeader(mouse.X)
	}
	for _, slot := range m.placed {
		switch {
		case !slot.area.Contains(mouse.X, mouse.Y):
		case mouse.Button == tea.MouseButtonWheelUp:
			m.move(slot.front, -rowsPerNotch)
		case mouse.Button == tea.MouseButtonWheelDown:
			m.move(slot.front, rowsPerNotch)
		case clicked:
			m.clickSlot(slot, mouse.X, mouse.Y)
		}
	}
}

func (m *model) clickHeader(x int) {
	x -= len(headerTitle)
	for i, screen := range m.screens {
		width := len(screenLabel(i, screen))
		if x >= 0 && x < width {
			m.show(screen.name)
		}
		x -= width
	}
}

func (m *model) clickSlot(slot placedSlot, x, y int) {
	m.said = nil
	m.focus(slot.front)
	inside := m.box().Inside(slot.area)
	if clicker, clicks := slot.front.(panes.Clicker); clicks && inside.Contains(x, y) {
		clicker.Click(&m.scene, x-inside.X, y-inside.Y)
	}
	x -= slot.area.X + tabIndent
	for _, tab := range slot.tabs {
		width := draw.Text(draw.Plain, tabLabel(slot, tab)+tabGap).Width()
		if y == slot.area.Y && x >= 0 && x < width {
			m.focus(tab)
		}
		x -= width
	}
}
