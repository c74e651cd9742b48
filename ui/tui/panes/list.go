package panes

import (
	"fmt"

	"unhang/ui/tui/draw"
)

// list is a cursor in rows, of which it draws the visible ones.
type list struct{ cursor, top, count int }

func clamp(index, count int) int { return max(0, min(index, count-1)) }

// Move implements Mover for the panes that embed a list.
func (l *list) Move(_ *Scene, rows int) { l.cursor = clamp(l.cursor+rows, l.count) }

// Click implements Clicker likewise.
func (l *list) Click(_ *Scene, _, y int) { l.cursor = clamp(l.top+y, l.count) }

func (l *list) draw(area Area, count int, row func(index int) draw.Line) (lines []draw.Line) {
	l.count, l.cursor = count, clamp(l.cursor, count)
	l.top = scrolled(l.top, l.cursor, count, area.Height)
	for index := l.top; index < min(count, l.top+area.Height); index++ {
		lines = append(lines, withCursor(row(index), index == l.cursor, area))
	}
	return lines
}

// scrolled returns the first visible row, moved as little as keeps the cursor off the edges.
func scrolled(top, cursor, count, height int) int {
	margin := max(0, min(2, (height-1)/2))
	top = max(min(top, cursor-margin), cursor+margin-height+1)
	return max(0, min(top, count-height))
}

// withCursor adds a gutter, in which the selected row has a mark.
func withCursor(line draw.Line, selected bool, area Area) draw.Line {
	if !selected {
		return draw.Join(draw.Text(draw.Plain, " "), line)
	}
	if line = draw.Join(draw.Text(draw.Accent, "›"), line); area.Focused {
		return line.Fit(area.Width).Restyle(draw.Cursor)
	}
	return line
}

// search returns the first index after from, going round, for which holds is true.
func search(from, direction, count int, holds func(index int) bool) (index int, found bool) {
	for step := 1; step <= count; step++ {
		if index = ((from+step*direction)%count + count) % count; holds(index) {
			return index, true
		}
	}
	return from, false
}

// Page scrolls lines that have no cursor.
type Page struct{ top int }

// Move implements Mover.
func (p *Page) Move(_ *Scene, rows int) { p.top = max(0, p.top+rows) }

// Show returns the visible lines, and says so if there are more.
func (p *Page) Show(area Area, lines []draw.Line) View {
	p.top = max(0, min(p.top, len(lines)-area.Height))
	view := View{Lines: lines[p.top:min(len(lines), p.top+area.Height)]}
	if more := len(lines) - p.top - area.Height; more > 0 {
		view.Note = fmt.Sprintf("↓ %d more", more)
	}
	return view
}
