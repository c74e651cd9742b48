package panes

import (
	"fmt"
	"math"
	"slices"
	"time"

	"unhang/analysis/outliers"
	"unhang/controller/protocol"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Outliers shows the ranks' scores, and the selected one's odd edge against its peers'.
type Outliers struct {
	list
	asked *outliersOf
	found *foundOutliers  // stays while the next is computed
	ranks []outliers.Rank // of found, the most unusual first
	site  int             // which of the selected rank's sites the source pane shows
	rows  int             // that the list had in the last frame
}

// outliersOf is a stored job, or a running one at some time.
type outliersOf struct {
	record *Record
	path   string
	job    int
	phase  protocol.Stage
	tick   time.Duration
}

type foundOutliers struct {
	outliers.Result
	err error
}

func (of outliersOf) find() *foundOutliers {
	record := of.record
	if record == nil {
		s, err := session.Open(of.path)
		if err != nil {
			return &foundOutliers{err: err}
		}
		defer s.Close()
		record = &Record{Session: s}
		if record.Job, err = s.Job(of.job); err != nil {
			return &foundOutliers{err: err}
		}
	}
	result, err := outliers.Of(record.Session, record.Job, nil)
	return &foundOutliers{result, err}
}

// Name implements Pane.
func (*Outliers) Name() string { return "Outliers" }

// refresh reports whether there is a job.
func (p *Outliers) refresh(s *Scene) bool {
	const every = 2 * time.Second
	of := outliersOf{record: s.Record}
	if s.Running() && !s.Replay && s.Live.Job > 0 {
		of = outliersOf{path: s.Live.Session, job: s.Live.Job, phase: s.Live.Stage, tick: s.Live.Elapsed / every}
	} else if s.job() == nil {
		return false
	}
	// A search that takes longer than a tick is still waited for.
	if p.asked == nil {
		p.asked = &of
	}
	found, ready := Ask(s, *p.asked, p.asked.find)
	if ready && *p.asked != of {
		p.asked = &of
		Ask(s, of, of.find)
	}
	if ready && found != p.found {
		selected := p.selected()
		p.found, p.ranks = found, slices.Concat(found.Outliers, found.Others)
		if selected != nil && p.cursor > 0 {
			p.cursor = max(0, slices.IndexFunc(p.ranks, func(r outliers.Rank) bool { return r.Rank == selected.Rank }))
		}
	}
	return true
}

func (p *Outliers) selected() *outliers.Rank {
	if p.cursor >= len(p.ranks) {
		return nil
	}
	return &p.ranks[p.cursor]
}

// Draw implements Pane.
func (p *Outliers) Draw(s *Scene, area Area) View {
	switch {
	case !p.refresh(s):
		return message(area, nothingRecorded)
	case p.found == nil:
		return message(area, "Comparing the ranks…")
	case p.found.err != nil:
		return message(area, "No ranks to compare: "+p.found.err.Error()+".")
	case p.found.Unjudged != "":
		return message(area, p.found.Unjudged)
	}
	p.cursor = clamp(p.cursor, len(p.ranks))
	const fewestRows = 3
	details, listArea := p.details(area.Width), area
	listArea.Height = min(len(p.ranks), area.Height, max(fewestRows, area.Height-len(details)))
	p.rows = listArea.Height
	lines := p.draw(listArea, len(p.ranks), p.row)
	note := words.Count(len(p.found.Outliers), "outlier")
	if len(p.found.Outliers) == 0 {
		note = "none"
	}
	return View{Note: note + " among " + words.Count(p.found.Ranks, "rank"), Lines: append(lines, details...)}
}

func (p *Outliers) row(index int) draw.Line {
	const barWidth = 10
	rank, style, kind := &p.ranks[index], draw.Faint, "normal"
	if rank.Score >= 1 {
		style, kind = draw.Bad, rank.Kind
	}
	filled := int(math.Round(barWidth * rank.Score / max(1, p.ranks[0].Score)))
	line := draw.Textf(draw.Ranks, "rank %-*d ", len(fmt.Sprint(p.found.Ranks)), rank.Rank).Addf(style, "%6.1f ", rank.Score)
	line = draw.Join(line, draw.Repeat(style, "█", filled), draw.Repeat(draw.Faint, "░", barWidth-filled)).Addf(style, " %-6s ", kind)
	for i, site := range rank.Sites {
		if i > 0 {
			line = line.Add(draw.Faint, " · ")
		}
		line = line.Add(draw.Site, site)
	}
	return line
}

func (p *Outliers) details(width int) (lines []draw.Line) {
	width = min(width, widestProse)
	if rank := p.selected(); rank != nil && rank.Score >= 1 {
		lines = append(draw.Text(draw.Strong, " "+rank.Summary).Wrap(width, 1), outlierTimes(rank, width)...)
	} else if rank != nil && rank.Region != "" {
		text := fmt.Sprintf(" Rank %d is like its peers. It differs most in %s.", rank.Rank, rank.Region)
		lines = append(draw.Text(draw.Plain, text).Wrap(width, 1), outlierTimes(rank, width)...)
	}
	for _, standing := range p.found.LeastProgressed[:min(len(p.found.LeastProgressed), 1)] {
		lines = append(lines, draw.Text(draw.Plain, " Least progress: "+standing.String()+".").Wrap(width, 1)...)
	}
	for _, note := range p.found.Notes {
		lines = append(lines, draw.Text(draw.Faint, " "+note).Wrap(width, 1)...)
	}
	return lines
}

// Move implements Mover.
func (p *Outliers) Move(s *Scene, rows int) {
	p.list.Move(s, rows)
	p.site = 0
}

// Click implements Clicker.
func (p *Outliers) Click(s *Scene, _, y int) {
	if y < p.rows {
		p.Move(s, p.top+y-p.cursor)
	}
}

// Spot implements Pointer.
func (p *Outliers) Spot(s *Scene) stat.Frame {
	p.refresh(s) // this is asked before the pane is drawn
	if rank := p.selected(); rank != nil && len(rank.Frames) > 0 {
		return rank.Frames[p.site%len(rank.Frames)]
	}
	return stat.Frame{}
}

// Keys implements Keyed.
func (p *Outliers) Keys() []Key {
	return []Key{{
		Keys: []string{"enter"}, Label: "enter", Hint: "other end", Help: "Show the source at the other end of the odd code",
		When: func(*Scene) bool { return p.selected() != nil && len(p.selected().Frames) > 1 },
		Do:   func(*Scene) { p.site++ },
	}}
}
