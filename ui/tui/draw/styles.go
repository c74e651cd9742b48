package draw

import (
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"unhang/internal/plain"
)

// Style says what a piece of text means. A Theme decides how that looks.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Strong
	Faint
	Border
	Accent // focus, keys, the selected rank
	Good
	Warning
	Bad
	Site
	Ranks
	Call
	Cursor // the selected row of the focused pane
	Match  // of a search
	Keyword
	Literal
	Comment
	styleCount
)

type look struct {
	// The colours of the 256 are mid-tones, which can be read on white and on black.
	of256, of16           string
	bold, faint, reversed bool
}

var looks = [styleCount]look{
	Strong:  {bold: true},
	Faint:   {of256: "244", faint: true},
	Border:  {of256: "243", faint: true},
	Accent:  {of256: "33", of16: "6", bold: true},
	Good:    {of256: "35", of16: "2"},
	Warning: {of256: "172", of16: "3", bold: true},
	Bad:     {of256: "197", of16: "1", bold: true},
	Site:    {of256: "31", of16: "6"},
	Ranks:   {of256: "134", of16: "5", bold: true},
	Call:    {of256: "166", of16: "3"},
	Cursor:  {of256: "32", reversed: true},
	Match:   {of256: "172", of16: "3", reversed: true},
	Keyword: {of256: "134", of16: "5"},
	Literal: {of256: "35", of16: "2"},
	Comment: {of256: "244", faint: true},
}

// asciiGlyphs stands in for what the panes draw, where the locale is not UTF-8.
var asciiGlyphs = map[rune]byte{
	'─': '-', '━': '=', '│': '|', '╭': '+', '╮': '+', '╰': '+', '╯': '+', '├': '|', '└': '`', '┼': '+',
	'▾': 'v', '▸': '>', '›': '>', '▶': '>', '◀': '<', '●': 'o', '○': 'o', '◆': '#', '·': '.', '…': '~',
	'←': '<', '→': '>', '↑': '^', '↓': 'v', '■': '#', '✓': '.', '█': '#', '░': '.',
	'▁': '_', '▂': '.', '▃': ':', '▄': '-', '▅': '=', '▆': '+', '▇': '*',
}

// Theme turns lines into what a terminal is sent.
type Theme struct {
	ascii         bool
	before, after [styleCount]string
}

// NewTheme reads from the environment what the terminal can show.
func NewTheme(getenv func(string) string) *Theme {
	theme := &Theme{ascii: !plain.IsUTF8Locale(getenv)}
	term := getenv("TERM")
	coloured := getenv("NO_COLOR") == "" && term != "dumb" && !strings.HasPrefix(term, "vt1") && !strings.HasPrefix(term, "vt2")
	rich := strings.Contains(term, "256") || getenv("COLORTERM") != ""
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI256)
	for i, look := range looks {
		style := renderer.NewStyle().Bold(look.bold).Reverse(look.reversed)
		switch {
		case coloured && rich && look.of256 != "":
			style = style.Foreground(lipgloss.Color(look.of256))
		case coloured && look.of16 != "":
			style = style.Foreground(lipgloss.Color(look.of16))
		default:
			style = style.Faint(look.faint)
		}
		// Lip Gloss is asked once, because a frame has thousands of spans.
		theme.before[i], theme.after[i], _ = strings.Cut(style.Render("x"), "x")
	}
	return theme
}

// Render returns a frame.
func (t *Theme) Render(lines []Line) string {
	var frame strings.Builder
	for i, line := range lines {
		if i > 0 {
			frame.WriteByte('\n')
		}
		style := Plain
		for _, span := range line {
			if span.style != style {
				frame.WriteString(t.after[style])
				style = span.style
				frame.WriteString(t.before[style])
			}
			if t.ascii && !isASCII(span.text) {
				writeASCII(&frame, span.text)
			} else {
				frame.WriteString(span.text)
			}
		}
		frame.WriteString(t.after[style])
	}
	return frame.String()
}

func writeASCII(frame *strings.Builder, text string) {
	for _, r := range text {
		if glyph, known := asciiGlyphs[r]; known {
			frame.WriteByte(glyph)
		} else if r < 0x80 {
			frame.WriteRune(r)
		} else {
			frame.WriteString(strings.Repeat("?", widthOf(string(r))))
		}
	}
}
