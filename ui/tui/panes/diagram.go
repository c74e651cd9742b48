package panes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unhang/internal/history"
	"unhang/internal/mpi"
	"unhang/session"
	"unhang/ui/tui/draw"
)

// Diagram is a space-time diagram around the cursor: a lane for each rank, time running down.
// A message is an arrow in the row of its receive.
type Diagram struct{ shown []happening }

// happening is a row of the diagram.
type happening struct {
	time     time.Duration
	kind     happeningKind
	from, to int
	n        uint64 // of a receive
	label    string
}

type happeningKind uint8

const (
	sent happeningKind = iota // only for the message under the cursor
	received
	neverReceived
	collective
)

const (
	diagramLabel  = 24
	narrowestLane = 4
)

// Name implements Pane.
func (*Diagram) Name() string { return "Diagram" }

// Draw implements Pane.
func (d *Diagram) Draw(s *Scene, area Area) View {
	d.shown = nil
	selected, whyNot := s.selection()
	if selected.Window == nil {
		return message(area, whyNot)
	}
	h, rank, cursor := selected.Window, selected.rank, selected.receive
	if !selected.found {
		return message(area, "This rank receives nothing.")
	}
	lanes := chooseLanes(h, rank, cursor, max(2, min(16, (area.Width-diagramLabel)/narrowestLane-1)))
	var rows []happening
	for _, lane := range lanes {
		rows = append(rows, happenings(h, lane, lane == rank, cursor.Time, area.Height)...)
	}
	if cursor.Send != session.None {
		rows = append(rows, happening{time: h.At(cursor.Send).Began, from: int(cursor.Source), label: "sends " + receiveName(rank, cursor.N)})
	}
	slices.SortStableFunc(rows, func(a, b happening) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.kind, b.kind)) })
	at := slices.IndexFunc(rows, func(row happening) bool { return row.kind == received && row.to == rank && row.n == cursor.N })
	height := max(0, area.Height-1)
	top := max(0, min(at-height/2, len(rows)-height))
	d.shown = rows[top:min(len(rows), top+height)]

	grid := laneGrid{lanes: lanes, count: len(lanes)}
	if len(lanes) < len(h.Ranks) {
		grid.count++
	}
	grid.width = max(narrowestLane, min(10, (area.Width-diagramLabel)/grid.count))
	lines := []draw.Line{grid.heading(rank)}
	for i, row := range d.shown {
		lines = append(lines, withCursor(grid.row(row, styleOf(s, row, top+i == at)), top+i == at, Area{}))
	}
	return View{Lines: lines}
}

func styleOf(s *Scene, row happening, selected bool) draw.Style {
	switch {
	case selected || row.kind == sent:
		return draw.Accent
	case row.kind == neverReceived:
		return draw.Bad
	case row.kind == collective || row.n <= s.Reached(row.to):
		return draw.Faint
	}
	return draw.Plain
}

// chooseLanes takes all ranks of a small job, and else those that the rank talks to around the cursor.
func chooseLanes(h *history.Window, rank int, cursor session.Receive, most int) (lanes []int) {
	add := func(rank int) {
		if rank >= 0 && rank < len(h.Ranks) && len(lanes) < most && !slices.Contains(lanes, rank) {
			lanes = append(lanes, rank)
		}
	}
	add(rank)
	add(int(cursor.Source))
	operations := h.Ranks[rank].Operations
	for distance := range int32(100) {
		for _, index := range []int32{cursor.Operation.Index - distance, cursor.Operation.Index + distance} {
			if index >= 0 && int(index) < len(operations) {
				add(int(operations[index].Partner.Rank))
			}
		}
	}
	for other := 0; len(h.Ranks) <= most && other < len(h.Ranks); other++ {
		add(other)
	}
	slices.Sort(lanes)
	return lanes
}

// happenings returns up to count of a rank's rows on each side of a time.
func happenings(h *history.Window, rank int, withCollectives bool, now time.Duration, count int) (rows []happening) {
	const marksPerRow = 40
	r := &h.Ranks[rank]
	start := placeAt(r, now)
	for _, walk := range []struct{ place, step int }{{start - 1, -1}, {start, 1}} {
		enough := len(rows) + count
		for range marksPerRow * count {
			if walk.place < 0 || walk.place >= len(r.Timeline) || len(rows) == enough {
				break
			}
			if row, shown := happeningAt(h, rank, r.Timeline[walk.place]); shown && (withCollectives || row.kind != collective) {
				rows = append(rows, row)
			}
			walk.place += walk.step
		}
		if walk.step < 0 {
			slices.Reverse(rows)
		}
	}
	return rows
}

