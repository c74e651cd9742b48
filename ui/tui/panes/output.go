package panes

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"unhang/internal/words"
	"unhang/session"
	"unhang/ui/tui/draw"
)

// Output shows the end of what the job has written.
type Output struct {
	// after is how many of the job's lines lie above the pane's bottom edge; 0 follows the end.
	after          uint64
	found          uint64 // likewise, for the line of the last search
	height, column int
}

// Launchers label lines on request: Open MPI's --tag-output, MPICH's -prepend-rank, and srun's --label.
var rankLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\[[^,\]]+,(\d+)\]<std(?:out|err)>:|\[(\d+)\] | *(\d+): )`)
})

// hidden reports whether a line is known to be from a rank that is filtered out.
func hidden(s *Scene, line session.Line) bool {
	if s.Filter.Empty() {
		return false
	}
	label := rankLabel().FindStringSubmatch(line.Text[:min(len(line.Text), 80)])
	if label == nil {
		return false
	}
	rank, err := strconv.Atoi(cmp.Or(label[1:]...))
	return err == nil && rank < s.RankCount() && !s.Filter.Contains(rank)
}

// Name implements Pane.
func (*Output) Name() string { return "Output" }

// dropped counts the lines that are no longer kept.
func dropped(s *Scene) uint64 { return s.OutputLines - uint64(len(s.Output)) }

// end returns the index after the last visible line.
func (o *Output) end(s *Scene) int {
	if o.after == 0 {
		return len(s.Output)
	}
	return min(len(s.Output), max(o.height, int(o.after-min(o.after, dropped(s)))))
}

// Draw implements Pane.
func (o *Output) Draw(s *Scene, area Area) View {
	if len(s.Output) == 0 {
		return message(area, "The job has written nothing.")
	}
	o.height = area.Height
	lines, row := make([]draw.Line, area.Height), area.Height
	for index := o.end(s) - 1; index >= 0 && row > 0; index-- {
		if hidden(s, s.Output[index]) {
			continue
		}
		gutter := draw.Text(draw.Plain, " ")
		if s.Search != "" && dropped(s)+uint64(index)+1 == o.found {
			gutter = draw.Text(draw.Accent, "›")
		} else if s.Output[index].Stream == session.Stderr {
			gutter = draw.Text(draw.Warning, "!")
		}
		row--
		lines[row] = draw.Join(gutter, draw.Text(draw.Plain, s.Output[index].Text).Cut(o.column, o.column+area.Width).Mark(s.Search))
	}
	note := words.Count(s.OutputLines, "line")
	if below := len(s.Output) - o.end(s); below > 0 {
		note = joinNotes(note, fmt.Sprintf("↓ %d more, G follows", below))
	}
	return View{Note: joinNotes(note, filterNote(s)), Lines: lines[row:]}
}

func (o *Output) scrollTo(s *Scene, end int) {
	if o.after = 0; end < len(s.Output) {
		o.after = dropped(s) + uint64(max(1, end))
	}
}

// Move implements Mover.
func (o *Output) Move(s *Scene, rows int) { o.scrollTo(s, o.end(s)+rows) }

// Find implements Searcher.
func (o *Output) Find(s *Scene, direction int) bool {
	from := clamp(int(o.found-min(o.found, dropped(s)))-1, len(s.Output))
	if o.found == 0 {
		from = len(s.Output) - 1
	}
	index, found := search(from, direction, len(s.Output), func(index int) bool {
		return draw.Text(draw.Plain, s.Output[index].Text).Contains(s.Search) && !hidden(s, s.Output[index])
	})
	if found {
		o.found = dropped(s) + uint64(index) + 1
		o.scrollTo(s, index+1+o.height/2)
	}
	return found
}

// Keys implements Keyed.
func (o *Output) Keys() []Key { return sidewaysKeys(&o.column) }

func sidewaysKeys(column *int) []Key {
	const stride = 16
	return []Key{
		{Keys: []string{"left", "h"}, Label: "← h", Help: "Scroll left", Do: func(*Scene) { *column = max(0, *column-stride) }},
		{Keys: []string{"right", "l"}, Label: "→ l", Help: "Scroll right", Do: func(*Scene) { *column = min(session.LongestLine, *column+stride) }},
	}
}
