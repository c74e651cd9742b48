package statement

import "slices"

var jumpsOfC = map[string]Jump{
	"break": Break, "continue": Continue, "return": Return, "goto": Goto, "throw": Throw, "longjmp": Throw,
	"exit": Exit, "_exit": Exit, "_Exit": Exit, "quick_exit": Exit, "abort": Exit,
}

type cParser struct {
	tokens
	ends map[int]int // the last token of the statement that begins at one
}

func parseC(text string) (statements []*Statement) {
	p := cParser{withBrackets(tokenize(text, false)), map[int]int{}}
	// From the end, so that each statement finds those within it measured.
	for i, each := range slices.Backward(p.all) {
		if slices.Contains([]string{"if", "for", "while", "switch", "do"}, each.text) {
			p.ends[i] = p.measure(i)
		}
	}
	var open []*Statement
	var openEnds []int
	endsDo := map[int]bool{}
	for i, each := range p.all {
		for len(open) > 0 && openEnds[len(open)-1] < i {
			open, openEnds = open[:len(open)-1], openEnds[:len(open)-1]
		}
		if end, isStatement := p.ends[i]; isStatement && !endsDo[i] {
			test := i
			if each.text == "do" {
				test = p.end(i+1) + 1
				endsDo[test] = true
			}
			s := p.statement(i, test, end)
			statements = append(statements, s)
			open, openEnds = append(open, s), append(openEnds, end)
		}
		if jump := jumpsOfC[each.text]; jump != "" {
			leave(open, jump, jump == Break)
		}
		if each.text == "case" || each.text == "default" {
			addCase(open, each.line)
		}
	}
	return statements
}

// leave notes a jump in the open statements that it leaves.
func leave(open []*Statement, jump Jump, endsSwitch bool) {
	const deepest = 256
	left := open[max(0, len(open)-deepest):]
	for i, s := range slices.Backward(left) {
		if s.Keyword == Switch && endsSwitch {
			left, jump = left[i+1:], Goto
			break
		}
		if s.Keyword == Loop && (jump == Break || jump == Continue) {
			left = left[i+1:]
			break
		}
	}
	for _, s := range left {
		s.noteJump(jump)
	}
}

func addCase(open []*Statement, line int) {
	if len(open) > 0 && open[len(open)-1].Keyword == Switch {
		s := open[len(open)-1]
		s.aliases, s.parts = append(s.aliases, line), append(s.parts, line)
	}
}

// head returns the bracket that opens the condition after a keyword.
func (p cParser) head(keyword int) int {
	if p.is(keyword+1, "constexpr") {
		return keyword + 2
	}
	return keyword + 1
}

func (p cParser) measure(i int) int {
	if p.is(i, "do") {
		return p.end(p.end(i+1) + 1)
	}
	end := p.end(p.closer(p.head(i)) + 1)
	if p.is(i, "if") && p.is(end+1, "else") {
		return p.end(end + 2)
	}
	return end
}

// end returns the last token of the statement that begins at i.
func (p cParser) end(i int) int {
	for p.is(i, "[") { // an attribute
		i = p.closer(i) + 1
	}
	if end, known := p.ends[i]; known {
		return end
	}
	if p.is(i, "try") {
		for i = p.closer(i + 1); p.is(i+1, "catch"); {
			i = p.closer(p.closer(i+2) + 1)
		}
		return min(i, len(p.all)-1)
	}
	if p.is(i, "{") {
		return p.closer(i)
	}
	for i < len(p.all) && !p.is(i, ";") && !p.is(i+1, "}") {
		i = max(p.closer(i), i+1)
	}
	return min(i, len(p.all)-1)
}

func (p cParser) statement(first, test, end int) *Statement {
	test = min(test, len(p.all)-1)
	head := p.head(test)
	s := &Statement{Keyword: Loop, Line: p.at(test).line, First: p.at(first).line, Last: p.at(end).line}
	s.headEnd = max(s.Line, p.at(p.closer(head)).line)
	condition := p.inside(head)
	switch p.at(first).text {
	case "if":
		s.Keyword = If
		if after := p.end(p.closer(head)+1) + 1; p.is(after, "else") {
			s.parts = []int{p.at(after).line}
		}
	case "switch":
		s.Keyword = Switch
	case "for":
		condition = conditionOfFor(condition)
	case "do":
		s.aliases = []int{s.First, p.at(test - 1).line}
	}
	s.Names, s.Test = namesIn(condition, false), joined(condition)
	return s
}

// conditionOfFor returns the middle part, or the range.
func conditionOfFor(head []token) []token {
	find := func(text string) int { return slices.IndexFunc(head, func(t token) bool { return t.text == text }) }
	if find(";") < 0 {
		return head[find(":")+1:]
	}
	head = head[find(";")+1:]
	return head[:max(find(";"), 0)]
}
