package panes

import (
	"fmt"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/words"
	"unhang/session"
	"unhang/ui/tui/draw"
)

const (
	orderHeader = 2
	sitesWidth  = 28
)

// orderColumn is one rank's receives.
type orderColumn struct {
	rank, x, width, top int
	sites               bool
	// The widths of the numbers.
	number, from, tag, clock int
}

// newOrderColumn takes the widths of tags and clocks from a window, which may be nil.
func newOrderColumn(j *Journal, w *history.Window, rank int) orderColumn {
	digits := func(n any) int { return len(fmt.Sprint(n)) }
	c := orderColumn{rank: rank, number: digits(j.receives[rank].Last), from: max(4, digits(len(j.receives))), tag: 3, clock: 5}
	if w != nil {
		if _, n := w.OwnReceives(rank); w.Ranks[rank].Has(n) {
			last := rowIn(w, rank, n, false)
			c.tag, c.clock = max(c.tag, digits(last.Tag)), max(c.clock, len(clockOf(last)))
		}
	}
	c.width = 4 + c.number + 2 + c.from + 1 + c.tag + 1 + c.clock + 1
	return c
}

func clockOf(row orderRow) string {
	if !row.hasClock {
		return "-"
	}
	return fmt.Sprint(row.Clock)
}

// draw gets a cursor without a Window while that is being read.
func (c *orderColumn) draw(s *Scene, j *Journal, cursor selection, breaks func(int, session.Receive) bool, area Area) []draw.Line {
	r := j.receives[c.rank]
	count, selected := int(r.Last-r.Skipped), c.rank == s.Rank
	if count == 0 {
		return []draw.Line{c.title(s, r.Last), draw.Text(draw.Faint, " receives nothing")}
	}
	anchor, height := c.anchor(s, j, cursor), area.Height-orderHeader
	if anchor > 0 {
		c.top = scrolled(c.top, int(anchor-r.Skipped-1), count+1, height)
	}
	visible := orderRows(s, j, c.rank, r.Skipped+uint64(c.top)+1, r.Skipped+uint64(max(0, min(count, c.top+height))), cursor.Window != nil)
	for _, row := range visible {
		c.tag = max(c.tag, len(fmt.Sprint(row.Tag)))
		c.clock = max(c.clock, len(clockOf(row)))
	}
	heading := draw.Textf(draw.Faint, "    %*s  %*s %*s %*s", c.number, "#", c.from, "from", c.tag, "tag", c.clock, "clock")
	lines := []draw.Line{c.title(s, r.Last), c.withSites(heading, draw.Faint, "received at", "sent at")}
	for _, row := range visible {
		line := c.row(s, row, row.known && breaks(c.rank, row.Receive))
		line = c.withSites(withCursor(line, false, area), draw.Site, j.Sites[row.Site].Label(), j.Sites[row.SendSite].Label())
		if selected && row.N == anchor && s.origin == nil {
			line = withCursor(line.Cut(1, c.width), true, area)
		}
		lines = append(lines, line)
	}
	lines = append(lines, draw.Text(draw.Faint, "    end of record"))
	if selected && s.origin != nil && cursor.found && cursor.receive.Send != session.None {
		lines = c.withSend(cursor, r.Skipped, lines, area)
	}
	return lines
}

// anchor returns the receive to keep in view. Without a position, that is the one next in time to the cursor,
// and 0 until the cursor's window has been read.
func (c *orderColumn) anchor(s *Scene, j *Journal, cursor selection) uint64 {
	followsCursor := (s.Cursor > 0 || !s.Replay) && s.Cursor != s.Reached(s.Rank)
	switch {
	case c.rank == s.Rank:
		return s.CursorReceive(j)
	case followsCursor && cursor.Window == nil:
		return 0
	case followsCursor && cursor.found:
		r := &cursor.Ranks[c.rank]
		return j.within(c.rank, r.ReceivesBefore(int32(placeAt(r, cursor.receive.Time+1))))
	}
	return j.within(c.rank, s.restingPlace(j, c.rank))
}

func (c *orderColumn) title(s *Scene, receives uint64) draw.Line {
	style := draw.Strong
	if c.rank == s.Rank {
		style = draw.Accent
	}
	title := draw.Textf(style, " rank %d", c.rank)
	if !s.Replay && len(s.Position) == 0 {
		return title.Add(draw.Faint, " "+words.Count(receives, "receive"))
	}
	title = title.Addf(draw.Faint, " %d/%d", s.Reached(c.rank), receives)
	if s.Replaying() && c.rank < len(s.Ranks) {
		rank := &s.Ranks[c.rank]
		if title = title.Add(phaseLooks[rank.Phase].style, " "+rank.Phase.String()); c.sites && rank.Phase != protocol.Stopped && rank.Phase.Waits() {
			title = title.Add(draw.Faint, ": "+rank.Doing)
		}
	}
	return title
}

func (c *orderColumn) row(s *Scene, receive orderRow, breaks bool) draw.Line {
	pick := func(set bool, glyph string) string {
		if set {
			return glyph
		}
		return " "
	}
	flag := draw.Text(draw.Bad, pick(breaks, "●"))
	if !breaks && s.Bookmark(c.rank, receive.N) >= 0 {
		flag = draw.Text(draw.Ranks, "◆")
	}
	state, style := " ", draw.Plain
	if reached := s.Reached(c.rank); receive.N == reached && (!s.Replay || s.StoppedAt(c.rank, reached)) {
		state, style = "▶", draw.Accent
	} else if receive.N <= reached {
		state, style = "✓", draw.Faint
	}
	line := flag.Addf(style, "%s %*d", state, c.number, receive.N)
	if !receive.known {
		return line.Add(draw.Faint, "  …")
	}
	return line.Add(draw.Warning, pick(receive.Wildcard, "*")).Add(draw.Bad, pick(receive.outOfOrder, "!")).
		Addf(style, "%*d %*d %*s", c.from, receive.Source, c.tag, receive.Tag, c.clock, clockOf(receive))
}

func (c *orderColumn) withSites(line draw.Line, style draw.Style, received, sent string) draw.Line {
	if width := (c.width-line.Width())/2 - 1; c.sites && width > 3 {
		return draw.Join(line.Add(draw.Plain, " "), tail(style, received, width).Add(draw.Plain, " "), tail(style, sent, width))
	}
	return line
}

// withSend puts the send that the cursor has jumped to between the receives that it came between.
func (c *orderColumn) withSend(cursor selection, skipped uint64, lines []draw.Line, area Area) []draw.Line {
	receive := cursor.receive
	at := orderHeader + int(cursor.ReceivesBeforeStart(receive.Send)-skipped) - c.top
	at = max(orderHeader, min(at, len(lines), area.Height-1))
	send := draw.Textf(draw.Call, "  → sends %s, tag %d ", receiveName(cursor.rank, receive.N), receive.Tag).Add(draw.Site, cursor.Sites[receive.SendSite].Label())
	return append(append(lines[:at:at], withCursor(send, true, area)), lines[at:]...)
}
