package panes

import (
	"fmt"

	"unhang/controller/protocol"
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

func newOrderColumn(h *session.History, rank int) orderColumn {
	digits := func(n any) int { return len(fmt.Sprint(n)) }
	r := &h.Ranks[rank]
	c := orderColumn{rank: rank, number: digits(r.Receives()), from: max(4, digits(len(h.Ranks))), tag: 3, clock: 5}
	if r.Has(r.Receives()) {
		last := h.Receive(rank, r.Receives())
		c.tag, c.clock = max(c.tag, digits(last.Tag)), max(c.clock, digits(last.Clock))
	}
	c.width = 4 + c.number + 2 + c.from + 1 + c.tag + 1 + c.clock + 1
	return c
}

type disorderOf struct{ rank *session.RankHistory }

func (c *orderColumn) draw(s *Scene, h *session.History, breaks func(int, session.Receive) bool, area Area) []draw.Line {
	r := &h.Ranks[c.rank]
	count, selected := int(r.Receives()-r.Skipped), c.rank == s.Rank
	if count == 0 {
		return []draw.Line{c.title(s, r), draw.Text(draw.Faint, " receives nothing")}
	}
	_, sorted := Ask(s, disorderOf{r}, func() bool { return r.OutOfOrder(r.Receives()) })
	anchor, height := c.anchor(s, h), area.Height-orderHeader
	c.top = scrolled(c.top, int(anchor-r.Skipped-1), count+1, height)
	var visible []session.Receive
	for index := c.top; index < min(count, c.top+height); index++ {
		receive := h.Receive(c.rank, r.Skipped+uint64(index)+1)
		visible, c.tag = append(visible, receive), max(c.tag, len(fmt.Sprint(receive.Tag)))
	}
	heading := draw.Textf(draw.Faint, "    %*s  %*s %*s %*s", c.number, "#", c.from, "from", c.tag, "tag", c.clock, "clock")
	lines := []draw.Line{c.title(s, r), c.withSites(heading, draw.Faint, "received at", "sent at")}
	for _, receive := range visible {
		line := c.row(s, receive, breaks(c.rank, receive), sorted && r.OutOfOrder(receive.N))
		line = c.withSites(withCursor(line, false, area), draw.Site, h.Sites[receive.Site].String(), h.Sites[receive.SendSite].String())
		if selected && receive.N == anchor && s.origin == nil {
			line = withCursor(line.Cut(1, c.width), true, area)
		}
		lines = append(lines, line)
	}
	lines = append(lines, draw.Text(draw.Faint, "    end of record"))
	if selected && s.origin != nil {
		lines = c.withSend(s, h, lines, area)
	}
	return lines
}

// anchor returns the receive to keep in view. Without a position, that is the one next in time to the cursor.
func (c *orderColumn) anchor(s *Scene, h *session.History) uint64 {
	r := &h.Ranks[c.rank]
	if c.rank == s.Rank {
		return s.CursorReceive(h)
	}
	if _, receive, found := s.message(h); found && (s.Cursor > 0 || !s.Replay) && s.Cursor != s.Reached(s.Rank) {
		return within(r, r.ReceivesBefore(int32(placeAt(r, receive.Time+1))))
	}
	return within(r, s.restingPlace(h, c.rank))
}

func (c *orderColumn) title(s *Scene, r *session.RankHistory) draw.Line {
	style := draw.Strong
	if c.rank == s.Rank {
		style = draw.Accent
	}
	title := draw.Textf(style, " rank %d", c.rank)
	if !s.Replay && len(s.Position) == 0 {
		return title.Add(draw.Faint, " "+words.Count(r.Receives(), "receive"))
	}
	title = title.Addf(draw.Faint, " %d/%d", s.Reached(c.rank), r.Receives())
	if s.Replaying() && c.rank < len(s.Ranks) {
		rank := &s.Ranks[c.rank]
		if title = title.Add(phaseLooks[rank.Phase].style, " "+rank.Phase.String()); c.sites && rank.Phase != protocol.Stopped && rank.Phase.Waits() {
			title = title.Add(draw.Faint, ": "+rank.Doing)
		}
	}
	return title
}

func (c *orderColumn) row(s *Scene, receive session.Receive, breaks, outOfOrder bool) draw.Line {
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
	return flag.Addf(style, "%s %*d", state, c.number, receive.N).
		Add(draw.Warning, pick(receive.Wildcard, "*")).Add(draw.Bad, pick(outOfOrder, "~")).
		Addf(style, "%*d %*d %*d", c.from, receive.Source, c.tag, receive.Tag, c.clock, receive.Clock)
}

func (c *orderColumn) withSites(line draw.Line, style draw.Style, received, sent string) draw.Line {
	if width := (c.width-line.Width())/2 - 1; c.sites && width > 3 {
		return draw.Join(line.Add(draw.Plain, " "), tail(style, received, width).Add(draw.Plain, " "), tail(style, sent, width))
	}
	return line
}

// withSend puts the send that the cursor has jumped to between the receives that it came between.
func (c *orderColumn) withSend(s *Scene, h *session.History, lines []draw.Line, area Area) []draw.Line {
	rank, receive, _ := s.message(h)
	r := &h.Ranks[c.rank]
	at := orderHeader + int(r.ReceivesBefore(h.At(receive.Send).Begin)-r.Skipped) - c.top
	at = max(orderHeader, min(at, len(lines), area.Height-1))
	send := draw.Textf(draw.Call, "  → sends %s, tag %d ", receiveName(rank, receive.N), receive.Tag).Add(draw.Site, h.Sites[receive.SendSite].String())
	return append(append(lines[:at:at], withCursor(send, true, area)), lines[at:]...)
}
