package panes

import (
	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/ui/tui/draw"
)

// Waits is the wait-for graph, an edge to a row.
type Waits struct {
	list
	edges []diagnosis.Edge
}

type waitsOf struct{ diagnosed *protocol.Diagnosis }

// Name implements Pane.
func (*Waits) Name() string { return "Waits" }

// Draw implements Pane.
func (w *Waits) Draw(s *Scene, area Area) View {
	diagnosed := s.Diagnosis
	if w.edges = nil; diagnosed == nil || diagnosed.Moment == nil {
		return message(area, noDiagnosis(s))
	}
	edges, ready := Ask(s, waitsOf{diagnosed}, func() []diagnosis.Edge { return diagnosis.WaitGraph(inputOf(diagnosed)) })
	if w.edges = edges; ready && len(edges) == 0 {
		return message(area, "No rank waits for another.")
	}
	from, to := 0, 0
	for _, edge := range edges[min(w.top, len(edges)):min(len(edges), w.top+area.Height+1)] {
		from, to = max(from, len(edge.From.Brief(3))), max(to, awaited(edge).Width())
	}
	return View{Note: "who waits for whom", Lines: w.draw(area, len(edges), func(index int) draw.Line {
		edge := edges[index]
		target := awaited(edge)
		return draw.Join(draw.Textf(draw.Ranks, "%*s", from, edge.From.Brief(3)).Add(draw.Faint, " ──▶ "), target.Fit(max(to, target.Width()))).Add(draw.Plain, "  "+edge.Label)
	})}
}

func awaited(edge diagnosis.Edge) draw.Line {
	switch {
	case edge.To.Empty():
		return draw.Text(draw.Faint, "nobody")
	case edge.To.Len() == 1:
		return draw.Text(draw.Ranks, edge.To.String())
	case edge.Any:
		return draw.Text(draw.Faint, "any of ").Add(draw.Ranks, edge.To.Brief(3))
	}
	return draw.Text(draw.Faint, "all of ").Add(draw.Ranks, edge.To.Brief(3))
}

// Keys implements Keyed.
func (w *Waits) Keys() []Key {
	return []Key{{
		Keys: []string{"enter"}, Label: "enter", Hint: "follow", Help: "Select the rank that is waited for, and go to its edge",
		When: func(*Scene) bool { return w.cursor < len(w.edges) && !w.edges[w.cursor].To.Empty() },
		Do: func(s *Scene) {
			s.Select(w.edges[w.cursor].To.First())
			w.cursor, _ = search(w.cursor, 1, len(w.edges), func(index int) bool { return w.edges[index].From.Contains(s.Rank) })
		},
	}}
}
