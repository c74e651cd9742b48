package panes

import (
	"fmt"
	"math"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/internal/mpi"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Calls shows the MPI calls of several ranks side by side, each around its place in the replay.
type Calls struct {
	first   int // among the shown ranks, that of the leftmost column
	width   int // of a column
	columns []callColumn
}

// callColumn is one rank's calls, as they were last drawn.
type callColumn struct {
	rank    int
	visible []session.Event
}

// Name implements Pane.
func (*Calls) Name() string { return "Calls" }

// Draw implements Pane.
func (c *Calls) Draw(s *Scene, area Area) View {
	const leastWidth, mostWidth = 38, 90
	c.columns = nil
	j, whyNot := s.Journal()
	if j == nil {
		return message(area, whyNot)
	}
	shown := min(s.shownCount(), len(j.receives))
	count := max(1, min(shown, (area.Width+1)/leastWidth))
	c.width = min(mostWidth, (area.Width+1)/count-1)
	c.first = max(0, min(max(c.first, s.shownIndex()-count+1), s.shownIndex(), shown-count))
	lines := make([]draw.Line, area.Height)
	for i := range count {
		column := callColumn{rank: min(s.shownRank(c.first+i), len(j.receives)-1)}
		rows := column.draw(s, j, Area{c.width, area.Height, area.Focused})
		c.columns = append(c.columns, column)
		for y := range lines {
			if i > 0 {
				lines[y] = append(lines[y], draw.Text(draw.Border, "│")...)
			}
			var row draw.Line
			if y < len(rows) {
				row = rows[y]
			}
			lines[y] = append(lines[y], row.Fit(c.width)...)
		}
	}
	note := ""
	if count < shown {
		note = "← → more ranks"
	}
	return View{Note: joinNotes(note, filterNote(s)), Lines: lines}
}

// draw keeps the rank's place in the middle, so that those of all columns are side by side.
func (c *callColumn) draw(s *Scene, j *Journal, area Area) []draw.Line {
	lines := []draw.Line{c.title(s)}
	anchor := s.callAnchor(c.rank)
	page := s.callsAround(j, c.rank, anchor)
	switch {
	case page == nil:
		return append(lines, draw.Text(draw.Faint, " …"))
	case page.err != nil:
		return append(lines, message(area, noOrder(page.err)).Lines...)
	}
	height, middle := area.Height-1, page.find(anchor)
	top := max(0, min(middle-height/2, len(page.calls)+1-height))
	c.visible = page.calls[min(top, len(page.calls)):min(len(page.calls), top+max(0, height))]
	breaks := stepping.CallMatcher(j.Sites, s.Breakpoints)
	for i, call := range c.visible {
		row := c.row(s, j, call, breaks(c.rank, call), area.Width-1)
		lines = append(lines, withCursor(row, c.rank == s.Rank && top+i == middle, area))
	}
	switch {
	case page.unreturned != 0:
		return append(lines, draw.Text(draw.Faint, "    it never returned"))
	case page.isLast:
		return append(lines, draw.Text(draw.Faint, "    end of record"))
	}
	return lines
}

func (c *callColumn) title(s *Scene) draw.Line {
	style := draw.Strong
	if c.rank == s.Rank {
		style = draw.Accent
	}
	title := draw.Textf(style, " rank %d", c.rank)
	if !s.Replaying() || c.rank >= len(s.Ranks) {
		return title
	}
	rank := &s.Ranks[c.rank]
	title = title.Add(phaseLooks[rank.Phase].style, " "+rank.Phase.String())
	if rank.Phase == protocol.Stopped {
		title = title.Add(draw.Faint, " "+rank.At.Phrase())
	}
	if rank.Threaded {
		title = title.Add(draw.Warning, "; threads: numbers vary")
	}
	return title
}

func (c *callColumn) row(s *Scene, j *Journal, call session.Event, breaks bool, width int) draw.Line {
	line := draw.Text(draw.Plain, " ")
	if breaks {
		line = draw.Text(draw.Bad, "●")
	}
	reached := s.ReachedCall(c.rank)
	isHeld := !s.Replay || s.Replaying() && c.rank < len(s.Ranks) && s.Ranks[c.rank].Phase == protocol.Stopped
	mark, style := " ", draw.Plain
	switch {
	case call.Operation == reached.Number && (isHeld || reached.Before):
		mark, style = "▶", draw.Accent
	case call.Operation <= reached.Number:
		mark, style = "✓", draw.Faint
	case call.Call.Kind() == mpi.Collective:
		style = draw.Call
	}
	digits := len(fmt.Sprint(c.visible[len(c.visible)-1].Operation))
	line = line.Addf(style, "%s %*d %s", mark, digits, call.Operation, j.Describe(call.Shape))
	site := j.Sites[call.Site]
	label := site.String()
	if site.Line == 0 && site.Function != "" {
		label = site.Function // its address would take all the room
	}
	return draw.Spread(line, tail(draw.Site, label, min(len(label), width*2/5)), width)
}

// Move implements Mover.
func (*Calls) Move(s *Scene, rows int) {
	j, _ := s.Journal()
	if j == nil {
		return
	}
	anchor := s.callAnchor(s.Rank)
	page := s.callsAround(j, s.Rank, anchor)
	switch {
	case rows < -callPageNumbers:
		s.CallCursor = 1
	case rows > callPageNumbers:
		s.CallCursor = math.MaxInt64
	case page != nil && len(page.calls) > 0:
		s.CallCursor = page.calls[clamp(page.find(anchor)+rows, len(page.calls))].Operation
	}
}

// Click implements Clicker.
func (c *Calls) Click(s *Scene, x, y int) {
	if x < 0 || x/(c.width+1) >= len(c.columns) {
		return
	}
	column := c.columns[x/(c.width+1)]
	s.Select(column.rank)
	if y > 0 && y <= len(column.visible) {
		s.CallCursor = column.visible[y-1].Operation
	}
}

// Spot implements Pointer.
func (*Calls) Spot(s *Scene) stat.Frame {
	j, call, _ := s.cursorCall()
	if j == nil {
		return stat.Frame{}
	}
	return j.Sites[call.Site].Frame
}

// Keys implements Keyed.
func (*Calls) Keys() []Key {
	onCall := func(command string) func(*Scene) {
		return func(s *Scene) {
			if j, call, _ := s.cursorCall(); j != nil {
				s.Request(command + " " + protocol.CallStop{Number: call.Operation}.Name(s.Rank))
			}
		}
	}
	return []Key{
		{Keys: []string{"left", "h"}, Label: "← h", Help: "Previous rank", Do: func(s *Scene) { s.MoveRank(-1) }},
		{Keys: []string{"right", "l"}, Label: "→ l", Help: "Next rank", Do: func(s *Scene) { s.MoveRank(1) }},
		{Keys: []string{"enter"}, Label: "enter", Hint: "run here", Help: "Run the replay to the call under the cursor, forward or back", Do: onCall("until")},
		{Keys: []string{"B"}, Label: "B", Help: "Set or remove a breakpoint on the call", Do: onCall("break")},
	}
}