func happeningAt(h *history.Window, rank int, mark session.Mark) (row happening, shown bool) {
	r := &h.Ranks[rank]
	operation := &r.Operations[mark.Index()]
	posted, now := operation.Posted, timeOfMark(r, mark)
	switch {
	case mark.Completes() && operation.Result.Receives():
		n := r.ReceiveNumber(mark.Index())
		if !r.Has(n) {
			return row, false
		}
		receive, wildcard := h.Receive(rank, n), ""
		if receive.Wildcard {
			wildcard = "*"
		}
		return happening{now, received, int(receive.Source), rank, n, fmt.Sprintf("%s%s tag %d", receiveName(rank, n), wildcard, receive.Tag)}, true
	case !mark.Completes() && operation.Sends() && isNeverReceived(h, session.Ref{Rank: int32(rank), Index: mark.Index()}):
		return happening{now, neverReceived, rank, int(posted.Peer), 0, fmt.Sprintf("tag %d, not received", posted.Tag)}, true
	case posted.Call.Kind() == mpi.Collective && mark.Completes():
		return happening{time: now, kind: collective, label: posted.Name().String()}, true
	}
	return row, false
}

// isNeverReceived is false for a send whose receive may lie beyond the window.
func isNeverReceived(w *history.Window, send session.Ref) bool {
	return w.At(send).Partner == session.None && w.Settled(send) && !w.Outside(send)
}

// laneGrid has a lane for each of some ranks, and a last one for all others.
type laneGrid struct {
	lanes        []int
	count, width int
}

func (g laneGrid) column(rank int) int {
	if lane := slices.Index(g.lanes, rank); lane >= 0 {
		return lane*g.width + 1
	}
	return (g.count-1)*g.width + 1
}

func (g laneGrid) heading(selected int) draw.Line {
	line := draw.Text(draw.Plain, "  ")
	for _, rank := range g.lanes {
		style := draw.Ranks
		if rank == selected {
			style = draw.Accent
		}
		line = draw.Join(line, tail(style, fmt.Sprint(rank), g.width-1)).Add(draw.Plain, " ")
	}
	if g.count > len(g.lanes) {
		line = line.Add(draw.Faint, "others")
	}
	return line
}

func (g laneGrid) row(row happening, style draw.Style) draw.Line {
	cells := slices.Repeat([]rune{' '}, (g.count-1)*g.width+3)
	for lane := range g.count {
		cells[lane*g.width+1] = '│'
	}
	from, to := g.column(row.from), g.column(row.to)
	switch row.kind {
	case collective:
		from, to = 0, len(cells)-1
	case sent:
		to = from
	}
	left, right := min(from, to), max(from, to)
	for x := left; x <= right; x++ {
		switch {
		case cells[x] == '│':
			cells[x] = '┼'
		case row.kind == collective:
			cells[x] = '━'
		case row.kind == neverReceived:
			cells[x] = '·'
		default:
			cells[x] = '─'
		}
	}
	if row.kind != collective {
		if cells[to] = '▶'; to < from {
			cells[to] = '◀'
		}
		if cells[from] = '●'; row.kind == sent {
			cells[from] = '○'
		}
	}
	return draw.Text(draw.Border, string(cells[:left])).Add(style, string(cells[left:right+1])).Add(draw.Border, string(cells[right+1:])).Add(style, " "+row.label)
}

// Move implements Mover. It goes from message to message, whichever rank receives them.
func (d *Diagram) Move(s *Scene, rows int) {
	cursor, _ := s.selection()
	receives := slices.DeleteFunc(slices.Clone(d.shown), func(row happening) bool { return row.kind != received })
	if !cursor.found || len(receives) == 0 {
		return
	}
	at := slices.IndexFunc(receives, func(row happening) bool { return row.to == cursor.rank && row.n == cursor.receive.N })
	next := receives[clamp(at+rows, len(receives))]
	s.Point(next.to, next.n)
}

// Click implements Clicker.
func (d *Diagram) Click(s *Scene, _, y int) {
	if y > 0 && y <= len(d.shown) && d.shown[y-1].kind == received {
		s.Point(d.shown[y-1].to, d.shown[y-1].n)
	}
}
