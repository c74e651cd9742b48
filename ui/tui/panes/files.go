package panes

import (
	"fmt"
	"path/filepath"
	"slices"

	"unhang/analysis/iocheck"
	"unhang/internal/words"
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Files lists the unsynchronized file accesses and then the files, and shows the selected one on a map by rank.
type Files struct {
	list
	result *iocheck.Result
	model  int // in iocheck.Models
	side   int // which of the example's two lines the source pane shows
	whole  bool
	rows   int // that the list had in the last frame
}

type fileCheckOf struct {
	record *Record
	model  iocheck.Model
}

type fileCheck struct {
	result *iocheck.Result
	err    error
}

func (of fileCheckOf) check() (c fileCheck) {
	c.result, c.err = iocheck.Of(of.record.Session, of.record.Job, of.model)
	return c
}

// Name implements Pane.
func (*Files) Name() string { return "Files" }

// refresh returns why there is nothing to show, if so.
func (f *Files) refresh(s *Scene) (whyNot string) {
	if f.result = nil; s.job() == nil {
		return nothingRecorded
	}
	of := fileCheckOf{s.Record, iocheck.Models[f.model]}
	checked, ready := Ask(s, of, of.check)
	switch f.result = checked.result; {
	case !ready:
		return "Checking the file accesses…"
	case checked.err != nil:
		return "No files to show: " + checked.err.Error() + "."
	case len(f.result.Files) == 0:
		return "The job has read and written no files."
	}
	return ""
}

// item returns a row's file, and its finding if it has one.
func (f *Files) item(index int) (*iocheck.File, *iocheck.Finding) {
	findings := f.result.Unsynchronized
	if index < len(findings) {
		return findings[index].File, findings[index]
	}
	return f.result.Files[clamp(index-len(findings), len(f.result.Files))], nil
}

func (f *Files) finding() *iocheck.Finding {
	if f.result == nil || f.cursor >= len(f.result.Unsynchronized) {
		return nil
	}
	return f.result.Unsynchronized[f.cursor]
}

func (f *Files) row(index int) draw.Line {
	file, finding := f.item(index)
	name := filepath.Base(file.Path)
	if finding == nil {
		return draw.Text(draw.Faint, "file        ").Add(draw.Strong, name).Add(draw.Ranks, "  ["+file.Ranks.Brief(3)+"]  ").
			Add(draw.Plain, words.Count(uint64(file.Conflicts), "conflict")).Add(draw.Faint, "  "+filepath.Dir(file.Path))
	}
	return draw.Textf(draw.Bad, "%-12s", finding.Kind).Add(draw.Strong, name).Add(draw.Ranks, "  ["+finding.Ranks.Brief(3)+"]  ").
		Add(draw.Plain, words.Count(uint64(finding.Pairs), "pair")).Add(draw.Site, "  "+finding.Sites[0]+"  "+finding.Sites[1])
}

// Draw implements Pane.
func (f *Files) Draw(s *Scene, area Area) View {
	if whyNot := f.refresh(s); whyNot != "" {
		return message(area, whyNot)
	}
	r, listArea := f.result, area
	items := len(r.Unsynchronized) + len(r.Files)
	listArea.Height = min(items, max(2, area.Height/4))
	lines := f.draw(listArea, items, func(index int) draw.Line { return f.row(index).Mark(s.Search) })
	f.rows = len(lines)
	file, finding := f.item(f.cursor)
	details := f.details(finding, min(area.Width, widestProse))
	m := fileMap{file, finding, iocheck.Range{End: file.Size}}
	if finding != nil && !f.whole {
		m.focus()
	}
	// The map keeps a few rows, and the words yield.
	const leastMap = 4
	lines = append(lines, m.draw(s, area.Width, max(leastMap, area.Height-len(lines)-len(details)))...)
	verdict := "all synchronized"
	if len(r.Unsynchronized) > 0 {
		verdict = words.Count(len(r.Unsynchronized), "group") + " unsynchronized"
	}
	return View{Note: joinNotes(fmt.Sprint(r.Model), verdict, words.Count(uint64(r.Conflicts), "conflict"), filterNote(s)), Lines: append(lines, details...)}
}

func (f *Files) details(finding *iocheck.Finding, width int) (lines []draw.Line) {
	if finding == nil {
		for _, limit := range f.result.Limits {
			lines = append(lines, draw.Text(draw.Faint, " "+limit).Wrap(width, 1)...)
		}
		return lines
	}
	for side, access := range finding.Example {
		style := draw.Plain
		if side == f.side {
			style = draw.Strong
		}
		lines = append(lines, draw.Text(style, " "+access.String()))
	}
	return slices.Concat(lines, draw.Text(draw.Plain, " "+finding.Problem).Wrap(width, 1), draw.Text(draw.Good, " Fix: ").Add(draw.Plain, finding.Fix).Wrap(width, 1))
}

// Click implements Clicker.
func (f *Files) Click(s *Scene, x, y int) {
	if y < f.rows {
		f.list.Click(s, x, y)
	}
}

// Find implements Searcher.
func (f *Files) Find(s *Scene, direction int) (found bool) {
	if f.result != nil {
		f.cursor, found = search(f.cursor, direction, f.count, func(index int) bool { return f.row(index).Contains(s.Search) })
	}
	return found
}

// Spot implements Pointer.
func (f *Files) Spot(s *Scene) stat.Frame {
	if f.refresh(s); f.finding() == nil {
		return stat.Frame{}
	}
	return f.finding().Example[f.side].Frame
}

// Keys implements Keyed.
func (f *Files) Keys() []Key {
	onFinding := func(*Scene) bool { return f.finding() != nil }
	return []Key{
		{
			Keys: []string{"m"}, Label: "m", Hint: "model", Help: "Check under the next model: posix, commit, session, mpi-io",
			When: func(*Scene) bool { return f.result != nil }, Do: func(*Scene) { f.model, f.cursor = (f.model+1)%len(iocheck.Models), 0 },
		},
		{Keys: []string{"enter"}, Label: "enter", Hint: "other line", Help: "Show the source of the pair's other access", When: onFinding, Do: func(*Scene) { f.side = 1 - f.side }},
		{Keys: []string{"v"}, Label: "v", Hint: "whole file", Help: "Map the whole file, or only the bytes near the conflict", When: onFinding, Do: func(*Scene) { f.whole = !f.whole }},
	}
}
