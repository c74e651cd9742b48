package panes

import (
	"strings"
	"weak"

	"unhang/internal/history"
	"unhang/internal/wording"
	"unhang/session"
	"unhang/ui/payload"
	"unhang/ui/tui/draw"
)

// Message tells all about the receive under the cursor.
type Message struct{ Page }

// alternativesOf does not keep its window in memory.
type alternativesOf struct {
	window weak.Pointer[history.Window]
	rank   int
	n      uint64
}

// Name implements Pane.
func (*Message) Name() string { return "Receive" }

// Height implements Sizer. It has a row to spare, so that the screen holds still from step to step.
func (m *Message) Height(s *Scene, width int) int {
	return max(5, len(m.whole(s, Area{Width: width}).Lines))
}

// Draw implements Pane.
func (m *Message) Draw(s *Scene, area Area) View {
	whole := m.whole(s, area)
	view := m.Show(area, whole.Lines)
	view.Note = joinNotes(whole.Note, view.Note)
	return view
}

func (*Message) whole(s *Scene, area Area) View {
	cursor, whyNot := s.selection()
	if cursor.Window == nil {
		return message(area, whyNot)
	}
	h, rank, receive := cursor.Window, cursor.rank, cursor.receive
	if !cursor.found {
		return message(area, "This rank receives nothing. Select another with ← and →.")
	}
	var lines []draw.Line
	add := func(label string, text draw.Line) {
		lines = append(lines, draw.Join(draw.Textf(draw.Faint, " %-8s", label), text).Wrap(area.Width, 9)...)
	}
	site := func(id session.SiteID) draw.Line { return draw.Text(draw.Site, " "+h.Sites[id].Label()) }
	posted := draw.Join(draw.Text(draw.Plain, h.Describe(*h.At(receive.Operation).Posted)), site(receive.Site))
	if receive.ProbeSite != 0 {
		posted = draw.Join(posted.Add(draw.Faint, ", probed at"), site(receive.ProbeSite))
	}
	add("call", posted)
	sent := draw.Text(draw.Ranks, wording.Peer(receive.Source))
	if receive.Send != session.None {
		sent = draw.Join(sent.Add(draw.Plain, ", "+h.At(receive.Send).Posted.Name().String()), site(receive.SendSite))
	}
	add("sent by", sent.Addf(draw.Plain, ", tag %d, %s", receive.Tag, wording.Size(receive.Bytes)))
	add("race", alternatives(s, h, rank, receive))
	add("payload", payloadOf(s, rank, receive))
	if at := s.Bookmark(rank, receive.N); at >= 0 && s.Bookmarks[at].Note != "" {
		add("note", draw.Text(draw.Strong, s.Bookmarks[at].Note))
	}
	return View{Note: receiveName(rank, receive.N), Lines: lines}
}

func alternatives(s *Scene, h *history.Window, rank int, receive session.Receive) draw.Line {
	const mostShown = 8
	if !receive.Wildcard {
		return draw.Text(draw.Faint, "none: it names its sender")
	}
	sends, ready := Ask(s, alternativesOf{weak.Make(h), rank, receive.N}, func() []session.Ref { return h.Alternatives(rank, receive.N) })
	if !ready {
		return draw.Text(draw.Faint, "…")
	}
	if len(sends) == 0 && !h.IsWhole() {
		return draw.Text(draw.Faint, "none in this stretch of the journal; `unhang races` searches all of it")
	}
	if len(sends) == 0 {
		return draw.Text(draw.Faint, "none: no other message could have matched")
	}
	line := draw.Text(draw.Warning, "could also have matched")
	for i, send := range sends[:min(len(sends), mostShown)] {
		if i > 0 {
			line = line.Add(draw.Plain, ",")
		}
		line = line.Addf(draw.Ranks, " rank %d ", send.Rank).Add(draw.Site, h.Sites[h.At(send).Posted.Site].Label())
	}
	if more := len(sends) - mostShown; more > 0 {
		line = line.Addf(draw.Plain, " and %d more", more)
	}
	return line.Add(draw.Faint, "; F flips")
}

func payloadOf(s *Scene, rank int, receive session.Receive) draw.Line {
	if !s.StoppedAt(rank, receive.N) {
		return draw.Text(draw.Faint, "shown when a replay stops here; enter runs to here")
	}
	preview := s.Ranks[rank].Payload
	if preview == nil {
		return draw.Text(draw.Faint, "could not be read")
	}
	kind, values := payload.Describe(preview.Element, preview.ElementSize, preview.Data)
	line := draw.Text(draw.Literal, values)
	if int64(len(preview.Data)) < receive.Bytes && !strings.HasSuffix(values, "…") {
		line = line.Add(draw.Faint, " …")
	}
	return draw.Join(draw.Text(draw.Faint, kind+" "), line)
}
