package panes

import (
	"slices"
	"strings"

	"unhang/controller/protocol"
	"unhang/ui/tui/draw"
	"unhang/watchdog"
)

// Watchdog shows the countdown, and what unhang has had to say.
type Watchdog struct{ Page }

// Name implements Pane.
func (*Watchdog) Name() string { return "Watchdog" }

// Height implements Sizer.
func (w *Watchdog) Height(s *Scene, width int) int { return min(5, len(w.lines(s, width))) }

// Draw implements Pane.
func (w *Watchdog) Draw(s *Scene, area Area) View { return w.Show(area, w.lines(s, area.Width)) }

func (*Watchdog) lines(s *Scene, width int) (lines []draw.Line) {
	const mostListed = 50
	add := func(line draw.Line) {
		lines = append(lines, draw.Join(draw.Text(draw.Plain, " "), line).Wrap(width, 1)...)
	}
	var notices []protocol.Notice
	if s.Live != nil {
		notices = s.Live.Notices
		add(countdown(s.Live, s.Replay))
	} else if s.Record != nil {
		stored := s.Record.Session
		add(draw.Textf(draw.Plain, "Started %s; %s after %s. %s", stored.Started.Format("2006-01-02 15:04"), stored.Outcome, Duration(stored.Duration), stored.Cause))
	}
	for _, warning := range s.Warnings[:min(len(s.Warnings), mostListed)] {
		if !slices.ContainsFunc(notices, func(notice protocol.Notice) bool { return strings.HasSuffix(notice.Text, warning) }) {
			add(draw.Text(draw.Warning, "Warning: "+warning))
		}
	}
	for _, notice := range slices.Backward(notices[max(0, len(notices)-mostListed):]) {
		add(draw.Text(draw.Faint, Duration(notice.Time)+" ").Add(draw.Plain, notice.Text))
	}
	return lines
}

func countdown(live *protocol.Snapshot, replay bool) draw.Line {
	const barWidth = 16
	verdict, silence := live.Verdict, "No progress"
	if verdict.Countdown == watchdog.NoWrites {
		silence = "No write"
	}
	switch {
	case live.Stage == protocol.Hung:
		return draw.Bar(draw.Bad, 1, barWidth).Add(draw.Bad, " Hung.").Add(draw.Plain, " The job stays alive until you end it.")
	case live.Stage == protocol.Ended:
		return draw.Textf(draw.Plain, "%s.", HowItEnded(live, replay))
	case live.Attached:
		return draw.Text(draw.Faint, "No countdown: unhang did not start this job, and does not see its MPI calls.")
	case live.Stage != protocol.Running && live.Stage != protocol.Stepping || verdict.Limit == 0:
		return draw.Textf(draw.Faint, "No countdown while the job is %s.", live.Stage)
	case verdict.State == watchdog.Unusual:
		return draw.Bar(draw.Warning, 1, barWidth).Addf(draw.Warning, " %s for %s, which is unusual for this job.", silence, Duration(verdict.Silence))
	}
	fraction, style, then := float64(verdict.Silence)/float64(verdict.Limit), draw.Good, "counts as hung"
	if fraction > 0.5 {
		style = draw.Warning
	}
	if verdict.Countdown == watchdog.Unusual {
		then = "is sampled (no --timeout)"
	}
	return draw.Bar(style, fraction, barWidth).Addf(draw.Plain, " %s for %s; %s in %s", silence, Duration(verdict.Silence), then, Duration(verdict.Remaining))
}
