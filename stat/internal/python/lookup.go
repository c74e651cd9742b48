package python

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"unhang/stat/internal/variable"
)

// Lookup implements variable.Scope.
func (s *scope) Lookup(path variable.Path) ([]variable.Variable, bool) {
	l, found := s.find(path.Name)
	if !found {
		return nil, false
	}
	l.name = path.Text
	variables, err := s.walk(l, path)
	if err != nil {
		return []variable.Variable{{Name: l.name, Role: l.role, Value: err.Error(), Missing: true}}, true
	}
	return variables, true
}

func (s *scope) find(name string) (local, bool) {
	at := slices.IndexFunc(s.locals, func(l local) bool { return l.name == name })
	// From 3.12 on, a comprehension's variable has a slot, even where the rest of the code means a global by that name.
	if at >= 0 && (s.locals[at].value != 0 || !slices.Contains(s.used, name)) {
		return s.locals[at], true
	}
	if value := valueNamed(s.globals, name); value != 0 {
		return local{attribute{name, value}, variable.Global}, true
	}
	if at >= 0 {
		return s.locals[at], true
	}
	return local{}, false
}

func (s *scope) walk(l local, path variable.Path) (_ []variable.Variable, err error) {
	switch {
	case l.value == 0:
		return nil, errors.New("not assigned")
	case path.Stars > 0:
		return nil, errors.New("not a pointer")
	}
	for i, step := range path.Steps {
		switch isArray := s.classOf(l.value).builtin == arrayType; {
		case isArray:
			v, err := s.partOfArray(l.value, path.Steps[i:])
			v.Name, v.Role = l.name, l.role
			return []variable.Variable{v}, err
		case step.Member != "":
			l.value, err = s.member(l.value, step.Member)
		default:
			l.value, err = s.item(l.value, step.Indexes)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.flatten(l, asked, 0), nil
}

var errComputed = errors.New("it takes Python code to compute, which unhang does not run")

// member returns an attribute that is stored, or a dict's value for a key.
func (s *scope) member(o object, name string) (object, error) {
	c := s.classOf(o)
	stored := s.attributes(o, mostEntries)
	if c.builtin == "dict" || c.builtin == "collections.OrderedDict" {
		stored = append(s.named(s.entries(o, mostEntries)), stored...)
	}
	if value := valueNamed(stored, name); value != 0 {
		return value, nil
	}
	value := s.classAttribute(c, name)
	switch {
	case value == 0:
		return 0, fmt.Errorf("this %s has no %s stored", c.name, name)
	case s.field(s.classOf(value).address, typeGetter) != 0:
		return 0, errComputed
	}
	return value, nil
}

func (s *scope) item(o object, indexes []int64) (object, error) {
	c := s.classOf(o)
	switch {
	case len(indexes) != 1 || c.flags&isHeapType != 0 && c.builtin != "dict" && c.builtin != "tuple":
		return 0, errComputed
	case c.builtin == "list":
		index, err := inBounds(indexes[0], int64(s.field(o, sizeField)))
		return s.listItem(o, index), err
	case c.builtin == "tuple":
		index, err := inBounds(indexes[0], int64(s.field(o, sizeField)))
		return s.tupleItem(o, index), err
	case c.builtin != "dict":
		return 0, errComputed
	}
	for _, e := range s.entries(o, mostEntries) {
		if s.classOf(e.key).builtin == "int" && s.integer(e.key).Number == strconv.FormatInt(indexes[0], 10) {
			return e.value, nil
		}
	}
	return 0, fmt.Errorf("the key %d was not found", indexes[0])
}

// inBounds counts a negative index from the end.
func inBounds(index, length int64) (uint64, error) {
	if length <= 0 || index < -length || index >= length {
		return 0, fmt.Errorf("the index %d is out of bounds: the length is %d", index, length)
	}
	return uint64((index + length) % length), nil
}

func (s *scope) partOfArray(o object, steps []variable.Step) (v variable.Variable, _ error) {
	a, ok := s.array(o)
	if !ok {
		return unreadable, nil
	}
	for i, step := range steps {
		if step.Member == "size" && i == len(steps)-1 {
			v = whole(fmt.Sprint(a.count()))
			v.Type = "int"
			return v, nil
		}
		if step.Member != "" {
			return v, errComputed
		}
		for _, index := range step.Indexes {
			if len(a.shape) == 0 {
				return v, errors.New("the array has fewer dimensions")
			}
			place, err := inBounds(index, a.shape[0])
			if err != nil {
				return v, err
			}
			a = a.at(place)
		}
	}
	if len(a.shape) == 0 && a.isReadable {
		v = s.element(a.data, a.dtype)
		v.Type = "numpy." + a.dtype
		return v, nil
	}
	v = s.describeArray(a, asked)
	v.Type = arrayType
	return v, nil
}
