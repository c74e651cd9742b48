package watchdog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var looseContinuation = regexp.MustCompile(`\\[ \t]+\n`)

// decodeText undoes what editors do to a file unseen: byte-order marks, UTF-16,
// other systems' line ends, zero-width spaces and blanks after a last backslash.
func decodeText(data []byte) string {
	text := string(data)
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		text = decodeUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		text = decodeUTF16(data, binary.BigEndian)
	}
	text = strings.NewReplacer("\ufeff", "", "\u200b", "", "\r\n", "\n", "\r", "\n").Replace(text)
	return looseContinuation.ReplaceAllLiteralString(text, continuation)
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	codes := make([]uint16, len(data)/2)
	for i := range codes {
		codes[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(codes))
}

// scanner cuts a file into words. Copying it saves the position.
type scanner struct {
	rest string
	line int
}

const (
	statementEnds = "\n;#"
	continuation  = "\\\n"
)

// closingQuote has the curved ones too, which mail programs and word processors put in.
var closingQuote = map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’", '„': "“"}

var errOpenQuote = errors.New("a quote is never closed; add the closing one")

func isBlank(r rune) bool {
	return r != '\n' && unicode.IsSpace(r)
}

func (s *scanner) take(n int) string {
	taken := s.rest[:n]
	s.rest, s.line = s.rest[n:], s.line+strings.Count(taken, "\n")
	return taken
}

func (s *scanner) skipBlanks() {
	for {
		s.rest = strings.TrimLeftFunc(s.rest, isBlank)
		if !strings.HasPrefix(s.rest, continuation) {
			return
		}
		s.take(len(continuation))
	}
}

// at reports whether the next character after blanks is one of set.
func (s *scanner) at(set string) bool {
	s.skipBlanks()
	return s.rest != "" && strings.IndexByte(set, s.rest[0]) >= 0
}

func (s *scanner) accept(set string) bool {
	found := s.at(set)
	if found {
		s.take(1)
	}
	return found
}

func (s *scanner) atEnd() bool {
	return s.at(statementEnds) || s.rest == ""
}

// nextStatement skips separators and comments. It reports whether the statement's line starts
// with a semicolon, by which whoever knows INI files means to switch it off.
func (s *scanner) nextStatement(startsLine bool) (looksOff bool) {
	for s.at(statementEnds) {
		switch s.take(1) {
		case "#":
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.take(len(comment))
		case "\n":
			startsLine = true
		case ";":
			looksOff = startsLine && !s.atEnd()
		}
	}
	return looksOff
}

func (s *scanner) atQuote() bool {
	s.skipBlanks()
	first, _ := utf8.DecodeRuneInString(s.rest)
	return closingQuote[first] != ""
}

// word reads a bare or quoted word. It is empty if none comes next.
func (s *scanner) word() (string, error) {
	if s.atQuote() {
		return s.quoted()
	}
	for i, r := range s.rest {
		if isBlank(r) || strings.ContainsRune(statementEnds+"=,", r) || strings.HasPrefix(s.rest[i:], continuation) {
			return s.take(i), nil
		}
	}
	return s.take(len(s.rest)), nil
}

// quoted reads a string and returns it without its quotes. It has no escapes and may span lines.
func (s *scanner) quoted() (string, error) {
	opening, size := utf8.DecodeRuneInString(s.rest)
	inside, after, closed := strings.Cut(s.rest[size:], closingQuote[opening])
	if !closed {
		return "", errOpenQuote
	}
	s.take(len(s.rest) - len(after))
	return inside, nil
}

// command reads the rest of a statement for the shell. Quotes stay unless they
// enclose it all. As in the shell, a # inside a word starts no comment.
func (s *scanner) command() (string, error) {
	s.skipBlanks()
	start, whole := s.rest, *s
	if s.atQuote() {
		if command, err := s.word(); err != nil || s.atEnd() {
			return command, err
		}
		*s = whole
	}
	for afterBlank := true; s.rest != ""; {
		c := s.rest[0]
		if c == '\n' || c == ';' || c == '#' && afterBlank {
			break
		}
		afterBlank = c == ' ' || c == '\t'
		switch c {
		case '"', '\'':
			if _, err := s.quoted(); err != nil {
				return "", err
			}
		case '\\':
			s.take(min(2, len(s.rest)))
		default:
			s.take(1)
		}
	}
	return strings.TrimSpace(start[:len(start)-len(s.rest)]), nil
}
