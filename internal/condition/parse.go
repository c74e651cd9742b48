package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unhang/internal/statement"
)

// How tightly operators bind, the loosest first.
const (
	either = iota + 1
	both
	comparing
	adding
	multiplying
	prefixed
)

var precedences = map[string]int{
	"||": either, "&&": both,
	"==": comparing, "!=": comparing, "<": comparing, "<=": comparing, ">": comparing, ">=": comparing,
	"+": adding, "-": adding, "*": multiplying, "/": multiplying, "%": multiplying,
}

// longest also bounds the parser's recursion.
const longest = 500

// Parse reads the condition of a breakpoint in a source file. In Fortran, `t%x` is a member and `a(i)` an element.
func Parse(file, text string) (*Condition, error) {
	if len(text) > longest {
		return nil, fmt.Errorf("it is longer than %d characters", longest)
	}
	tokens, err := split(text)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens, fortran: statement.IsFortran(file)}
	root := p.expression(either)
	if p.peek() != "" {
		p.fail("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Condition{root, p.names}, nil
}

// parser keeps its first error. What it returns after that means nothing.
type parser struct {
	tokens  []string
	fortran bool
	names   []string
	err     error
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 || p.err != nil {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) take() string {
	next := p.peek()
	if next != "" {
		p.tokens = p.tokens[1:]
	}
	return next
}

func (p *parser) accept(token string) bool {
	return p.peek() == token && p.take() != ""
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail(token)
	}
}

func (p *parser) fail(wanted string) {
	switch {
	case p.err != nil:
	case p.peek() == "":
		p.err = fmt.Errorf("it ends where %s should follow", wanted)
	default:
		p.err = fmt.Errorf("it has %s where %s should be", p.peek(), wanted)
	}
}

func (p *parser) expression(loosest int) expression {
	left := p.operand()
	for precedences[p.peek()] >= loosest {
		operator := p.take()
		left = binary(operator, left, p.expression(precedences[operator]+1))
		if precedences[operator] == comparing && precedences[p.peek()] == comparing {
			p.err = errors.New("it chains comparisons; join them with &&")
		}
	}
	return left
}

func (p *parser) operand() expression {
	switch {
	case p.accept("not"):
		return unary(p.expression(comparing), not)
	case p.accept("!"):
		return unary(p.expression(prefixed), not)
	case p.accept("-"):
		return unary(p.expression(prefixed), negative)
	case p.accept("("):
		defer p.expect(")")
		return p.expression(either)
	case p.accept("*"):
		return p.variable("*")
	case isLiteral(p.peek()):
		value, err := parseLiteral(p.take())
		p.err = err
		return constant(value)
	case isName(p.peek()) && len(p.tokens) > 1 && p.tokens[1] == "(":
		return p.call()
	case isName(p.peek()):
		return p.variable("")
	}
	p.fail("a number or a variable")
	return nil
}

func (p *parser) call() expression {
	name := strings.ToLower(p.peek())
	function, known := functions[name]
	switch {
	case known, name == "mod":
		p.tokens = p.tokens[2:]
	case p.fortran:
		return p.variable("")
	default:
		p.err = fmt.Errorf("it cannot call %s; there are only abs, isnan and mod", p.peek())
		return nil
	}
	defer p.expect(")")
	argument := p.expression(either)
	if known {
		return unary(argument, function)
	}
	p.expect(",")
	return binary("%", argument, p.expression(either))
}

// path is a variable with its members and subscripts.
type path []piece

// piece is a text, or else a subscript that has to be worked out.
type piece struct {
	text      string
	subscript expression
}

func (p *parser) variable(prefix string) expression {
	name := p.name()
	if !slices.Contains(p.names, name) {
		p.names = append(p.names, name)
	}
	pieces := path{{text: prefix + name}}
	for {
		switch next := p.peek(); {
		case next == ".", next == "->", next == "%" && p.fortran:
			pieces = append(pieces, piece{text: p.take() + p.name()})
		case next == "[":
			pieces = append(pieces, p.subscripts("]")...)
		case next == "(" && p.fortran:
			pieces = append(pieces, p.subscripts(")")...)
		default:
			return pieces.value
		}
	}
}

func (p *parser) name() string {
	if !isName(p.peek()) {
		p.fail("a name")
	}
	return p.take()
}

func (p *parser) subscripts(closing string) (pieces path) {
	for more := true; more; more = p.peek() == "," {
		pieces = append(pieces, piece{text: p.take()})
		if isKey := strings.IndexAny(p.peek(), `"'`) == 0; isKey {
			pieces = append(pieces, piece{text: p.take()})
		} else {
			pieces = append(pieces, piece{subscript: p.expression(either)})
		}
	}
	p.expect(closing)
	return append(pieces, piece{text: closing})
}

func (pieces path) value(read Reader) (number, error) {
	var text strings.Builder
	for _, next := range pieces {
		text.WriteString(next.text)
		if next.subscript == nil {
			continue
		}
		index, err := next.subscript(read)
		if err != nil {
			return number{}, err
		}
		if !index.isWhole {
			return number{}, fmt.Errorf("the subscript %g is no whole number", index.real)
		}
		fmt.Fprint(&text, index.integer)
	}
	value, err := read(text.String())
	if err != nil {
		return number{}, err
	}
	return parseNumber(value)
}
