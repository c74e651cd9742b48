package variables

import (
	"cmp"
	"slices"
	"strings"

	"unhang/internal/rankset"
)

// Merge joins the tables of different ranks.
func Merge(tables ...Table) Table {
	m := newMerger()
	for _, table := range tables {
		m.addTable(table)
	}
	return m.finish()
}

// call is one activation of a function, at any line.
type call struct {
	function, file string
	depth          int
}

func (f Frame) call() call { return call{f.Function, f.File, f.Depth} }

type frameKey struct {
	call
	line int
}

// variableKey lacks the type, since in Python that can differ from rank to rank.
type variableKey struct {
	call
	name string
}

func (v Variable) key() variableKey { return variableKey{call{v.Function, v.File, v.Depth}, v.Name} }

// merger keeps frames and variables in the order in which it meets them.
type merger struct {
	ranks   []rankset.Set
	unread  valueSet
	partial bool
	missing string

	frames     []Frame
	frameRanks [][]rankset.Set
	frameAt    map[frameKey]int

	variables  []Variable
	values     []valueSet
	variableAt map[variableKey]int
}

func newMerger() *merger {
	return &merger{frameAt: map[frameKey]int{}, variableAt: map[variableKey]int{}}
}

func (m *merger) addTable(table Table) {
	m.ranks = append(m.ranks, table.Ranks)
	m.partial = m.partial || table.Partial
	m.missing = cmp.Or(m.missing, table.Missing)
	for _, value := range table.Unread {
		m.unread.add(value)
	}
	for _, frame := range table.Frames {
		m.addFrame(frame)
	}
	for _, variable := range table.Variables {
		m.addVariable(variable)
	}
}

func (m *merger) addFrame(frame Frame) {
	key := frameKey{frame.call(), frame.Line}
	at, known := m.frameAt[key]
	if !known {
		if len(m.frames) == mostFrames {
			m.partial = true
			return
		}
		at = len(m.frames)
		m.frameAt[key] = at
		m.frames = append(m.frames, frame)
		m.frameRanks = append(m.frameRanks, nil)
	}
	m.frames[at].Level = min(m.frames[at].Level, frame.Level)
	m.frameRanks[at] = append(m.frameRanks[at], frame.Ranks)
}

func (m *merger) addVariable(variable Variable) {
	at, known := m.variableAt[variable.key()]
	if !known {
		if len(m.variables) == mostVariables {
			m.partial = true
			return
		}
		at = len(m.variables)
		m.variableAt[variable.key()] = at
		m.variables = append(m.variables, variable)
		m.values = append(m.values, valueSet{})
	}
	merged := &m.variables[at]
	merged.Type = joinTypes(merged.Type, variable.Type)
	merged.UsedIn = withNew(merged.UsedIn, variable.UsedIn, mostUsers)
	for _, value := range variable.Values {
		m.values[at].add(value)
	}
}

func joinTypes(a, b string) string {
	const separator, mostTypes = " | ", 4
	if a == b || a == "" || b == "" {
		return cmp.Or(a, b)
	}
	return strings.Join(withNew(strings.Split(a, separator), strings.Split(b, separator), mostTypes), separator)
}

// withNew leaves the list that it is given as it is.
func withNew(list, more []string, most int) []string {
	for _, item := range more {
		if len(list) < most && !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

func (m *merger) finish() Table {
	table := Table{Ranks: rankset.Set{}.Union(m.ranks...), Frames: m.frames, Variables: m.variables, Partial: m.partial}
	if len(table.Variables) == 0 {
		table.Missing = m.missing
	} else if m.missing != "" {
		table.Partial = true
	}
	table.Unread = m.unread.list()
	table.Unread = table.Unread[:min(len(table.Unread), mostValues)]
	for i := range table.Frames {
		table.Frames[i].Ranks = rankset.Set{}.Union(m.frameRanks[i]...)
	}
	for i := range table.Variables {
		table.Variables[i].Values = m.values[i].list()
	}
	return table.within(inDetail)
}

// valueSet joins the ranks of equal values.
type valueSet struct {
	values []Value
	ranks  [][]rankset.Set
	at     map[valueKey]int
}

type valueKey struct {
	text        string
	nan, absent bool
	spread      *Spread
}

func (s *valueSet) add(value Value) {
	key := valueKey{value.Text, value.NaN, value.Absent, value.Spread}
	at, known := s.at[key]
	if !known {
		if s.at == nil {
			s.at = map[valueKey]int{}
		}
		at = len(s.values)
		s.at[key] = at
		s.values = append(s.values, value)
		s.ranks = append(s.ranks, nil)
	}
	s.ranks[at] = append(s.ranks[at], value.Ranks)
}

func (s *valueSet) list() []Value {
	for i := range s.values {
		s.values[i].Ranks = rankset.Set{}.Union(s.ranks[i]...)
	}
	sortByRank(s.values)
	return s.values
}
