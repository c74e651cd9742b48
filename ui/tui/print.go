package tui

import (
	"strings"
	"unicode"

	"unhang/stat"
	"unhang/ui/tui/panes"
)

// print puts variables at the top of the Variables pane, which reads them.
func (m *model) print(arguments string) error {
	names := splitNames(arguments)
	if len(names) == 0 {
		m.scene.Printed = nil
		return nil
	}
	for _, name := range names {
		if err := stat.CheckPath(name); err != nil && m.scene.Running() {
			return err
		}
	}
	m.scene.Printed = &panes.Printed{Names: names}
	m.focusNamed("variables")
	return nil
}

// splitNames splits at spaces and commas, but for those in brackets, as in a(3, 2).
func splitNames(text string) (names []string) {
	var name strings.Builder
	depth := 0
	for _, r := range text + " " {
		switch r {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if separates := depth <= 0 && (unicode.IsSpace(r) || r == ','); !separates {
			name.WriteRune(r)
		} else if name.Len() > 0 {
			names = append(names, name.String())
			name.Reset()
		}
	}
	if unclosed := strings.TrimSpace(name.String()); unclosed != "" {
		names = append(names, unclosed)
	}
	return names
}
