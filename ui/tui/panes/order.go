package panes

import (
	"errors"
	"fmt"

	"unhang/controller/stepping"
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Order shows the matching order of several ranks side by side.
type Order struct {
	first   int // among the shown ranks, that of the leftmost column
	columns []orderColumn
	tops    map[int]int // each rank's first visible row
}

// Name implements Pane.
func (*Order) Name() string { return "Order" }

// Draw implements Pane.
func (o *Order) Draw(s *Scene, area Area) View {
	o.columns = nil
	j, whyNot := s.Journal()
	if j == nil {
		return message(area, whyNot)
	}
	cursor, err := s.selectionIn(j)
	if err != nil && !errors.Is(err, errReading) {
		return message(area, noOrder(err))
	}
	o.arrange(s, j, area.Width)
	breaks := stepping.Matcher(j.Sites, s.Breakpoints)
	lines, tops := make([]draw.Line, area.Height), map[int]int{}
	for i := range o.columns {
		column := &o.columns[i]
		column.top = o.tops[column.rank]
		rows := column.draw(s, j, cursor, breaks, Area{column.width, area.Height, area.Focused})
		tops[column.rank] = column.top
		for y := range lines {
			if i > 0 {
				lines[y] = append(lines[y], draw.Text(draw.Border, "│")...)
			}
			var row draw.Line
			if y < len(rows) {
				row = rows[y]
			}
			lines[y] = append(lines[y], row.Fit(column.width)...)
		}
	}
	o.tops = tops
	note := "* wildcard  ! out of logical order"
	if len(o.columns) < s.shownCount() {
		note = joinNotes(note, "← → more ranks")
	}
	return View{Note: joinNotes(note, filterNote(s)), Lines: lines}
}

// arrange gives the selected rank room for its call sites, and the others too if all then fit.
func (o *Order) arrange(s *Scene, j *Journal, width int) {
	count, selected := min(s.shownCount(), len(j.receives)), s.shownIndex()
	columnAt := func(index int) orderColumn {
		column := newOrderColumn(j, s.latestWindow(j), min(s.shownRank(index), len(j.receives)-1))
		if index == selected || count*(column.width+sitesWidth+1) <= width {
			column.width, column.sites = min(width, column.width+sitesWidth), true
		}
		return column
	}
	fit := func(first int) (columns []orderColumn, spare int) {
		for spare = width + 1; first+len(columns) < count; {
			column := columnAt(first + len(columns))
			if column.width+1 > spare {
				break
			}
			column.x = width + 1 - spare
			columns, spare = append(columns, column), spare-column.width-1
		}
		return columns, spare
	}
	var spare int
	for o.first = max(min(o.first, selected), selected-width/10); ; o.first++ {
		if o.columns, spare = fit(o.first); o.first+len(o.columns) > selected || o.first >= selected {
			break
		}
	}
	for o.first > 0 && o.first+len(o.columns) == count && columnAt(o.first-1).width < spare {
		o.first--
		o.columns, spare = fit(o.first)
	}
	for i := range o.columns {
		if extra := min(spare, sitesWidth); o.first+i == selected {
			o.columns[i].width += extra
		} else if o.first+i > selected {
			o.columns[i].x += extra
		}
	}
}

// Move implements Mover.
func (*Order) Move(s *Scene, rows int) {
	if j, _ := s.Journal(); j != nil {
		s.Point(s.Rank, j.within(s.Rank, uint64(max(1, int(s.CursorReceive(j))+rows))))
	}
}

// Click implements Clicker.
func (o *Order) Click(s *Scene, x, y int) {
	j, _ := s.Journal()
	for _, column := range o.columns {
		if j == nil || x < column.x || x >= column.x+column.width {
			continue
		}
		s.Select(column.rank)
		if y >= orderHeader {
			s.Point(column.rank, j.within(column.rank, j.receives[column.rank].Skipped+uint64(column.top+y-orderHeader)+1))
		}
	}
}

// Spot implements Pointer.
func (*Order) Spot(s *Scene) stat.Frame {
	cursor, _ := s.selection()
	switch {
	case cursor.Window == nil:
		return stat.Frame{}
	case s.origin != nil:
		return cursor.Sites[cursor.receive.SendSite].Frame
	}
	return cursor.Sites[cursor.receive.Site].Frame
}

// Keys implements Keyed.
func (*Order) Keys() []Key {
	return []Key{
		{Keys: []string{"left", "h"}, Label: "← h", Help: "Previous rank", Do: func(s *Scene) { s.MoveRank(-1) }},
		{Keys: []string{"right", "l"}, Label: "→ l", Help: "Next rank", Do: func(s *Scene) { s.MoveRank(1) }},
		{Keys: []string{"enter"}, Label: "enter", Hint: "run here", Help: "Run the replay to the receive under the cursor, forward or back", Do: Runs("until")},
	}
}

func receiveName(rank int, n uint64) string { return fmt.Sprintf("%d:%d", rank, n) }
