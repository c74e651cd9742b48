package statement

import (
	"slices"
	"strings"
)

const mostNames = 32

var reservedInC = strings.Fields(`and auto bool break char const continue double else false float for if int long not nullptr or return
	short signed sizeof struct this true unsigned void while`)

// namesIn returns the variables in an expression, with their members and simple subscripts. It leaves out the functions of C.
// Fortran's look like elements of arrays, and are left to fail when they are looked up.
func namesIn(expression []token, isFortran bool) (names []string) {
	t := withBrackets(expression)
	for i, each := range expression {
		continuesPath := isSelector(t.at(i-1).text, isFortran)
		isReserved := !isFortran && slices.Contains(reservedInC, each.text) && !t.is(i+1, "->")
		if !each.isName() || continuesPath || isReserved {
			continue
		}
		if path := t.pathAt(i, isFortran); path != "" && !slices.Contains(names, path) && len(names) < mostNames {
			names = append(names, path)
		}
	}
	return names
}

func isSelector(text string, isFortran bool) bool {
	if isFortran {
		return text == "%"
	}
	return text == "." || text == "->" || text == "::"
}

// pathAt gives the object for the call of a method.
func (t tokens) pathAt(i int, isFortran bool) string {
	subscript := "["
	if isFortran {
		subscript = "("
	}
	path, object := t.at(i).text, ""
	if isDereferenced := !isFortran && t.is(i-1, "*") && !t.endsOperand(i-2) && !strings.Contains("[.->(", t.at(i+1).text); isDereferenced {
		return "*" + path
	}
	for i++; ; {
		switch next := t.at(i).text; {
		case isSelector(next, isFortran) && t.at(i+1).isName():
			if next != "::" {
				object = path
			}
			path += next + t.at(i+1).text
			i += 2
		case next == subscript && isSimpleSubscript(t.inside(i)):
			for _, each := range t.all[i : t.closer(i)+1] {
				path += each.text
			}
			i = t.closer(i) + 1
		case next == "(" && !isFortran:
			return object
		default:
			return path
		}
	}
}

func (t tokens) endsOperand(i int) bool {
	before := t.at(i)
	return before.isName() || before.text == ")" || before.text == "]" || isNumber(before)
}

func isNumber(t token) bool { return t.text != "" && '0' <= t.text[0] && t.text[0] <= '9' }

// isSimpleSubscript is true for names and numbers with commas between them.
func isSimpleSubscript(inside []token) bool {
	for i, each := range inside {
		isOperand := each.isName() || isNumber(each)
		if i%2 == 0 && !isOperand || i%2 == 1 && each.text != "," {
			return false
		}
	}
	return len(inside)%2 == 1
}
