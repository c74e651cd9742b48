package emulator

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// The size of a cell in a picture.
const (
	cellWidth  = 9
	cellHeight = 18
)

// SVG draws the screen as elements for a picture, in a terminal's default colours.
func (t *Terminal) SVG(foreground, background string) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var svg strings.Builder
	for y := range t.screen.Height() {
		for x := 0; x < t.screen.Width(); {
			first, style, text := x, t.screen.CellAt(x, y).Style, ""
			// Each word is placed by itself, so that the grid holds in any font.
			for blank := t.isBlank(x, y); x < t.screen.Width() && t.screen.CellAt(x, y).Style.Equal(&style) && t.isBlank(x, y) == blank; x++ {
				text += t.screen.CellAt(x, y).Content
			}
			fill := hex(style.Fg, foreground)
			if style.Attrs&uv.AttrReverse != 0 {
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, first*cellWidth, y*cellHeight, (x-first)*cellWidth, cellHeight, fill)
				fill = background
			}
			weight := ""
			if style.Attrs&uv.AttrBold != 0 {
				weight = ` font-weight="bold"`
			}
			if strings.TrimSpace(text) != "" {
				fmt.Fprintf(&svg, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`,
					first*cellWidth, y*cellHeight+cellHeight*3/4, (x-first)*cellWidth, fill, weight, html.EscapeString(text))
			}
		}
		svg.WriteByte('\n')
	}
	return svg.String()
}

func (t *Terminal) isBlank(x, y int) bool { return t.screen.CellAt(x, y).Content == " " }

func hex(c color.Color, otherwise string) string {
	if c == nil {
		return otherwise
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

// Picture stacks screens of one size, each from SVG, into a document.
func Picture(width, height int, background string, screens ...string) string {
	const margin, gap = 12, 16
	frameWidth, frameHeight := width*cellWidth+2*margin, height*cellHeight+2*margin
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14.95">`+"\n",
		frameWidth, len(screens)*(frameHeight+gap)-gap)
	for i, screen := range screens {
		top := i * (frameHeight + gap)
		fmt.Fprintf(&svg, `<rect y="%d" width="%d" height="%d" rx="8" fill="%s"/><g transform="translate(%d %d)">`+"\n%s</g>\n",
			top, frameWidth, frameHeight, background, margin, top+margin, screen)
	}
	return svg.String() + "</svg>\n"
}
