package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"unhang/analysis/variance"
	"unhang/internal/plain"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
)

// Diff is a comparison of runs.
type Diff struct{ variance.Result }

// DiffLine is a line of a comparison, for the terminal and for the TUI. Its text is not yet safe for either.
type DiffLine struct {
	Text    string
	Heading bool
	Table   bool // it must not be wrapped
	Spot    stat.Frame
	Fork    *variance.Fork // the receive that it is about
}

type diffLines []DiffLine

func (l *diffLines) heading(text string) {
	*l = append(*l, DiffLine{}, DiffLine{Text: text, Heading: true})
}
func (l *diffLines) row(text string) { *l = append(*l, DiffLine{Text: text, Table: true}) }

func (l *diffLines) say(spot stat.Frame, format string, values ...any) {
	*l = append(*l, DiffLine{Text: fmt.Sprintf(format, values...), Spot: spot})
}

func (l *diffLines) more(count int) {
	if count > 0 {
		l.say(stat.Frame{}, "  and %d more, which --json lists", count)
	}
}

// WriteText writes the comparison.
func (d Diff) WriteText(w io.Writer) {
	for _, line := range d.Lines() {
		fmt.Fprintln(w, plain.Text(line.Text))
	}
}

// Lines puts the comparison into words, the answer first.
func (d Diff) Lines() []DiffLine {
	var l diffLines
	largest := 0.0
	for _, row := range d.Distance {
		largest = max(largest, slices.Max(row))
	}
	headline := fmt.Sprintf("The %d runs communicate alike: their distance is 0, and no receive differs.", len(d.Runs))
	if largest > 0 || d.First != nil || d.Earlier != nil {
		headline = fmt.Sprintf("The %d runs differ, by a distance of up to %.1f.", len(d.Runs), largest)
	} else if d.Stretch != nil && !d.Stretch.ToEnd {
		headline = fmt.Sprintf("The %d runs communicate alike as far as they were compared.", len(d.Runs))
	}
	l = append(l, DiffLine{Text: headline, Heading: true})
	d.extent(&l)
	if i := slices.IndexFunc(d.Runs, func(run variance.Run) bool { return run.Jobs > 1 }); i >= 0 {
		l.say(stat.Frame{}, "That is for job %d of %d; --job chooses another.", d.Runs[i].Job, d.Runs[i].Jobs)
	}
	for i, run := range d.Runs {
		if run.Outcome != session.Finished {
			l.say(stat.Frame{}, "Run %d did not finish (%s), and counts as far as it came.", i+1, run.Outcome)
		}
	}
	if d.Earlier != nil {
		l.heading("First event that differs, before any receive does")
		l.fork(d.Earlier, fmt.Sprintf("  Rank %d", d.Earlier.Rank))
	}
	if d.First != nil {
		l.heading("First receive that differs")
		l.fork(d.First, fmt.Sprintf("  Rank %d, receive %d", d.First.Rank, d.First.N))
	}
	d.contents(&l)
	d.causes(&l)
	d.series(&l)
	d.matrix(&l)
	return l
}

func (d Diff) extent(l *diffLines) {
	if d.Doubtful {
		l.say(stat.Frame{}, "More requests and messages were in flight at once than can be followed, so some receives may be tied to the wrong send.")
	}
	if d.Stretch == nil {
		return
	}
	part := "their first " + words.Count(d.Runs[0].Events, "event")
	if d.Stretch.After > 0 {
		l.say(stat.Frame{}, "They are alike in their first %s.", words.Count(d.Stretch.After, "event"))
		part = "the next " + words.Count(d.Runs[0].Events, "event")
	}
	if d.Stretch.ToEnd {
		l.say(stat.Frame{}, "All that follows is about the rest.")
	} else {
		l.say(stat.Frame{}, "All figures are for %s, and later ones may differ too. `unhang diff --events N` compares more, with more memory.", part)
	}
}

func (l *diffLines) path(indent string, location variance.Location) {
	if len(location.Path) > 1 {
		l.say(location.Frame, "%s%s", indent, strings.Join(location.Path, " > "))
	}
}

