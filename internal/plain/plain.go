// Package plain keeps text that comes from a job from acting on a terminal or a shell.
package plain

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text spells out control characters, direction overrides and invalid bytes,
// so that a terminal shows them instead of obeying them.
func Text(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, acts) {
		return s
	}
	var shown strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\t':
			shown.WriteString("    ")
		case size == 1 && (r == utf8.RuneError || acts(r)):
			fmt.Fprintf(&shown, `\x%02x`, s[0])
		case acts(r):
			fmt.Fprintf(&shown, `\u%04x`, r)
		default:
			shown.WriteRune(r)
		}
		s = s[size:]
	}
	return shown.String()
}

// Lines is Text for several lines: it keeps the line breaks.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}

func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// IsUTF8Locale reports whether the user's terminal shows more than ASCII.
func IsUTF8Locale(getenv func(string) string) bool {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

var bareWord = regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`)

// Command writes words so that a POSIX shell reads them back as they are.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !bareWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
