package panes

import (
	"path/filepath"

	"unhang/internal/catalog"
	"unhang/internal/plain"
	"unhang/internal/store"
	"unhang/internal/wording"
	"unhang/internal/words"
	"unhang/session"
	"unhang/ui/tui/draw"
)

// Sessions lists the user's recent sessions.
type Sessions struct {
	list
	// Visit counts how often the list was opened; it is read anew each time.
	Visit     int
	summaries []catalog.Summary
	sizes     map[string]string // by path
}

type (
	sessionsAt struct{ visit int }
	sizesAt    struct{ visit int }
)

// Name implements Pane.
func (*Sessions) Name() string { return "Sessions" }

// OutcomeStyle returns the style of an outcome.
func OutcomeStyle(outcome session.Outcome) draw.Style {
	switch outcome {
	case session.Hung, session.Crashed:
		return draw.Bad
	case session.Finished, session.Running:
		return draw.Good
	}
	return draw.Warning
}

// Draw implements Pane.
func (p *Sessions) Draw(s *Scene, area Area) View {
	summaries, ready := Ask(s, sessionsAt{p.Visit}, catalog.List)
	if p.summaries = summaries; !ready {
		return message(area, "Looking for sessions…")
	}
	if len(summaries) == 0 {
		return View{Lines: []draw.Line{
			nil, draw.Text(draw.Strong, "  There is no session yet."), nil,
			draw.Text(draw.Plain, "  Press ").Add(draw.Accent, "enter").Add(draw.Plain, " for the demo: a small MPI job that hangs by a message race."),
			draw.Text(draw.Plain, "  Press ").Add(draw.Accent, "L").Add(draw.Plain, " for another: a solver that one rank leaves too early."), nil,
			draw.Text(draw.Plain, "  To record your own job, put unhang in front of its launch line:"), nil,
			draw.Text(draw.Site, "      unhang run -- mpirun -n 4 ./app"),
		}}
	}
	// Measuring reads every directory, so the list does not wait for it.
	p.sizes, _ = Ask(s, sizesAt{p.Visit}, func() map[string]string { return sizesOf(summaries) })
	area.Height--
	heading := draw.Textf(draw.Faint, " %-16s %-11s %6s %7s %9s  %s", "started", "outcome", "ranks", "time", "size", "launch")
	return View{Note: words.Count(len(summaries), "session"), Lines: append([]draw.Line{heading}, p.draw(area, len(summaries), p.row(s))...)}
}

func sizesOf(summaries []catalog.Summary) map[string]string {
	sizes := map[string]string{}
	for _, summary := range summaries {
		sizes[summary.Path] = wording.Size(store.Size(summary.Path))
	}
	return sizes
}

func (p *Sessions) row(s *Scene) func(int) draw.Line {
	return func(index int) draw.Line {
		summary := p.summaries[index]
		return draw.Text(draw.Plain, summary.Started.Format("2006-01-02 15:04 ")).Addf(OutcomeStyle(summary.Outcome), "%-11s", summary.Outcome).
			Addf(draw.Plain, " %6d %7s %9s  %s", summary.Ranks, Duration(summary.Duration), p.sizes[summary.Path], Launch(summary.Launch)).Mark(s.Search)
	}
}

// Launch writes a launch line without the directories of absolute paths, which would fill a row.
func Launch(words []string) string {
	short := make([]string, len(words))
	for i, word := range words {
		if short[i] = word; filepath.IsAbs(word) {
			short[i] = filepath.Base(word)
		}
	}
	return plain.Command(short...)
}

// Click implements Clicker.
func (p *Sessions) Click(s *Scene, x, y int) { p.list.Click(s, x, y-1) }

// Find implements Searcher.
func (p *Sessions) Find(s *Scene, direction int) (found bool) {
	p.cursor, found = search(p.cursor, direction, len(p.summaries), func(index int) bool { return p.row(s)(index).Contains(s.Search) })
	return found
}

// Keys implements Keyed.
func (p *Sessions) Keys() []Key {
	some := func(*Scene) bool { return p.cursor < len(p.summaries) }
	onSelected := func(command string) func(*Scene) {
		return func(s *Scene) { s.Request(command + " " + p.summaries[p.cursor].Path) }
	}
	return []Key{
		{Keys: []string{"enter"}, Label: "enter", Hint: "open", Help: "Open the session", When: some, Do: onSelected("open")},
		{Keys: []string{"r"}, Label: "r", Hint: "replay", Help: "Replay the session", When: some, Do: onSelected("replay")},
		{Keys: []string{"D", "enter"}, Label: "D", Hint: "demo", Help: "Run the demo; so does enter while there is no session", Do: Runs("demo")},
		{Keys: []string{"L"}, Label: "L", Hint: "solver demo", Help: "Run the second demo, a solver with a local residual", Do: Runs("demo solver")},
	}
}
