// Package source highlights the lines of a program.
package source

import (
	"embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"unhang/ui/tui/draw"
)

// The definitions are Chroma's own, under the licence beside them. Its package
// of lexers would parse hundreds whenever unhang starts, on every node.
//
//go:embed lexers/*.xml
var definitions embed.FS

var c, cpp, fortran, python = load("c"), load("cpp"), load("fortran"), load("python")

func load(name string) func() chroma.Lexer {
	return sync.OnceValue(func() chroma.Lexer { return chroma.MustNewXMLLexer(definitions, "lexers/"+name+".xml") })
}

func lexerFor(file string) chroma.Lexer {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".c":
		return c()
	case ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".cu", ".tcc":
		return cpp()
	case ".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08":
		return fortran()
	case ".py":
		return python()
	}
	return nil
}

const (
	largestFile = 8 << 20
	// reach is how far from a line Around goes.
	reach = 200
	// longestLine keeps generated code from stalling the lexer.
	longestLine = 500
)

// Read returns the lines of a file on disk by number, or nil.
func Read(file string) map[int]string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil
	}
	text, _ := os.ReadFile(file) // a file that cannot be read has no lines
	lines := map[int]string{}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		lines[len(lines)+1] = strings.TrimRight(line, "\r\n")
	}
	return lines
}

// Around highlights the lines of a file that are near one of them and follow on from it.
// It returns the number of the first.
func Around(file string, lines map[int]string, line int) (first int, highlighted []draw.Line) {
	numbers := slices.Sorted(maps.Keys(lines))
	at, found := slices.BinarySearch(numbers, line)
	if !found {
		return 0, nil
	}
	var texts []string
	for i, number := range numbers {
		if number-line == i-at && max(i-at, at-i) <= reach {
			if texts = append(texts, lines[number][:min(len(lines[number]), longestLine)]); first == 0 {
				first = number
			}
		}
	}
	return first, highlight(lexerFor(file), texts)
}

func highlight(lexer chroma.Lexer, texts []string) []draw.Line {
	lines := make([]draw.Line, len(texts))
	for i, text := range texts {
		lines[i] = draw.Text(draw.Plain, text)
	}
	if lexer == nil {
		return lines
	}
	// The default options would turn a carriage return into a line of its own.
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, strings.Join(texts, "\n")+"\n")
	if err != nil {
		return lines
	}
	for i, tokens := range chroma.SplitTokensIntoLines(tokens.Tokens()) {
		if i < len(lines) {
			lines[i] = nil
			for _, token := range tokens {
				lines[i] = lines[i].Add(styleOf(token), strings.TrimSuffix(token.Value, "\n"))
			}
		}
	}
	return lines
}

func styleOf(token chroma.Token) draw.Style {
	switch {
	case token.Type.InCategory(chroma.Keyword), token.Type.InSubCategory(chroma.CommentPreproc):
		return draw.Keyword
	case token.Type.InCategory(chroma.Comment):
		return draw.Comment
	case token.Type.InCategory(chroma.Literal):
		return draw.Literal
	case strings.HasPrefix(strings.ToUpper(token.Value), "MPI_"):
		return draw.Call
	}
	return draw.Plain
}
