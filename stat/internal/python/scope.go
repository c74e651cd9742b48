package python

import (
	"slices"
	"strings"

	"unhang/stat/internal/variable"
)

// scope is the variables of one frame.
type scope struct {
	*Interpreter
	locals  []local
	globals []attribute
	used    []string // the names that the code mentions, but for its locals
}

type local struct {
	attribute // whose value is 0 until it is assigned
	role      variable.Role
}

// Scope returns the frame's variables. They can be read for as long as its thread stands still.
// The elements of an array are read only where mayRead allows it.
func (f Frame) Scope(mayRead func(address uint64) bool) variable.Scope {
	p := f.interpreter
	p.mayRead = mayRead
	s := &scope{Interpreter: p, globals: p.named(p.entries(p.word(f.address+p.globals), mostEntries))}
	shape := p.shapeOf(f.code)
	s.used = shape.used
	for i, name := range shape.slots {
		l := local{attribute{name, p.word(f.address+p.locals+8*uint64(i)) &^ referenceTags}, variable.Local}
		if l.value != 0 && shape.isCell(i) && p.classOf(l.value).builtin == "cell" {
			l.value = p.field(l.value, 0)
		}
		if i < shape.arguments {
			l.role = variable.Argument
		}
		s.addLocal(l)
	}
	return s
}

// addLocal joins the two slots that an argument has before 3.11 if an inner function uses it.
func (s *scope) addLocal(l local) {
	at := slices.IndexFunc(s.locals, func(other local) bool { return other.name == l.name })
	switch {
	case at < 0:
		s.locals = append(s.locals, l)
	case s.locals[at].value == 0:
		s.locals[at].value = l.value
	}
}

// codeShape is what a code object says about the variables of its frames.
type codeShape struct {
	slots, used []string
	arguments   int // the first of the slots
	isCell      func(slot int) bool
}

func (p *Interpreter) shapeOf(code object) (shape codeShape) {
	const takesTuple, takesDict, mostSlots = 4, 8, 1024
	count := func(address uint64) int { return int(p.uint(address, 4)) }
	var flags int
	if p.minor < 11 {
		const arguments, keywordArguments, flagsField, used, locals, free, cells = 16, 24, 36, 64, 72, 80, 88
		flags = count(code + flagsField)
		plain := p.names(p.word(code + locals))
		shape = codeShape{
			slots: slices.Concat(plain, p.names(p.word(code+cells)), p.names(p.word(code+free))), used: p.names(p.word(code + used)),
			arguments: count(code+arguments) + count(code+keywordArguments), isCell: func(slot int) bool { return slot >= len(plain) },
		}
	} else {
		// Versions differ in what lies between these fields, but not in their places beside the file name and the first line.
		const used, flagsField, cellOrFree = 16, 32, 0xc0
		flags = count(code + p.headerSize() + flagsField)
		kinds := p.bytes(p.word(code + p.file - 8))
		shape = codeShape{
			slots: p.names(p.word(code + p.file - 16)), used: p.names(p.field(code, used)),
			arguments: count(code+p.firstLine-16) + count(code+p.firstLine-8),
			isCell:    func(slot int) bool { return slot < len(kinds) && kinds[slot]&cellOrFree != 0 },
		}
	}
	shape.arguments += min(1, flags&takesTuple) + min(1, flags&takesDict)
	shape.slots = shape.slots[:min(len(shape.slots), mostSlots)]
	return shape
}

// All implements variable.Scope.
func (s *scope) All(limit int) (found []variable.Variable, more bool) {
	shown := slices.Clone(s.locals)
	for _, name := range s.used {
		isLocal := slices.ContainsFunc(s.locals, func(l local) bool { return l.name == name && l.value != 0 })
		if value := valueNamed(s.globals, name); value != 0 && !isLocal && !strings.HasPrefix(name, "__") {
			shown = append(shown, local{attribute{name, value}, variable.Global})
		}
	}
	for _, l := range shown {
		isHidden := strings.HasPrefix(l.name, ".") // the iterator of a comprehension
		if l.value == 0 || isHidden || l.role != variable.Argument && s.isCode(l.value) {
			continue
		}
		if found = append(found, s.flatten(l, brief, 0)...); len(found) > limit {
			return found[:max(0, limit)], true
		}
	}
	return found, false
}

// isCode is true for what a script imports or defines, which nobody takes for a variable.
func (s *scope) isCode(o object) bool {
	c := s.classOf(o)
	kinds := []string{"module", "type", "function", "builtin_function_or_method", "method", "numpy.ufunc", "numpy._ArrayFunctionDispatcher"}
	return slices.Contains(kinds, c.builtin) || strings.HasSuffix(c.name, "cython_function_or_method")
}

// flatten returns a variable for a value, or one for each of an object's attributes. Those of self go two deep.
func (s *scope) flatten(l local, d detail, depth int) (found []variable.Variable) {
	const mostAttributes = 64
	var attributes []attribute
	if builtin := s.classOf(l.value).builtin; builtin == "object" || builtin == "types.SimpleNamespace" {
		attributes = s.attributes(l.value, mostAttributes)
	}
	v := s.describe(l.value, d)
	v.Name, v.Role = l.name, l.role
	if member, is := s.enumMember(attributes); is {
		v.Value = v.Type + "." + member
		return []variable.Variable{v}
	}
	goesDeeper := depth == 0 || depth == 1 && strings.HasPrefix(l.name, "self.")
	for _, a := range attributes {
		isPrivate := strings.HasPrefix(a.name, "_") && l.name != "self" && d != asked
		if goesDeeper && !isPrivate && !s.isCode(a.value) && len(found) < mostAttributes {
			found = append(found, s.flatten(local{attribute{l.name + "." + a.name, a.value}, l.role}, brief, depth+1)...)
		}
	}
	if len(found) == 0 {
		return []variable.Variable{v}
	}
	return found
}

func (s *scope) enumMember(attributes []attribute) (name string, is bool) {
	text := valueNamed(attributes, "_name_")
	if text == 0 || valueNamed(attributes, "_value_") == 0 || s.classOf(text).name != "str" {
		return "", false
	}
	return s.startOfText(text, longestName), true
}
