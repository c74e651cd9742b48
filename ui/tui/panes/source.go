package panes

import (
	"fmt"
	"os"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/tui/draw"
	"unhang/ui/tui/source"
)

// Source shows the program around Scene.Spot.
type Source struct {
	spot           stat.Frame
	offset, column int
	shown          View // stays while the next is highlighted, so that the pane does not flicker
}

type sourceOf struct {
	session *session.Session
	file    string
	line    int
	onDisk  bool      // the file itself may be read
	started time.Time // the job, if it is live
}

type excerpt struct {
	first int
	lines []draw.Line
}

// read prefers the session's copy, because the file may have been edited since. Only the
// user's own job vouches for a path: a session from elsewhere could name any file.
func (of sourceOf) read() (e excerpt) {
	var stored map[int]string
	if of.session != nil {
		stored = of.session.Sources()[of.file]
	}
	lines := stored
	if of.onDisk {
		whole := source.Read(of.file)
		unchanged := includes(whole, stored)
		if stored[of.line] == "" {
			unchanged = !modifiedAfter(of.file, of.started)
		}
		if whole != nil && unchanged {
			lines = whole
		}
	}
	e.first, e.lines = source.Around(of.file, lines, of.line)
	return e
}

func modifiedAfter(file string, then time.Time) bool {
	info, err := os.Stat(file)
	return err == nil && !then.IsZero() && info.ModTime().After(then)
}

func includes(whole, part map[int]string) bool {
	for number, text := range part {
		if whole[number] != text {
			return false
		}
	}
	return true
}

// Name implements Pane.
func (*Source) Name() string { return "Source" }

// Draw implements Pane.
func (p *Source) Draw(s *Scene, area Area) View {
	if s.Spot != p.spot {
		p.spot, p.offset = s.Spot, 0
	}
	if p.spot.Name() == "" {
		return message(area, "No place in the program is selected.")
	}
	if p.spot.Line == 0 {
		return message(area, p.spot.Name()+" has no line numbers. Compile with -g to see its source.")
	}
	of := sourceOf{file: p.spot.File, line: p.spot.Line, onDisk: s.Live != nil && !s.Foreign}
	if of.onDisk {
		of.started = s.Live.Started.UTC()
	}
	if s.Record != nil {
		of.session = s.Record.Session
	}
	text, ready := Ask(s, of, of.read)
	if !ready {
		return p.shown
	}
	if len(text.lines) == 0 {
		return message(area, fmt.Sprintf("The session has no copy of %s:%d.", p.spot.File, p.spot.Line))
	}
	centred := p.spot.Line - text.first - area.Height/2
	centred = max(0, min(centred, len(text.lines)-area.Height))
	top := max(0, min(centred+p.offset, len(text.lines)-area.Height))
	p.offset, p.shown = top-centred, View{Note: joinNotes(p.spot.Site(), p.spot.Function)}
	digits := len(fmt.Sprint(text.first + len(text.lines)))
	for index := top; index < min(len(text.lines), top+area.Height); index++ {
		gutter, line := draw.Textf(draw.Faint, " %*d ", digits, text.first+index), text.lines[index].Cut(p.column, p.column+area.Width)
		if breaksAt(s, p.spot.File, text.first+index) {
			gutter = draw.Text(draw.Bad, "●").Addf(draw.Faint, "%*d ", digits, text.first+index)
		}
		if text.first+index == p.spot.Line {
			gutter = draw.Textf(draw.Match, "▶%*d", digits, p.spot.Line).Add(draw.Plain, " ")
		}
		p.shown.Lines = append(p.shown.Lines, draw.Join(gutter, line))
	}
	return p.shown
}

func breaksAt(s *Scene, file string, line int) bool {
	return slices.ContainsFunc(s.LineBreakpoints, func(b protocol.LineBreakpoint) bool { return b.Line == line && b.IsIn(file) })
}

// Move implements Mover.
func (p *Source) Move(_ *Scene, rows int) { p.offset += rows }

// Keys implements Keyed.
func (p *Source) Keys() []Key { return sidewaysKeys(&p.column) }
