package panes

import (
	"fmt"
	"slices"

	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Queues shows what the selected rank waits for, what is under way for it, and its last calls.
type Queues struct {
	list
	items []queueRow
}

type queueRow struct {
	heading string
	diagnosis.Item
}

type queuesOf struct {
	diagnosed *protocol.Diagnosis
	rank      int
}

func inputOf(diagnosed *protocol.Diagnosis) diagnosis.Input {
	return diagnosis.Input{Moment: diagnosed.Moment, Definitions: diagnosed.Definitions}
}

func (of queuesOf) rows() (rows []queueRow) {
	add := func(heading string, items []diagnosis.Item) {
		if len(items) == 0 {
			items = []diagnosis.Item{{Text: "none"}}
		}
		for _, item := range items {
			rows, heading = append(rows, queueRow{heading, item}), ""
		}
	}
	queues := diagnosis.QueuesOf(inputOf(of.diagnosed), of.rank)[0]
	slices.Reverse(queues.Recent)
	add("now", queues.Doing)
	add("pending", queues.Pending)
	add("unreceived", queues.Unreceived)
	add("last calls", queues.Recent)
	return rows
}

// Name implements Pane.
func (*Queues) Name() string { return "Queues" }

// Draw implements Pane.
func (q *Queues) Draw(s *Scene, area Area) View {
	if s.Diagnosis == nil || s.Diagnosis.Moment == nil || s.Rank >= len(s.Diagnosis.Moment.State.Ranks) {
		q.items = nil
		return message(area, noDiagnosis(s))
	}
	of := queuesOf{s.Diagnosis, s.Rank}
	if rows, ready := Ask(s, of, of.rows); ready {
		q.items = rows
	}
	return View{Note: fmt.Sprintf("rank %d · [ ] for another", s.Rank), Lines: q.draw(area, len(q.items), func(index int) draw.Line {
		row := q.items[index]
		text, site := draw.Textf(draw.Faint, "%-11s", row.heading).Add(draw.Plain, row.Text), draw.Text(draw.Site, row.Site.Label())
		room := max(area.Width/3, area.Width-text.Width()-3)
		if site.Width() > room {
			site = tail(draw.Site, row.Site.Label(), room)
		}
		return draw.Spread(text, site, min(area.Width-1, max(80, text.Width()+site.Width()+2)))
	})}
}

// Spot implements Pointer.
func (q *Queues) Spot(*Scene) stat.Frame {
	if q.cursor >= len(q.items) {
		return stat.Frame{}
	}
	return q.items[q.cursor].Site.Frame
}
