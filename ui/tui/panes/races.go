package panes

import (
	"fmt"

	"unhang/analysis/races"
	"unhang/internal/wording"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Races lists the receives that could have matched another message, by call site.
type Races struct{ list }

type racesOf struct{ job *session.Job }

type foundRaces struct {
	job    *races.Job
	groups []races.Group
	rows   []raceRow
	count  int
	err    error
}

// raceRow is a group's heading, which stands for its first race, or one of its races.
type raceRow struct {
	group, race int32
	heading     bool
}

// Name implements Pane.
func (*Races) Name() string { return "Races" }

func findRaces(stored *session.Job) *foundRaces {
	const mostPerGroup = 200
	job, err := races.Read(stored)
	if err != nil {
		return &foundRaces{err: err}
	}
	found := &foundRaces{job: job, groups: job.Groups()}
	for g, group := range found.groups {
		found.rows, found.count = append(found.rows, raceRow{group: int32(g), heading: true}), found.count+len(group.Races)
		for r := range min(len(group.Races), mostPerGroup) {
			found.rows = append(found.rows, raceRow{group: int32(g), race: int32(r)})
		}
	}
	return found
}

func (*Races) found(s *Scene) (found *foundRaces, whyNot string) {
	if s.job() == nil {
		return nil, nothingRecorded
	}
	job := s.Record.Job
	found, ready := Ask(s, racesOf{job}, func() *foundRaces { return findRaces(job) })
	switch {
	case !ready:
		return nil, "Looking for races…"
	case found.err != nil:
		return nil, "No races to show: " + found.err.Error() + "."
	case found.count == 0:
		return nil, "No race: no receive or probe could have matched another message."
	}
	return found, ""
}

func (r *Races) selected(s *Scene) (*races.Job, races.Summary, bool) {
	found, _ := r.found(s)
	if found == nil {
		return nil, races.Summary{}, false
	}
	row := found.rows[clamp(r.cursor, len(found.rows))]
	return found.job, found.groups[row.group].Races[row.race], true
}

// Draw implements Pane.
func (r *Races) Draw(s *Scene, area Area) View {
	found, whyNot := r.found(s)
	if found == nil {
		return message(area, whyNot)
	}
	job, race, _ := r.selected(s)
	details := raceDetails(job, race, area.Width)
	if 2*len(details) > area.Height {
		details = nil
	}
	rows := Area{area.Width, area.Height - len(details), area.Focused}
	lines := r.draw(rows, len(found.rows), found.line)
	lines = append(lines, make([]draw.Line, max(0, rows.Height-len(lines)))...)
	return View{Note: words.Count(found.count, "race") + " at " + words.Count(len(found.groups), "site"), Lines: append(lines, details...)}
}

func (f *foundRaces) line(index int) draw.Line {
	row := f.rows[index]
	group := &f.groups[row.group]
	race := group.Races[row.race]
	if row.heading {
		line := draw.Text(draw.Site, group.Site.String()).Addf(draw.Strong, " %s", f.job.Posted(race.Choice).Call).Add(draw.Plain, " · "+words.Count(len(group.Races), "race"))
		if group.Unpinned {
			line = line.Add(draw.Warning, " · after a wildcard probe")
		}
		if group.Differs == 0 {
			return line.Add(draw.Faint, " · messages of one kind")
		}
		return line.Add(draw.Warning, " · messages differ in "+group.Differs.String())
	}
	took := "nothing"
	if send := f.job.Took(race.Choice); send != session.None {
		took = wording.Peer(send.Rank)
	}
	return draw.Textf(draw.Ranks, "  %-10s", f.job.Name(race.Choice)).Addf(draw.Plain, " took %s; could have matched %s", took, race.Senders.Phrase())
}

func raceDetails(job *races.Job, race races.Summary, width int) (lines []draw.Line) {
	add := func(label, text string) {
		lines = append(lines, draw.Textf(draw.Faint, " %-7s", label).Add(draw.Plain, text).Wrap(width, 8)...)
	}
	add("call", races.Path(job.Sites[job.Posted(race.Choice).Site]))
	if send := job.Took(race.Choice); send != session.None {
		add("took", races.DescribeMessage(job.Message(send)))
	}
	add("other", races.DescribeMessage(job.Message(race.Send)))
	return lines
}

// Spot implements Pointer.
func (r *Races) Spot(s *Scene) stat.Frame {
	if job, race, found := r.selected(s); found {
		return job.Sites[job.Posted(race.Choice).Site].Frame
	}
	return stat.Frame{}
}

// Find implements Searcher.
func (r *Races) Find(s *Scene, direction int) (hit bool) {
	if found, _ := r.found(s); found != nil {
		r.cursor, hit = search(r.cursor, direction, len(found.rows), func(index int) bool {
			return found.line(index).Contains(s.Search)
		})
	}
	return hit
}

// Keys implements Keyed.
func (r *Races) Keys() []Key {
	return []Key{
		{
			Keys: []string{"F"}, Label: "F", Hint: "flip", Help: "Run the job again with the other message",
			When: func(s *Scene) bool { _, _, found := r.selected(s); return found },
			Do: func(s *Scene) {
				job, race, _ := r.selected(s)
				s.Request("flip " + job.FlipName(race.Choice, race.Send.Rank))
			},
		},
		{
			Keys: []string{"enter"}, Label: "enter", Hint: "show in order", Help: "Put the Order pane's cursor on the receive",
			When: func(s *Scene) bool {
				job, race, found := r.selected(s)
				return found && job.Ranks[race.Rank].Has(job.Receive(race.Choice))
			},
			Do: func(s *Scene) {
				job, race, _ := r.selected(s)
				s.Request(fmt.Sprint("goto ", receiveName(int(race.Rank), job.Receive(race.Choice))))
			},
		},
	}
}
