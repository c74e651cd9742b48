package statement

import (
	"regexp"
	"strings"
)

type token struct {
	text string
	line int
}

func (t token) isName() bool {
	return t.text != "" && (t.text[0] == '_' || 'a' <= t.text[0]|0x20 && t.text[0]|0x20 <= 'z')
}

// These are tried at the start of the text. A comment and a directive are skipped whole.
var (
	tokenOfC = regexp.MustCompile(`^(?:(\s+|//.*|/\*(?s:.*?)\*/|#(?:\\\r?\n|.)*)|R"\w*\((?s:.*?)\)\w*"|"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` +
		`\.?\d(?:[eEpP][-+]|[\w.'])*|\w+|->|::|(?s:.))`)
	tokenOfFortran = regexp.MustCompile(`^(?:(\s+|!.*|&)|"[^"\n]*"|'[^'\n]*'|\.[A-Za-z]+\.|\d+(?:\.\d+)?(?:\.?[eEdD][-+]?\d+)?(?:_\w+)?|\w+|::|(?s:.))`)
)

// tokenize gives Fortran in lower case.
func tokenize(text string, isFortran bool) (tokens []token) {
	pattern := tokenOfC
	if isFortran {
		pattern, text = tokenOfFortran, strings.ToLower(text)
	}
	for line := 1; text != ""; {
		length, isSkipped := simpleToken(text)
		if length == 0 {
			match := pattern.FindStringSubmatchIndex(text)
			length, isSkipped = match[1], match[2] >= 0
		}
		if !isSkipped {
			tokens = append(tokens, token{text[:length], line})
		}
		line += strings.Count(text[:length], "\n")
		text = text[length:]
	}
	return tokens
}

// simpleToken spares most tokens the slow patterns. It returns 0 for the others.
func simpleToken(text string) (length int, isSkipped bool) {
	switch {
	case strings.IndexByte(" \t\r\n", text[0]) >= 0:
		return 1, true
	case strings.IndexByte("(){}[],;=+*<>%", text[0]) >= 0:
		return 1, false
	case token{text: text}.isName() && !strings.HasPrefix(text, `R"`):
		for length < len(text) && (token{text: text[length:]}.isName() || '0' <= text[length] && text[length] <= '9') {
			length++
		}
	}
	return length, false
}

func joined(all []token) string {
	var text strings.Builder
	for i, each := range all {
		if i > 0 && (each.isName() || isNumber(each)) && (all[i-1].isName() || isNumber(all[i-1])) {
			text.WriteByte(' ')
		}
		text.WriteString(each.text)
	}
	return text.String()
}

// tokens can be read past their end.
type tokens struct {
	all     []token
	closers map[int]int // by the place of the opening bracket
}

func withBrackets(all []token) tokens {
	t := tokens{all, map[int]int{}}
	open := map[string][]int{}
	for i, each := range all {
		opener, closes := map[string]string{")": "(", "]": "[", "}": "{"}[each.text]
		if waiting := open[opener]; closes && len(waiting) > 0 {
			t.closers[waiting[len(waiting)-1]] = i
			open[opener] = waiting[:len(waiting)-1]
		} else if strings.Contains("([{", each.text) {
			open[each.text] = append(open[each.text], i)
		}
	}
	return t
}

func (t tokens) at(i int) token {
	if i < 0 || i >= len(t.all) {
		return token{}
	}
	return t.all[i]
}

func (t tokens) is(i int, text string) bool { return t.at(i).text == text }

// closer returns i itself unless a bracket opens there that is closed.
func (t tokens) closer(i int) int { return max(i, t.closers[i]) }

// inside returns what lies between a bracket and its closer.
func (t tokens) inside(i int) []token {
	if t.closer(i) == i {
		return nil
	}
	return t.all[i+1 : t.closer(i)]
}
