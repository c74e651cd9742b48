package draw

// Rect is a part of the screen.
type Rect struct{ X, Y, Width, Height int }

// Contains reports whether a cell lies inside.
func (r Rect) Contains(x, y int) bool {
	return x >= r.X && x < r.X+r.Width && y >= r.Y && y < r.Y+r.Height
}

// Box is the frame around a pane.
type Box struct {
	Title   Line
	Focused bool
	// Open leaves out all but the top, for a terminal with few rows.
	Open bool
}

// Inside returns the part of an area that is left for the content.
func (b Box) Inside(area Rect) Rect {
	if b.Open {
		return Rect{area.X, area.Y + 1, max(0, area.Width-1), max(0, area.Height-1)}
	}
	return Rect{area.X + 1, area.Y + 1, max(0, area.Width-2), max(0, area.Height-2)}
}

// Draw returns exactly the area's lines, each of its width.
func (b Box) Draw(content []Line, area Rect) []Line {
	style, rule := Border, "─"
	if b.Focused {
		style, rule = Accent, "━"
	}
	inside := b.Inside(area)
	topLeft, topRight, left, right := Text(style, rule), Text(Plain, " "), Line(nil), Text(Plain, " ")
	if !b.Open {
		rule, topLeft, topRight, left, right = "─", Text(style, "╭"), Text(style, "╮"), Text(style, "│"), Text(style, "│")
	}
	top := Join(topLeft, Text(style, rule+" "), b.Title.Clip(area.Width-6), Text(Plain, " "))
	lines := []Line{Join(top, Repeat(style, rule, area.Width-top.Width()-1), topRight)}
	for row := range inside.Height {
		var line Line
		if row < len(content) {
			line = content[row]
		}
		lines = append(lines, Join(left, line.Fit(inside.Width), right))
	}
	lines = append(lines, Join(Text(style, "╰"), Repeat(style, "─", inside.Width), Text(style, "╯")))[:max(0, area.Height)]
	for row := range lines {
		lines[row] = lines[row].Fit(area.Width)
	}
	return lines
}

// Paint puts lines over a part of the screen.
func Paint(screen []Line, area Rect, lines []Line) {
	for row, line := range lines {
		if y := area.Y + row; y >= 0 && y < len(screen) {
			left, width := screen[y].Cut(0, area.X).Fit(area.X), screen[y].Width()
			screen[y] = Join(left, line, screen[y].Cut(area.X+area.Width, width))
		}
	}
}

// Bar shows a fraction between 0 and 1.
func Bar(style Style, fraction float64, width int) Line {
	full := min(width, max(0, int(fraction*float64(width)+0.5)))
	return Join(Repeat(style, "█", full), Repeat(Faint, "░", width-full))
}