func (l *diffLines) fork(fork *variance.Fork, lead string) {
	from := len(*l)
	l.say(fork.Frame, "%s%s: %s", lead, fork.At(), fork.Call)
	l.path("    ", fork.Location)
	for _, side := range fork.Sides {
		switch {
		case side.Event == "":
			l.say(fork.Frame, "    In run %d it did not come to that.", side.Run+1)
		case side.Send != nil && side.Send.Site != "":
			l.say(side.Send.Frame, "    In run %d it %s, sent%s.", side.Run+1, side.Event, side.Send.At())
			l.path("      ", *side.Send)
		default:
			l.say(fork.Frame, "    In run %d it %s.", side.Run+1, side.Event)
		}
	}
	for i := from; fork.IsReceive && i < len(*l); i++ {
		(*l)[i].Fork = fork
	}
}

func (d Diff) causes(l *diffLines) {
	const shown = 8
	if len(d.Causes) == 0 {
		return
	}
	l.heading("Call paths behind the distance")
	for _, cause := range d.Causes[:min(len(d.Causes), shown)] {
		l.say(cause.Frame, "  %3.0f%%  %s%s, %s", 100*cause.Score, cause.Call, cause.At(), words.Count(cause.Differing, "differing outcome"))
		l.path("        ", cause.Location)
	}
	l.more(len(d.Causes) - shown)
	if !slices.ContainsFunc(d.Runs, func(run variance.Run) bool { return run.CallPaths }) {
		l.say(stat.Frame{}, "  Only the calling lines are known. A new `unhang run` also records what led to them.")
	}
}

// series draws in ASCII, since the text may go to any terminal or file.
func (d Diff) series(l *diffLines) {
	const rows = 5
	top := 0.0
	for _, slice := range d.Slices {
		top = max(top, slice.Distance)
	}
	if top == 0 {
		return
	}
	l.heading("Distance over logical time")
	for row := rows; row > 0; row-- {
		line := fmt.Sprintf("%9.1f |", top*float64(row)/rows)
		for _, slice := range d.Slices {
			switch {
			case slice.Distance*rows <= top*float64(row-1):
				line += " "
			case slice.Rises:
				line += "#"
			default:
				line += ":"
			}
		}
		l.row(strings.TrimRight(line, " "))
	}
	l.row("    start +" + strings.Repeat("-", len(d.Slices)) + " end")
	var rises []string
	for from := 0; from < len(d.Slices); from++ {
		if to := from; d.Slices[from].Rises {
			// A gap of one slice does not end a stretch.
			for slices.ContainsFunc(d.Slices[to:min(to+2, len(d.Slices))], func(s variance.Slice) bool { return s.Rises }) {
				to++
			}
			rises, from = append(rises, fmt.Sprintf("%d-%d%%", 100*from/len(d.Slices), 100*to/len(d.Slices))), to
		}
	}
	if len(rises) == 0 {
		l.say(stat.Frame{}, "  It stays at about one level.")
	} else {
		l.say(stat.Frame{}, "  It rises (#) at %s of the run.", strings.Join(rises, ", "))
	}
}

func (d Diff) matrix(l *diffLines) {
	l.heading("Distance between runs")
	width := len("0.0")
	for _, row := range d.Distance {
		width = max(width, len(fmt.Sprintf("%.1f", slices.Max(row))))
	}
	line := "     "
	for i := range d.Runs {
		line += fmt.Sprintf("  %*d", width, i+1)
	}
	l.row(line)
	for i, row := range d.Distance {
		line = fmt.Sprintf("%5d", i+1)
		for _, distance := range row {
			line += fmt.Sprintf("  %*.1f", width, distance)
		}
		l.row(line)
	}
	l.heading("Runs")
	for i, run := range d.Runs {
		job := ""
		if run.Jobs > 1 {
			job = fmt.Sprint(", job ", run.Job)
		}
		l.say(stat.Frame{}, "%5d  %s%s: %s, %s", i+1, run.Session, job, run.Outcome, words.Count(run.Events, "event"))
	}
}
