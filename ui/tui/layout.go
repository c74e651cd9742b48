package tui

import (
	"slices"

	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
)

// layout is a slot for panes, or a row or column of layouts.
type layout struct {
	tabs   []panes.Pane
	parts  []layout
	across bool
	weight int // its share of what the snug parts leave
	// percent, if set, makes a slot as high as its pane needs, up to this part of its column.
	percent int
}

func slot(weight int, tabs ...panes.Pane) layout { return layout{tabs: tabs, weight: weight} }

func snug(percent int, pane interface {
	panes.Pane
	panes.Sizer
},
) layout {
	return layout{tabs: []panes.Pane{pane}, percent: percent}
}

func rows(weight int, parts ...layout) layout { return layout{parts: parts, weight: weight} }

func columns(weight int, parts ...layout) layout {
	return layout{parts: parts, weight: weight, across: true}
}

func (l layout) panes() []panes.Pane {
	all := slices.Clone(l.tabs)
	for _, part := range l.parts {
		all = append(all, part.panes()...)
	}
	return all
}

// placedSlot is a slot with its part of the screen.
type placedSlot struct {
	tabs  []panes.Pane
	front panes.Pane
	area  draw.Rect
}

func (m *model) box() draw.Box {
	const leastForBorders = 28
	return draw.Box{Open: m.height < leastForBorders}
}

// arrange fills m.placed. Where there is no room for all, it is the focused pane alone.
func (m *model) arrange(area draw.Rect) {
	const leastForSeveral = 14
	m.placed = m.placed[:0]
	m.place(m.layout(), area)
	if m.zoomed || area.Height < leastForSeveral {
		m.placed = slices.DeleteFunc(m.placed, func(slot placedSlot) bool { return slot.front != m.screen.focus })
		m.placed[0].area = area
	}
}

func (m *model) place(l layout, area draw.Rect) {
	if len(l.tabs) > 0 {
		front := slices.MaxFunc(l.tabs, func(a, b panes.Pane) int { return m.precedence(a) - m.precedence(b) })
		m.placed = append(m.placed, placedSlot{l.tabs, front, area})
		return
	}
	rest, weights, sizes := area.Height, 0, make([]int, len(l.parts))
	if l.across {
		rest = area.Width
	}
	inside := m.box().Inside(area)
	for i, part := range l.parts {
		if weights += part.weight; part.percent > 0 {
			needed := part.tabs[0].(panes.Sizer).Height(&m.scene, inside.Width) + area.Height - inside.Height
			sizes[i] = min(needed, area.Height*part.percent/100)
			rest -= sizes[i]
		}
	}
	for i, part := range l.parts {
		if part.percent == 0 {
			sizes[i] = (rest*part.weight + weights - 1) / weights
			rest, weights = rest-sizes[i], weights-part.weight
		}
		share := area
		if l.across {
			share.Width, area.X = sizes[i], area.X+sizes[i]
		} else {
			share.Height, area.Y = sizes[i], area.Y+sizes[i]
		}
		m.place(part, share)
	}
}

func (v *views) precedence(pane panes.Pane) int {
	if pane == v.screen.focus {
		return len(v.screen.raised)
	}
	return slices.Index(v.screen.raised, pane)
}
