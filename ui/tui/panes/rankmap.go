package panes

import (
	"fmt"
	"slices"

	"unhang/controller/protocol"
	"unhang/internal/words"
	"unhang/ui/tui/draw"
)

// RankMap shows every rank as a letter. In a large job a cell stands for several.
type RankMap struct{ label, cellWidth, columns, ranksPerCell int }

// Name implements Pane.
func (*RankMap) Name() string { return "Map" }

func (m *RankMap) arrange(ranks, width, rows int) {
	m.label, m.cellWidth = len(fmt.Sprint(ranks))+2, 2
	if ranks > (width-m.label)/2*rows {
		m.cellWidth = 1
	}
	if m.columns = max(1, (width-m.label)/m.cellWidth); m.columns > 8 {
		m.columns -= m.columns % 8
	}
	m.ranksPerCell = max(1, divideUp(ranks, m.columns*max(1, rows)))
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// Height implements Sizer.
func (m *RankMap) Height(s *Scene, width int) int {
	const mostRows = 10
	m.arrange(len(s.phases), width, mostRows)
	return max(1, divideUp(len(s.phases), m.columns*m.ranksPerCell)) + 1
}

// Draw implements Pane.
func (m *RankMap) Draw(s *Scene, area Area) View {
	if len(s.phases) == 0 {
		return message(area, noRanks(s))
	}
	m.arrange(len(s.phases), area.Width, area.Height-1)
	view := View{Note: words.Count(len(s.phases), "rank")}
	if m.ranksPerCell > 1 {
		view.Note += fmt.Sprintf(", %d to a cell, which shows the rarest state", m.ranksPerCell)
	}
	for first := 0; first < len(s.phases); first += m.columns * m.ranksPerCell {
		line := draw.Textf(draw.Faint, "%*d ", m.label-1, first)
		for rank := first; rank < min(len(s.phases), first+m.columns*m.ranksPerCell); rank += m.ranksPerCell {
			line = append(line, m.cell(s, rank)...)
		}
		view.Lines = append(view.Lines, line)
	}
	var legend draw.Line
	for phase, count := range s.counts {
		if count > 0 {
			legend = legend.Add(phaseLooks[phase].style, " "+phaseLooks[phase].glyph).Addf(draw.Faint, " %s: %d ", protocol.Phase(phase), count)
		}
	}
	view.Lines = append(view.Lines, legend)
	return view
}

func (m *RankMap) cell(s *Scene, first int) draw.Line {
	phases := s.phases[first:min(len(s.phases), first+m.ranksPerCell)]
	look := phaseLooks[slices.MinFunc(phases, func(a, b protocol.Phase) int { return s.counts[a] - s.counts[b] })]
	if s.Rank >= first && s.Rank < first+len(phases) {
		look.style = draw.Cursor
	}
	return append(draw.Repeat(look.style, look.glyph, 1), draw.Repeat(draw.Plain, " ", m.cellWidth-1)...)
}

// Move implements Mover.
func (m *RankMap) Move(s *Scene, rows int) { s.MoveRank(rows * m.columns * m.ranksPerCell) }

// Click implements Clicker. It selects the rank that gives the cell its letter.
func (m *RankMap) Click(s *Scene, x, y int) {
	column := (x - m.label) / max(1, m.cellWidth)
	first := (y*m.columns + column) * m.ranksPerCell
	if x < m.label || column >= m.columns || first >= len(s.phases) {
		return
	}
	rarest := first
	for rank := first; rank < min(len(s.phases), first+m.ranksPerCell); rank++ {
		if s.counts[s.phases[rank]] < s.counts[s.phases[rarest]] {
			rarest = rank
		}
	}
	s.Select(rarest)
}

// Keys implements Keyed.
func (m *RankMap) Keys() []Key {
	return []Key{
		{Keys: []string{"left", "h"}, Label: "← h", Help: "Previous cell", Do: func(s *Scene) { s.MoveRank(-m.ranksPerCell) }},
		{Keys: []string{"right", "l"}, Label: "→ l", Help: "Next cell", Do: func(s *Scene) { s.MoveRank(m.ranksPerCell) }},
	}
}

func noRanks(s *Scene) string {
	switch stored := s.Live == nil && s.job() != nil; {
	case stored && len(s.Warnings) > 0:
		return "The ranks cannot be read from this session."
	case stored:
		return "Reading the session…"
	case s.Live != nil && !s.Running(), s.Live == nil && s.Record != nil:
		return "No process called MPI_Init."
	}
	return "Waiting for the first rank to call MPI_Init…"
}
