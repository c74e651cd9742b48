package panes

import (
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/variance"
	"unhang/internal/catalog"
	"unhang/internal/store"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/report"
	"unhang/ui/tui/draw"
)

// Diff compares the open job with other runs: by default the latest of the same launch line.
type Diff struct {
	list
	record   *Record
	others   []string // the sessions to compare with; nil until the list of sessions is read
	choosing bool
	visit    int
	sessions []catalog.Summary

	// The comparison as it was last wrapped.
	wrapped diffLayout
	rows    []diffRow
}

type (
	diffSessions struct {
		record *Record
		visit  int
	}
	diffOf struct {
		job    *session.Job
		others string
	}
	diffLayout struct {
		diffOf
		width int
	}
	comparison struct {
		lines []report.DiffLine
		err   error
	}
	diffRow struct {
		text draw.Line
		*report.DiffLine
	}
)

// Name implements Pane.
func (*Diff) Name() string { return "Diff" }

// Draw implements Pane.
func (p *Diff) Draw(s *Scene, area Area) View {
	record := s.Record
	if record == nil || record.Job == nil {
		return message(area, nothingRecorded)
	}
	if record != p.record {
		*p = Diff{record: record}
	}
	sessions, ready := Ask(s, diffSessions{record, p.visit}, catalog.List)
	if !ready {
		return message(area, "Looking for other runs…")
	}
	if p.sessions = sessions; p.others == nil {
		p.others = append([]string{}, catalog.OtherRuns(store.SessionOf(record.Session), sessions)...)
	}
	switch {
	case p.choosing && len(sessions) == 0:
		return message(area, "No session is listed. `unhang diff A B` also compares saved files.")
	case p.choosing:
		return View{Note: "choose the runs to compare with", Lines: p.draw(area, len(sessions), p.sessionRow)}
	case len(p.others) == 0:
		p.rows = nil
		return message(area, "There is no other run of this launch line to compare with. Press v to choose any session, or record some with `unhang diff --runs 5 -- LAUNCH...`.")
	}
	key, result, ready := p.compared(s)
	if !ready || result.err != nil {
		if p.rows, p.wrapped = nil, (diffLayout{}); ready {
			return message(area, fmt.Sprintf("No comparison: %v. Press v to choose other sessions.", result.err))
		}
		return message(area, "Comparing "+words.Count(1+len(p.others), "run")+"…")
	}
	if layout := (diffLayout{key, area.Width}); layout != p.wrapped {
		p.wrapped, p.rows = layout, wrapComparison(result.lines, area.Width-1)
	}
	return View{
		Note:  fmt.Sprint("this session is run 1 of ", 1+len(p.others)),
		Lines: p.draw(area, len(p.rows), func(index int) draw.Line { return p.rows[index].text.Mark(s.Search) }),
	}
}

func (p *Diff) compared(s *Scene) (key diffOf, result comparison, ready bool) {
	record, paths := p.record, append([]string{p.record.Session.Path}, p.others...)
	key = diffOf{record.Job, strings.Join(p.others, "\x00")}
	result, ready = Ask(s, key, func() comparison { return compareRuns(record, paths) })
	return key, result, ready
}

func compareRuns(record *Record, paths []string) comparison {
	diff, err := report.DiffOf(paths, record.Job.Number, variance.DefaultEvents, nil)
	if err != nil {
		return comparison{err: err}
	}
	return comparison{lines: diff.Lines()}
}

func wrapComparison(lines []report.DiffLine, width int) (rows []diffRow) {
	for i := range lines {
		line, style := &lines[i], draw.Plain
		if line.Heading {
			style = draw.Strong
		}
		text := draw.Text(style, line.Text)
		if site := line.Spot.Site(); site != "" {
			if before, after, found := strings.Cut(line.Text, site); found {
				text = draw.Text(style, before).Add(draw.Site, site).Add(style, after)
			}
		}
		if line.Table {
			rows = append(rows, diffRow{text, line})
			continue
		}
		indent := len(line.Text) - len(strings.TrimLeft(line.Text, " "))
		for _, part := range text.Wrap(width, indent+2) {
			rows = append(rows, diffRow{part, line})
		}
	}
	return rows
}

func (p *Diff) sessionRow(index int) draw.Line {
	summary, mark := p.sessions[index], draw.Text(draw.Faint, "○ ")
	if slices.Contains(p.others, summary.Path) {
		mark = draw.Text(draw.Accent, "■ ")
	}
	line := mark.Add(draw.Plain, summary.Started.Format("2006-01-02 15:04:05 ")).Addf(OutcomeStyle(summary.Outcome), "%-11s", summary.Outcome)
	if summary.Started.Equal(p.record.Session.Started) {
		line = line.Add(draw.Faint, " (this one)")
	}
	return line.Addf(draw.Plain, " %s", Launch(summary.Launch))
}

func (p *Diff) selected() *report.DiffLine {
	if p.choosing || p.cursor >= len(p.rows) {
		return &report.DiffLine{}
	}
	return p.rows[p.cursor].DiffLine
}

// Spot implements Pointer. On a line without a place it is the next that has one.
func (p *Diff) Spot(s *Scene) stat.Frame {
	if p.choosing || len(p.others) == 0 || p.record != s.Record {
		return stat.Frame{}
	}
	_, result, _ := p.compared(s) // the rows may not be drawn yet
	reached := p.cursor >= len(p.rows)
	for i := range result.lines {
		if reached = reached || p.selected() == &result.lines[i]; reached && result.lines[i].Spot != (stat.Frame{}) {
			return result.lines[i].Spot
		}
	}
	return stat.Frame{}
}

// Find implements Searcher.
func (p *Diff) Find(s *Scene, direction int) (found bool) {
	p.cursor, found = search(p.cursor, direction, p.count, func(index int) bool {
		if p.choosing {
			return index < len(p.sessions) && p.sessionRow(index).Contains(s.Search)
		}
		return index < len(p.rows) && p.rows[index].text.Contains(s.Search)
	})
	return found
}

// Keys implements Keyed.
func (p *Diff) Keys() []Key {
	turn := func(*Scene) {
		if p.choosing, p.list = !p.choosing, (list{}); p.choosing {
			p.visit++
		}
	}
	return []Key{
		{
			Keys: []string{" ", "space"}, Label: "space", Hint: "add or drop", Help: "Add the session to the comparison, or drop it",
			When: func(*Scene) bool { return p.choosing && p.cursor < len(p.sessions) },
			Do: func(*Scene) {
				path := p.sessions[p.cursor].Path
				if at := slices.Index(p.others, path); at >= 0 {
					p.others = slices.Delete(p.others, at, at+1)
				} else {
					p.others = append(p.others, path)
				}
			},
		},
		{Keys: []string{"enter", "v"}, Label: "enter", Hint: "compare", Help: "Compare with the chosen sessions", When: func(*Scene) bool { return p.choosing }, Do: turn},
		{
			Keys: []string{"enter"}, Label: "enter", Hint: "show in order", Help: "Go to the receive in the order",
			When: func(s *Scene) bool { return p.selected().Fork != nil && p.selected().Fork.Rank < s.RankCount() },
			Do: func(s *Scene) {
				s.Point(p.selected().Fork.Rank, p.selected().Fork.N)
				s.Request("pane order")
			},
		},
		{Keys: []string{"v"}, Label: "v", Hint: "choose runs", Help: "Choose the sessions to compare with", When: func(*Scene) bool { return p.record != nil && !p.choosing }, Do: turn},
	}
}
