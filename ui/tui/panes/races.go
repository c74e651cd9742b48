package panes

import (
	"fmt"
	"strings"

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
	job *races.Job
	*races.Survey
	rows []raceRow
	err  error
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
	survey, err := job.Survey(mostPerGroup)
	if err != nil {
		return &foundRaces{err: err}
	}
	found := &foundRaces{job: job, Survey: survey}
	for g, group := range survey.Groups {
		found.rows = append(found.rows, raceRow{group: int32(g), heading: true})
		for r := range group.First {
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
	case found.Races == 0 && !found.IsComplete():
		return nil, "No race was found. " + strings.Join(found.Limits(), " ")
	case found.Races == 0:
		return nil, "No race: no receive or probe could have matched another message."
	}
	return found, ""
}

func (r *Races) selected(s *Scene) (*races.Job, races.Race, bool) {
	found, _ := r.found(s)
	if found == nil {
		return nil, races.Race{}, false
	}
	row := found.rows[clamp(r.cursor, len(found.rows))]
	return found.job, found.Groups[row.group].First[row.race], true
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
	note := words.Count(found.Races, "race") + " at " + words.Count(len(found.Groups), "site")
	if !found.IsComplete() {
		note += ", maybe more"
	}
	return View{Note: note, Lines: append(lines, details...)}
}

func (f *foundRaces) line(index int) draw.Line {
	row := f.rows[index]
	group := f.Groups[row.group]
	race := group.First[row.race]
	if row.heading {
		line := draw.Text(draw.Site, group.Site.Label()).Addf(draw.Strong, " %s", race.Posted.Name()).Add(draw.Plain, " · "+words.Count(group.Count, "race"))
		if group.Unpinned {
			line = line.Add(draw.Warning, " · after a wildcard probe")
		}
		if group.Differs == 0 {
			return line.Add(draw.Faint, " · messages of one kind")
		}
		return line.Add(draw.Warning, " · messages differ in "+group.Differs.String())
	}
	took := "nothing"
	if race.Took != races.Nothing {
		took = wording.Peer(race.Took.Rank)
	}
	return draw.Textf(draw.Ranks, "  %-10s", race.Name()).Addf(draw.Plain, " took %s; could have matched %s", took, race.Senders.Phrase())
}

func raceDetails(job *races.Job, race races.Race, width int) (lines []draw.Line) {
	add := func(label, text string) {
		lines = append(lines, draw.Textf(draw.Faint, " %-7s", label).Add(draw.Plain, text).Wrap(width, 8)...)
	}
	add("call", races.Path(job.Sites[race.Posted.Site]))
	if race.Took != races.Nothing {
		add("took", races.DescribeMessage(job.Message(race.Took)))
	}
	add("other", races.DescribeMessage(job.Message(race.Rival)))
	return lines
}

// Spot implements Pointer.
func (r *Races) Spot(s *Scene) stat.Frame {
	if job, race, found := r.selected(s); found {
		return job.Sites[race.Posted.Site].Frame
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
				_, race, _ := r.selected(s)
				s.Request("flip " + race.FlipName(race.Rival.Rank))
			},
		},
		{
			Keys: []string{"enter"}, Label: "enter", Hint: "show in order", Help: "Put the Order pane's cursor on the receive",
			When: func(s *Scene) bool {
				_, race, found := r.selected(s)
				return found && race.Completes
			},
			Do: func(s *Scene) {
				_, race, _ := r.selected(s)
				s.Request(fmt.Sprint("goto ", receiveName(int(race.Rank), race.N)))
			},
		},
	}
}
