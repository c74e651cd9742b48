package panes

import (
	"slices"

	"unhang/ui/tui/draw"
)

// Marks lists the user's breakpoints, bookmarks and notes, in that order.
type Marks struct{ list }

// Name implements Pane.
func (*Marks) Name() string { return "Marks" }

func breakCount(s *Scene) int { return len(s.Breakpoints) + len(s.LineBreakpoints) }

func markCount(s *Scene) int { return breakCount(s) + len(s.Bookmarks) + len(s.Notes) }

// Draw implements Pane.
func (m *Marks) Draw(s *Scene, area Area) View {
	if markCount(s) == 0 {
		return message(area, "None yet. B sets a breakpoint, m a bookmark, and a adds a note. They are saved with the session.")
	}
	return View{Lines: m.draw(area, markCount(s), func(index int) draw.Line {
		if index < len(s.Breakpoints) {
			return draw.Text(draw.Bad, "● ").Add(draw.Plain, "break "+s.Breakpoints[index].String())
		}
		if index < breakCount(s) {
			return draw.Text(draw.Bad, "● ").Add(draw.Plain, "break "+s.LineBreakpoints[index-len(s.Breakpoints)].String())
		}
		if index -= breakCount(s); index < len(s.Bookmarks) {
			mark := s.Bookmarks[index]
			return draw.Text(draw.Ranks, "◆ "+receiveName(mark.Rank, mark.Receive)).Add(draw.Plain, " "+mark.Note)
		}
		return draw.Text(draw.Faint, "note ").Add(draw.Plain, s.Notes[index-len(s.Bookmarks)])
	})}
}

func (m *Marks) remove(s *Scene) {
	breakpoint := m.cursor
	line := breakpoint - len(s.Breakpoints)
	bookmark := line - len(s.LineBreakpoints)
	switch note := bookmark - len(s.Bookmarks); {
	case line < 0:
		s.Breakpoints = slices.Delete(s.Breakpoints, breakpoint, breakpoint+1)
	case bookmark < 0:
		s.LineBreakpoints = slices.Delete(s.LineBreakpoints, line, line+1)
	case note < 0:
		s.Bookmarks = slices.Delete(s.Bookmarks, bookmark, bookmark+1)
	default:
		s.Notes = slices.Delete(s.Notes, note, note+1)
	}
}

// Keys implements Keyed.
func (m *Marks) Keys() []Key {
	return []Key{
		{
			Keys: []string{"enter"}, Label: "enter", Hint: "go there", Help: "Put the cursor on the bookmark",
			When: func(s *Scene) bool { return m.cursor >= breakCount(s) && m.cursor < markCount(s)-len(s.Notes) },
			Do: func(s *Scene) {
				mark := s.Bookmarks[m.cursor-breakCount(s)]
				s.Request("goto " + receiveName(mark.Rank, mark.Receive))
			},
		},
		{
			Keys: []string{"delete", "backspace"}, Label: "del", Hint: "remove", Help: "Remove the mark",
			When: func(s *Scene) bool { return m.cursor < markCount(s) }, Do: m.remove,
		},
	}
}
