package condition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// In `1.eq.n` the point belongs to the operator.
	wholeBeforeOperator = regexp.MustCompile(`^(\d+)\.[A-Za-z]{2,3}\.`)
	token               = regexp.MustCompile(`^(?:` +
		`0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?(?:_\w+|[fFuUlL]+)?` + // a number
		`|(?i:\.(?:eq|ne|lt|le|gt|ge|and|or|not|true|false)\.)` +
		`|[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*` + // a name
		`|"[^"]*"|'[^']*'` + // the key of a dictionary
		`|->|==|!=|/=|<=|>=|&&|\|\||[-+*/%<>!()\[\],.])`)
)

// spellings has the other languages' words for C's operators. Their `not` binds less tightly than C's.
var spellings = map[string]string{
	".eq.": "==", ".ne.": "!=", "/=": "!=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">=",
	".and.": "&&", "and": "&&", ".or.": "||", "or": "||", ".not.": "not",
	".true.": "1", "true": "1", ".false.": "0", "false": "0",
}

func split(text string) (tokens []string, err error) {
	for text = strings.TrimSpace(text); text != ""; {
		next := token.FindString(text)
		if match := wholeBeforeOperator.FindStringSubmatch(text); match != nil {
			next = match[1]
		}
		switch {
		case next == "" && text[0] == '=':
			return nil, fmt.Errorf("%q does not compare; write ==", "=")
		case next == "":
			return nil, fmt.Errorf("cannot read %q", text)
		}
		text = strings.TrimSpace(text[len(next):])
		if usual, known := spellings[strings.ToLower(next)]; known {
			next = usual
		}
		tokens = append(tokens, next)
	}
	return tokens, nil
}

func isName(token string) bool {
	return token != "" && (token[0] == '_' || 'a' <= token[0]|0x20 && token[0]|0x20 <= 'z')
}

func isLiteral(token string) bool {
	return strings.IndexAny(strings.TrimPrefix(token, "."), "0123456789") == 0
}

// parseLiteral drops C's suffixes and Fortran's kinds, as in 1e-3f and 1d-3 and 1.0_dp.
func parseLiteral(token string) (number, error) {
	text := strings.ToLower(token)
	if strings.HasPrefix(text, "0x") {
		value, err := strconv.ParseInt(text, 0, 64)
		return whole(value), err
	}
	text, _, _ = strings.Cut(text, "_")
	return parseNumber(strings.ReplaceAll(strings.TrimRight(text, "ful"), "d", "e"))
}
