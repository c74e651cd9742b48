package pysource

import (
	"regexp"
	"slices"
	"strings"
)

// clauses returns the statement, and the `elif` and `else` that follow it.
func (s *Statement) clauses() []*Statement {
	if s.Parent == nil {
		return []*Statement{s}
	}
	rest := s.Parent.Body[slices.Index(s.Parent.Body, s):]
	count := 1
	for count < len(rest) && s.is("if", "elif", "for", "while", "case") && rest[count].is("elif", "else", "case") {
		count++
	}
	return rest[:count]
}

// End returns the last line of the statement, with its body and any `else`.
func (s *Statement) End() int {
	clauses := s.clauses()
	last := clauses[len(clauses)-1]
	for len(last.Body) > 0 {
		last = last.Body[len(last.Body)-1]
	}
	return last.Last
}

// Jump returns the keyword of the first jump that leaves the statement or its `else`. One that ends the function
// by an exception or an exit counts only if there is no other.
func (s *Statement) Jump() (jump string) {
	var search func(each *Statement, isInLoop bool)
	search = func(each *Statement, isInLoop bool) {
		goesOn := each.is("return") || each.is("break", "continue") && !isInLoop
		hasEnded := jump == "" || jump == "raise" || jump == "exit"
		switch {
		case goesOn && hasEnded, each.is("raise", "exit") && jump == "":
			jump = each.Keyword
		case each.is("assert") && jump == "":
			jump = "raise"
		case !each.is("def", "class"):
			for _, inner := range each.Body {
				search(inner, isInLoop || each.IsLoop())
			}
		}
	}
	for _, clause := range s.clauses() {
		search(clause, false)
	}
	return jump
}

// Loop returns the statement if it is a loop, or else the innermost loop around it in its function, or nil.
func (s *Statement) Loop() *Statement {
	for ; s != nil && !s.is("def", "class"); s = s.Parent {
		if s.IsLoop() {
			return s
		}
	}
	return nil
}

// IsInFinally reports whether it may run while an exception is on its way.
func (s *Statement) IsInFinally() bool {
	for ; s != nil && !s.is("def"); s = s.Parent {
		if s.is("finally") {
			return true
		}
	}
	return false
}

// Calls reports whether the head may call a function.
func (s *Statement) Calls() bool { return call.MatchString(strings.TrimPrefix(s.code, s.Keyword)) }

var call = regexp.MustCompile(`[\w\])]\(`)
