// Package draw holds styled lines of text and lays them out. All text enters a
// Line through plain.Text, so nothing that a pane shows can act on the terminal.
package draw

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"unhang/internal/plain"
)

type span struct {
	text  string
	width int
	style Style
}

// Line is one row of styled text. Its methods leave it as it is.
type Line []span

// Text starts a line.
func Text(style Style, text string) Line { return Line(nil).Add(style, text) }

// Textf starts a line with formatted text.
func Textf(style Style, format string, values ...any) Line {
	return Text(style, fmt.Sprintf(format, values...))
}

// Add returns the line with more text.
func (l Line) Add(style Style, text string) Line {
	if text == "" {
		return l
	}
	text = plain.Text(text)
	return append(slices.Clip(l), span{text, widthOf(text), style})
}

// Addf is Add with formatting.
func (l Line) Addf(style Style, format string, values ...any) Line {
	return l.Add(style, fmt.Sprintf(format, values...))
}

// Join puts lines end to end.
func Join(lines ...Line) Line { return slices.Concat(lines...) }

// Repeat returns a line of one of unhang's own glyphs.
func Repeat(style Style, glyph string, count int) Line {
	if count <= 0 {
		return nil
	}
	return Line{{strings.Repeat(glyph, count), count, style}}
}

// Width returns how many cells the line takes.
func (l Line) Width() (width int) {
	for _, span := range l {
		width += span.width
	}
	return width
}

func (l Line) String() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.text)
	}
	return text.String()
}

// Cut returns the cells from one column up to another.
func (l Line) Cut(from, to int) (cut Line) {
	for _, s := range l {
		if first, last := max(from, 0), min(to, s.width); first == 0 && last == s.width {
			cut = append(cut, s)
		} else if first < last {
			// A wide character that straddles the start is kept whole, so the end is measured from it.
			text := ansi.Truncate(ansi.TruncateLeft(s.text, first, ""), last-first, "")
			cut = append(cut, span{text, widthOf(text), s.style})
		}
		from, to = from-s.width, to-s.width
	}
	return cut
}

// Clip shortens the line to at most this width, and shows that it did.
func (l Line) Clip(width int) Line {
	if l.Width() <= width {
		return l
	}
	return Join(l.Cut(0, width-1), Repeat(Faint, "…", min(1, width)))
}

// Fit clips or pads the line to exactly this width.
func (l Line) Fit(width int) Line {
	l = l.Clip(width)
	return Join(l, Repeat(Plain, " ", width-l.Width()))
}

// Spread puts one line at the left and one at the right. The left one yields if both do not fit.
func Spread(left, right Line, width int) Line {
	if right = right.Clip(width); len(right) == 0 {
		return left.Fit(width)
	}
	return Join(left.Clip(width-right.Width()-1).Fit(width-right.Width()), right)
}

// Restyle returns the whole line in one style.
func (l Line) Restyle(style Style) Line {
	l = slices.Clone(l)
	for i := range l {
		l[i].style = style
	}
	return l
}

// Contains reports whether the line holds the text, in either case.
func (l Line) Contains(text string) bool {
	return strings.Contains(strings.ToLower(l.String()), strings.ToLower(text))
}

// Mark shows where the line holds the text, in either case.
func (l Line) Mark(text string) Line {
	if text == "" {
		return l
	}
	pieces, width, column := strings.Split(strings.ToLower(l.String()), strings.ToLower(text)), widthOf(text), 0
	for _, before := range pieces[:len(pieces)-1] {
		column += widthOf(before)
		l = Join(l.Cut(0, column), l.Cut(column, column+width).Restyle(Match), l.Cut(column+width, l.Width()))
		column += width
	}
	return l
}

// Wrap breaks the line at spaces. Lines after the first start with indent spaces.
// It clips what would fill several screens, since each row costs a pass over the rest.
func (l Line) Wrap(width, indent int) (lines []Line) {
	const mostRows = 200
	l, indent = l.Clip(mostRows*width), min(indent, width/2)
	for width > 3 && l.Width() > width {
		head := l.Cut(0, width+1).String()
		end, skip := widthOf(head[:max(0, strings.LastIndexByte(head, ' '))]), 1
		if end <= indent {
			end, skip = l.Cut(0, width).Width(), 0
		}
		lines, l = append(lines, l.Cut(0, end)), Join(Repeat(Plain, " ", indent), l.Cut(end+skip, l.Width()))
	}
	return append(lines, l)
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return false
		}
	}
	return true
}

func widthOf(text string) int {
	if isASCII(text) {
		return len(text)
	}
	return ansi.StringWidth(text)
}
