package statement

import (
	"slices"
	"strings"
)

var jumpsOfFortran = map[string]Jump{"exit": Break, "cycle": Continue, "return": Return, "goto": Goto, "go": Goto, "stop": Exit, "error": Exit}

type fortranParser struct {
	statements []*Statement
	open       []*Statement
	isElse     map[*Statement]bool
	labels     map[*Statement]string // at which a loop of the old kind ends
}

func parseFortran(lines []string, isFixedForm bool) []*Statement {
	p := fortranParser{isElse: map[*Statement]bool{}, labels: map[*Statement]string{}}
	for _, sentence := range sentencesOf(lines, isFixedForm) {
		label := ""
		if isNumber(sentence[0]) {
			label, sentence = sentence[0].text, sentence[1:]
		}
		if isNamed := len(sentence) > 2 && sentence[1].text == ":"; isNamed {
			sentence = sentence[2:]
		}
		if len(sentence) == 0 {
			continue
		}
		p.read(withBrackets(sentence))
		for label != "" && len(p.open) > 0 && p.labels[p.open[len(p.open)-1]] == label {
			p.close(Loop, sentence[0].line)
		}
	}
	return p.statements
}

// sentencesOf returns the tokens of each statement, without comments and with its continuation lines.
func sentencesOf(lines []string, isFixedForm bool) (sentences [][]token) {
	const markColumn = 5
	goesOn := false
	for i, line := range lines {
		isComment := isFixedForm && line != "" && strings.ContainsRune("cC*", rune(line[0]))
		if isComment || strings.HasPrefix(line, "#") {
			continue
		}
		if isFixedForm && len(line) > markColumn && line[:markColumn] == "     " && !strings.ContainsRune(" 0\t", rune(line[markColumn])) {
			goesOn, line = true, line[markColumn+1:]
		}
		found := tokenize(line, true)
		for _, each := range found {
			switch each.line = i + 1; {
			case each.text == ";":
				goesOn = false
			case goesOn && len(sentences) > 0:
				sentences[len(sentences)-1] = append(sentences[len(sentences)-1], each)
			default:
				sentences, goesOn = append(sentences, []token{each}), true
			}
		}
		if len(found) > 0 {
			goesOn = endsInAmpersand(line)
		}
	}
	return sentences
}

func endsInAmpersand(line string) bool {
	_, rest, found := strings.Cut(line[max(0, strings.LastIndexByte(line, '&')):], "&")
	rest = strings.TrimSpace(rest)
	return found && (rest == "" || rest[0] == '!' && !strings.HasSuffix(rest, "'") && !strings.HasSuffix(rest, `"`))
}

func (p *fortranParser) read(t tokens) {
	if isAssignment := t.is(t.closer(1)+1, "=") && t.is(1, "(") || t.is(1, "="); isAssignment {
		return
	}
	word, rest := t.at(0).text, 1
	if slices.Contains([]string{"end", "else", "select"}, word) && t.at(1).isName() {
		word, rest = word+t.at(1).text, 2
	}
	line := t.at(0).line
	switch word {
	case "if":
		p.begin(If, t, t.inside(rest), t.closer(rest))
		if then := t.closer(rest) + 1; !t.is(then, "then") {
			p.readJump(t, then)
			p.close(If, t.at(len(t.all)-1).line)
		}
	case "else":
		p.beginElse(line)
	case "elseif":
		p.beginElse(line)
		p.isElse[p.begin(If, t, t.inside(rest), t.closer(rest))] = true
	case "selectcase", "selecttype", "selectrank":
		p.begin(Switch, t, t.inside(rest), t.closer(rest))
	case "case":
		addCase(p.open, line)
	case "do":
		p.beginLoop(t)
	case "endif":
		p.close(If, line)
	case "endselect":
		p.close(Switch, line)
	case "enddo":
		p.close(Loop, line)
	case "end", "endsubroutine", "endfunction", "endprogram":
		p.open = nil // what a preprocessor's alternatives have left
	default:
		p.readJump(t, 0)
	}
}

func (p *fortranParser) begin(keyword Keyword, t tokens, condition []token, headEnd int) *Statement {
	line := t.at(0).line
	s := &Statement{Keyword: keyword, Line: line, First: line, Last: line, Names: namesIn(condition, true), headEnd: max(line, t.at(headEnd).line)}
	s.Test = joined(condition)
	p.statements, p.open = append(p.statements, s), append(p.open, s)
	return s
}

func (p *fortranParser) beginElse(line int) {
	if len(p.open) > 0 {
		p.open[len(p.open)-1].parts = []int{line}
	}
}

func (p *fortranParser) beginLoop(t tokens) {
	control, label := t.all[1:], ""
	if isNumber(t.at(1)) {
		control, label = control[1:], t.at(1).text
	}
	if len(control) > 0 && (control[0].text == "while" || control[0].text == "concurrent") {
		control = control[1:]
	}
	p.labels[p.begin(Loop, t, control, len(t.all)-1)] = label
}

func (p *fortranParser) readJump(t tokens, at int) {
	jump := jumpsOfFortran[t.at(at).text]
	switch isNamed := t.at(at + 1).isName(); {
	case t.is(at, "call") && (t.is(at+1, "exit") || t.is(at+1, "abort")):
		leave(p.open, Exit, false)
	case jump == "" || t.is(at+1, "=") || t.is(at+1, "(") && jump != Goto:
	case isNamed && (jump == Break || jump == Continue):
		for _, s := range p.open { // it may leave any of them
			s.noteJump(jump)
		}
	default:
		leave(p.open, jump, false)
	}
}

// close ends an if together with its chain of else ifs.
func (p *fortranParser) close(keyword Keyword, line int) {
	for len(p.open) > 0 && p.open[len(p.open)-1].Keyword == keyword {
		s := p.open[len(p.open)-1]
		p.open = p.open[:len(p.open)-1]
		s.Last = line
		s.aliases = append(s.aliases, line)
		if !p.isElse[s] {
			return
		}
	}
}
