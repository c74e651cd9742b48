package panes

import (
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/scaling/trace"
	"unhang/internal/wording"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/report"
	"unhang/ui/tui/draw"
)

// Trace shows the job's calls as pseudo-code, beside the communication matrix.
type Trace struct {
	list
	compressed *compressedJob
	messages   bool // the matrix counts those, not bytes
	column     int  // the first of the code that is visible
}

type traceOf struct{ job *session.Job }

type compressedJob struct {
	trace *trace.Trace
	code  []report.CodeLine
	sites map[string]stat.Frame
	err   error
}

type matrixOf struct {
	trace *trace.Trace
	rows  int
}

func (of traceOf) compress() *compressedJob {
	t, err := trace.Of(of.job, func(int) {})
	if err != nil {
		return &compressedJob{err: err}
	}
	c := &compressedJob{trace: t, code: report.PseudoCode(t), sites: map[string]stat.Frame{}}
	definitions, _ := of.job.Definitions() // the trace has read them
	for _, site := range definitions.Sites {
		c.sites[site.String()] = site.Frame
	}
	return c
}

// Name implements Pane.
func (*Trace) Name() string { return "Trace" }

// Draw implements Pane.
func (t *Trace) Draw(s *Scene, area Area) View {
	if t.compressed = nil; s.job() == nil {
		return message(area, nothingRecorded)
	}
	of := traceOf{s.Record.Job}
	compressed, ready := Ask(s, of, of.compress)
	if !ready {
		return message(area, "Compressing the journal…")
	} else if compressed.err != nil {
		return message(area, "No trace to show: "+compressed.err.Error()+".")
	}
	t.compressed = compressed
	matrix, code := t.matrix(s, area), area
	for _, line := range matrix {
		code.Width = min(code.Width, area.Width-line.Width()-1)
	}
	code.Width = min(code.Width, widestCode)
	lines := t.draw(code, len(compressed.code), func(index int) draw.Line {
		line := compressed.code[index]
		text := codeText(line).Mark(s.Search)
		text = text.Cut(t.column, text.Width())
		if code.Width < 80 && text.Width()+len(line.Site)+2 > code.Width {
			return text // the source pane shows the site
		}
		return draw.Spread(text, draw.Text(draw.Site, line.Site).Clip(code.Width/3), code.Width-1)
	})
	for row, line := range matrix {
		if row == len(lines) {
			lines = append(lines, nil)
		}
		lines[row] = draw.Join(lines[row].Fit(code.Width).Add(draw.Plain, " "), line)
	}
	for row := len(matrix); row < len(lines); row++ {
		lines[row] = lines[row].Clip(code.Width)
	}
	return View{Note: words.Count(compressed.trace.Ranks, "rank") + " in " + words.Count(len(compressed.code), "line"), Lines: lines}
}

const widestCode = 120

var codeStyles = map[report.LineKind][2]draw.Style{
	report.CallLine: {draw.Call, draw.Plain}, report.ControlLine: {draw.Keyword, draw.Plain}, report.DetailLine: {draw.Faint, draw.Faint},
}

func codeText(line report.CodeLine) draw.Line {
	styles := codeStyles[line.Kind]
	return draw.Text(styles[0], strings.Repeat("  ", line.Depth)+line.Head).Add(styles[1], line.Rest)
}

// matrix draws a row for each sender and a column for each receiver, or for each block of them.
func (t *Trace) matrix(s *Scene, area Area) []draw.Line {
	const labels, narrowest = 3, 18 // rows that are not the matrix's, and the room that they need
	ranks := t.compressed.trace.Ranks
	label := len(fmt.Sprint(ranks - 1))
	of := matrixOf{t.compressed.trace, min(area.Height-labels, area.Width/3-label-1, 64)}
	if of.rows < min(2, ranks) || area.Width/3 < narrowest {
		return nil
	}
	matrix, ready := Ask(s, of, func() trace.Matrix { return of.trace.Matrix(of.rows) })
	if !ready {
		return nil
	}
	cells, most := matrix.Bytes, uint64(0)
	if t.messages {
		cells = matrix.Messages
	}
	for _, row := range cells {
		most = max(most, slices.Max(row))
	}
	full := wording.Size(int64(most))
	if t.messages {
		full = words.Count(most, "message")
	}
	width, glyphs := min(2, (area.Width/3-label-1)/len(cells)), []rune("▁▂▃▄▅▆▇█")
	lines := []draw.Line{draw.Text(draw.Faint, "from ↓ to →")}
	for from, row := range cells {
		style := draw.Faint
		if s.Rank/matrix.Block == from {
			style = draw.Accent
		}
		line := draw.Textf(style, "%*d ", label, from*matrix.Block)
		for to, amount := range row {
			if matrix.Messages[from][to] == 0 {
				line = line.Add(draw.Faint, "· "[:len("·")+width-1])
			} else {
				line = draw.Join(line, draw.Repeat(draw.Ranks, string(glyphs[int(float64(amount)/float64(max(1, most))*float64(len(glyphs)-1))]), width))
			}
		}
		lines = append(lines, line)
	}
	if lines = append(lines, draw.Text(draw.Ranks, "█ ").Add(draw.Faint, full)); most == 0 && !t.messages {
		lines[len(lines)-1] = draw.Text(draw.Faint, "no bytes sent")
	}
	if matrix.Block > 1 {
		lines = append(lines, draw.Textf(draw.Faint, "%d ranks a cell", matrix.Block))
	}
	return lines
}

// Spot implements Pointer.
func (t *Trace) Spot(*Scene) stat.Frame {
	if t.compressed == nil {
		return stat.Frame{}
	}
	// A loop or a time goes by the call that follows it.
	for _, line := range t.compressed.code[min(t.cursor, len(t.compressed.code)):] {
		if line.Site != "" {
			return t.compressed.sites[line.Site]
		}
	}
	return stat.Frame{}
}

// Find implements Searcher.
func (t *Trace) Find(s *Scene, direction int) (found bool) {
	if t.compressed != nil {
		t.cursor, found = search(t.cursor, direction, len(t.compressed.code), func(index int) bool {
			return codeText(t.compressed.code[index]).Add(draw.Site, " "+t.compressed.code[index].Site).Contains(s.Search)
		})
	}
	return found
}

// Keys implements Keyed.
func (t *Trace) Keys() []Key {
	shown := func(*Scene) bool { return t.compressed != nil }
	return append([]Key{
		{Keys: []string{"enter"}, Label: "enter", Hint: "bytes/messages", Help: "Count bytes or messages in the matrix", When: shown, Do: func(*Scene) { t.messages = !t.messages }},
	}, sidewaysKeys(&t.column)...)
}
