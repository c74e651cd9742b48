package panes

import (
	"fmt"

	"unhang/controller/protocol"
	"unhang/ui/tui/draw"
)

// Ranks is a table of what each rank is doing.
type Ranks struct{ rows list }

// Name implements Pane.
func (*Ranks) Name() string { return "Ranks" }

// Height implements Sizer.
func (*Ranks) Height(s *Scene, _ int) int { return max(1, s.shownCount()) + 1 }

// Draw implements Pane.
func (r *Ranks) Draw(s *Scene, area Area) View {
	if len(s.Ranks) == 0 {
		return message(area, noRanks(s))
	}
	pulse := 0
	if s.Live != nil && !s.Live.Attached && area.Width >= 70 {
		pulse = min(beats, max(9, area.Width/8))
	}
	digits := max(4, len(fmt.Sprint(len(s.Ranks)-1)))
	header := draw.Textf(draw.Faint, " %*s %-9s %8s ", digits, "rank", "state", "receives")
	if pulse > 0 {
		header = header.Addf(draw.Faint, "%-*s ", pulse, "heartbeat")
	}
	area.Height--
	r.rows.cursor = s.shownIndex()
	lines := r.rows.draw(area, s.shownCount(), func(index int) draw.Line {
		number := s.shownRank(index)
		if number >= len(s.Ranks) {
			return nil
		}
		rank := &s.Ranks[number]
		line := draw.Textf(draw.Ranks, "%*d ", digits, number).Addf(phaseLooks[rank.Phase].style, "%-9s ", rank.Phase).Addf(draw.Plain, "%8d ", rank.Receives)
		if pulse > 0 {
			line = draw.Join(line, s.Heartbeat.sparkline(number, pulse)).Add(draw.Plain, " ")
		}
		call := doing(rank)
		room := area.Width - 1 - line.Width()
		site := draw.Text(draw.Site, rank.Site).Clip(room / 2)
		if rank.Library != "" {
			label := rank.Library + ", called at " + rank.Site
			site = tail(draw.Site, label, min(len(label), room/2))
		}
		return draw.Join(line, draw.Spread(call, site, min(room, max(60, call.Width()+site.Width()+2)))).Mark(s.Search)
	})
	return View{Note: filterNote(s), Lines: append([]draw.Line{header.Add(draw.Faint, "call")}, lines...)}
}

func doing(rank *protocol.Rank) draw.Line {
	if rank.Doing == "" || rank.Phase.Waits() || rank.Phase == protocol.Stopped {
		return draw.Text(draw.Plain, rank.Doing)
	}
	return draw.Text(draw.Faint, "after "+rank.Doing)
}

// Move implements Mover.
func (*Ranks) Move(s *Scene, rows int) { s.MoveRank(rows) }

// Click implements Clicker.
func (r *Ranks) Click(s *Scene, _, y int) {
	if index := r.rows.top + y - 1; y > 0 && index < s.shownCount() {
		s.Select(s.shownRank(index))
	}
}

// Find implements Searcher.
func (*Ranks) Find(s *Scene, direction int) bool {
	holds := containing(s.Search)
	index, found := search(s.shownIndex(), direction, s.shownCount(), func(index int) bool {
		rank := s.shownRank(index)
		return rank < len(s.Ranks) && (holds(s.Ranks[rank].Phase.String()) || holds(s.Ranks[rank].Doing) || holds(s.Ranks[rank].Site))
	})
	if found {
		s.Select(s.shownRank(index))
	}
	return found
}

// containing returns a test for texts that repeat, as those of many ranks do.
func containing(wanted string) func(string) bool {
	answers := map[string]bool{}
	return func(text string) bool {
		answer, known := answers[text]
		if !known {
			answer = draw.Text(draw.Plain, text).Contains(wanted)
			answers[text] = answer
		}
		return answer
	}
}
