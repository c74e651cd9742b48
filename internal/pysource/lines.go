package pysource

import "strings"

// logicalLine is one or more lines of a file that Python reads as one.
type logicalLine struct {
	first, last int
	indent      int
	text        string // without comments and line breaks
	code        string // the same, with a blank for each byte within a string
}

// scanner splits a file into logical lines.
type scanner struct {
	source     string
	at, line   int
	text, code []byte
}

func logicalLines(source string) (lines []logicalLine) {
	s := scanner{source: strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n"), line: 1}
	for s.at < len(s.source) {
		if line := s.next(); line.text != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *scanner) next() logicalLine {
	line := logicalLine{indent: s.indentation(), first: s.line}
	s.text, s.code = s.text[:0], s.code[:0]
	for brackets := 0; s.at < len(s.source) && (s.source[s.at] != '\n' || brackets > 0); {
		switch letter := s.source[s.at]; letter {
		case '#':
			comment, _, _ := strings.Cut(s.source[s.at:], "\n")
			s.at += len(comment)
		case '"', '\'':
			s.quoted()
		case '\\', '\n':
			s.continueLine()
		default:
			brackets += bracketDepth(letter)
			s.take(letter)
		}
	}
	line.last = s.line
	s.at++
	s.line++
	line.text = strings.TrimRight(string(s.text), " \t")
	line.code = string(s.code[:len(line.text)])
	return line
}

func bracketDepth(letter byte) int {
	switch letter {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

func (s *scanner) indentation() (width int) {
	for ; s.at < len(s.source); s.at++ {
		switch s.source[s.at] {
		case ' ':
			width++
		case '\t':
			width += 8 - width%8
		case '\f':
			width = 0
		default:
			return width
		}
	}
	return width
}

// take passes one byte, which shows in the code as given.
func (s *scanner) take(inCode byte) {
	letter := s.source[s.at]
	if letter == '\n' {
		s.line++
		letter = ' '
	}
	s.text = append(s.text, letter)
	s.code = append(s.code, inCode)
	s.at++
}

func (s *scanner) continueLine() {
	if s.source[s.at] == '\\' {
		s.at++
	}
	if s.at < len(s.source) && s.source[s.at] == '\n' {
		s.take(' ')
		s.indentation()
	}
}

func (s *scanner) quoted() {
	quote := s.source[s.at : s.at+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s.source[s.at:], triple) {
		quote = triple
	}
	takeQuote := func() {
		for range len(quote) {
			s.take(quote[0])
		}
	}
	for takeQuote(); s.at < len(s.source); s.take(' ') {
		switch {
		case strings.HasPrefix(s.source[s.at:], quote):
			takeQuote()
			return
		case s.source[s.at] == '\n' && len(quote) == 1:
			return
		case s.source[s.at] == '\\' && s.at+1 < len(s.source):
			s.take(' ')
		}
	}
}
