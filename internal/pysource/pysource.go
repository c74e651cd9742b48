// Package pysource reads the statements of a Python file, and the ways between them. Indentation and the first word
// of a line tell all of that, in every version of Python, whereas bytecode changes with each.
package pysource

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// Statement is a simple statement, or one clause of a compound one, such as an `elif` with its block.
type Statement struct {
	First, Last int    // the lines of its head
	Text        string // of those, on one line and without comments
	// Keyword is that of a clause, such as "if" or "def". For a simple statement it is how that leaves:
	// "break", "continue", "return", "raise", "assert", "exit" for a call that ends the process, or nothing.
	Keyword string
	Body    []*Statement
	Parent  *Statement // nil for the module
	// Inline is true for a body on the line of its head, as in `if done: break`. It has no line event of its own.
	Inline bool

	head, code string // Text up to the colon; and that with blanks for the insides of strings
	indent     int
}

// File is a module.
type File struct {
	Module *Statement
	heads  []*Statement // in the order of their lines
}

const (
	largestFile   = 8 << 20
	deepestBlocks = 100 // as in Python
)

// Read parses a file.
func Read(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil, fmt.Errorf("%s is no plain file of up to %d MB", path, largestFile>>20)
	}
	text, err := io.ReadAll(io.LimitReader(file, largestFile))
	return Parse(string(text)), err
}

// Parse takes any text. What Python would refuse gives statements that mean nothing.
func Parse(source string) *File {
	f := &File{Module: &Statement{Keyword: "module", indent: -1}}
	open := []*Statement{f.Module}
	for _, line := range logicalLines(source) {
		for line.indent <= open[len(open)-1].indent {
			open = open[:len(open)-1]
		}
		s, opensBlock := newStatement(line, open[len(open)-1])
		s.Parent.Body = append(s.Parent.Body, s)
		f.heads = append(f.heads, s)
		if opensBlock && len(open) < deepestBlocks {
			open = append(open, s)
		}
	}
	return f
}

var (
	clauseKeyword = regexp.MustCompile(`^(?:async\s+)?(if|elif|else|while|for|try|except|finally|with|def|class|match|case)\b`)
	jumpKeyword   = regexp.MustCompile(`(?:^|;)\s*(break|continue|return|raise|assert)\b`)
	exitCall      = regexp.MustCompile(`(?:^|;)\s*(?:sys\.exit|exit|quit|os\._exit|os\.abort|[\w.]+\.Abort)\s*\(`)
)

func newStatement(line logicalLine, parent *Statement) (s *Statement, opensBlock bool) {
	s = &Statement{First: line.first, Last: line.last, Text: line.text, Parent: parent, head: line.text, code: line.code, indent: line.indent}
	match, colon := clauseKeyword.FindStringSubmatch(line.code), colonOf(line.code)
	if match == nil || colon < 0 {
		s.Keyword = jumpOf(line.code)
		return s, false
	}
	opensBlock = colon == len(line.code)-1
	isOnlyAName := match[1] == "match" && !opensBlock || match[1] == "case" && parent.Keyword != "match"
	if isOnlyAName {
		return s, false
	}
	s.Keyword, s.head, s.code = match[1], line.text[:colon], line.code[:colon]
	if !opensBlock {
		text, code := line.text[colon+1:], line.code[colon+1:]
		s.Body = []*Statement{{First: line.first, Last: line.last, Text: text, Keyword: jumpOf(code), Parent: s, Inline: true, head: text, code: code}}
	}
	return s, opensBlock
}

// colonOf finds the colon that ends the head of a clause, or gives -1.
func colonOf(code string) int {
	depth := 0
	for i := range len(code) {
		depth += bracketDepth(code[i])
		if code[i] == ':' && depth == 0 && !strings.HasPrefix(code[i:], ":=") {
			return i
		}
	}
	return -1
}

func jumpOf(code string) string {
	if match := jumpKeyword.FindStringSubmatch(code); match != nil {
		return match[1]
	}
	if exitCall.MatchString(code) {
		return "exit"
	}
	return ""
}

// At returns the statement that a line event is for, or nil.
func (f *File) At(line int) *Statement {
	at, _ := slices.BinarySearchFunc(f.heads, line, func(s *Statement, line int) int { return s.Last - line })
	if at == len(f.heads) || f.heads[at].First > line {
		return nil
	}
	s := f.heads[at]
	if s.HasInlineBody() && s.is("else", "finally", "try") {
		return s.Body[0]
	}
	return s
}

// CodeFrom returns the first statement with code that has a line, or comes after it; else nil.
func (f *File) CodeFrom(line int) *Statement {
	for _, head := range f.heads {
		if s := f.At(head.First); head.Last >= line && s.HasCode() {
			return s
		}
	}
	return nil
}

// MayKnow is false for a name that the file neither mentions nor can have imported.
func (f *File) MayKnow(name string) bool {
	return slices.ContainsFunc(f.heads, func(s *Statement) bool {
		return strings.HasSuffix(s.code, "import *") || slices.Contains(word.FindAllString(s.Text, -1), name)
	})
}

func (s *Statement) is(keywords ...string) bool { return slices.Contains(keywords, s.Keyword) }

// HasInlineBody reports whether the body is on the line of the head.
func (s *Statement) HasInlineBody() bool { return len(s.Body) > 0 && s.Body[0].Inline }

// IsLoop reports whether it is a `for` or a `while`.
func (s *Statement) IsLoop() bool { return s.is("for", "while") }

// Tests reports whether a condition decides if its body runs.
func (s *Statement) Tests() bool { return s.is("if", "elif", "case") || s.IsLoop() && !s.isEndless() }

var (
	endlessLoop = regexp.MustCompile(`^while\s*\(?\s*(True|1)\s*\)?\s*$`)
	declaration = regexp.MustCompile(`^\s*((global|nonlocal)\b.*|[rRbBuU]{0,2}["'][\s"']*|\.\.\.)$`)
	mayBeElided = regexp.MustCompile(`^\s*pass$`)
	chooses     = regexp.MustCompile(`\b(if|and|or|for)\b`)
	suspends    = regexp.MustCompile(`\b(yield|await)\b`)
)

func (s *Statement) isEndless() bool { return endlessLoop.MatchString(s.code) }

// HasCode reports whether Python has a line event for it, at least from 3.10 on.
func (s *Statement) HasCode() bool {
	return !s.is("else", "finally") && !declaration.MatchString(s.code)
}

// mayBeSilent is true if some version of Python passes it without a line event.
func (s *Statement) mayBeSilent() bool {
	return !s.HasCode() || s.is("try") || s.isEndless() || mayBeElided.MatchString(s.code) || s.is("break", "continue") && s.Inline
}

// Chooses reports whether a part of the head may be skipped, as in `a if c else b`, `c and a` or a comprehension.
func (s *Statement) Chooses() bool { return chooses.MatchString(strings.TrimPrefix(s.code, s.Keyword)) }

// Suspends reports whether it has a `yield` or an `await`.
func (s *Statement) Suspends() bool { return suspends.MatchString(s.code) }

// Contains reports whether another statement is in its body, at any depth.
func (s *Statement) Contains(other *Statement) bool {
	for ; other != nil; other = other.Parent {
		if other.Parent == s {
			return true
		}
	}
	return false
}

// Function returns the function, class or module whose frame runs the statement.
func (s *Statement) Function() *Statement {
	for s.Parent != nil {
		if s = s.Parent; s.is("def", "class") {
			break
		}
	}
	return s
}
