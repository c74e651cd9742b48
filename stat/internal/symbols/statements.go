package symbols

import (
	"debug/dwarf"
	"slices"
	"sync"

	"unhang/stat/internal/cursor"
)

// Statement is a row of the line table at which the compiler recommends a breakpoint.
// In optimised code several may share an address.
type Statement struct {
	Address      uint64
	File         string
	Line, Column int
}

// lineTable is a unit's. Its parts are read when they are first needed.
type lineTable struct {
	files      []string
	statements func() []Statement // in the table's order
}

// HasLines reports whether the binary has debug information with line numbers.
func (f *File) HasLines() (has bool) {
	Guard(func() { has = len(f.dwarf().sections["line"]) > 0 })
	return has
}

// StatementsOf returns all those of the wanted source files, and whether the binary names any such file.
func (f *File) StatementsOf(wanted func(file string) bool) (found []Statement, isNamed bool) {
	Guard(func() {
		x := f.dwarf()
		for c := cursor.At(x.sections["info"], 0); c.More(); c.Record() {
			table := f.lineTableOf(c.Offset())
			if !slices.ContainsFunc(table.files, wanted) {
				continue
			}
			isNamed = true
			for _, statement := range table.statements() {
				if wanted(statement.File) {
					found = append(found, statement)
				}
			}
		}
	})
	return found, isNamed
}

// Body is the code of a function, with all that is inlined into it.
type Body struct {
	Entry      uint64
	Statements []Statement
	scope      *scope
}

// Covers reports whether an address lies in the function.
func (b Body) Covers(address uint64) bool { return b.scope != nil && b.scope.covers(address) }

// BodyAt is empty for an address without debug information.
func (f *File) BodyAt(address uint64) (body Body) {
	Guard(func() {
		x := f.dwarf()
		offset, known := x.unitOffsetAt(address)
		if !known {
			return
		}
		if body.scope, known = x.unitAt(address).functions.find(address); !known {
			return
		}
		body.Entry = body.scope.ranges[0][0]
		for _, statement := range f.lineTableOf(offset).statements() {
			if body.Covers(statement.Address) {
				body.Statements = append(body.Statements, statement)
			}
		}
	})
	return body
}

func (f *File) lineTableOf(offset uint64) lineTable {
	x := f.dwarf()
	load, _ := x.lineTables.LoadOrStore(offset, sync.OnceValue(func() lineTable {
		table := lineTable{statements: sync.OnceValue(func() []Statement { return f.readStatements(offset) })}
		if u, reader := x.openLines(offset); reader != nil {
			for _, file := range reader.Files() {
				table.files = append(table.files, u.location(Location{}, sourceLine{file: file}).File)
			}
		}
		return table
	}))
	return load.(func() lineTable)()
}

// openLines reads nothing of a unit but its root.
func (x *dwarfIndex) openLines(offset uint64) (*unit, *dwarf.LineReader) {
	data, root := x.openAlone(offset)
	if root == nil {
		return nil, nil
	}
	u := &unit{index: x, data: data, directory: x.text(root, dwarf.AttrCompDir)}
	return u, u.lineReader(root)
}

// row is one of a line table.
type row struct {
	Statement
	isMarked   bool // as the beginning of a statement
	beginsLoop bool // and its line has no mark in that
}

// readRows leaves out the rows of code that the linker has dropped for another unit's copy, and those after
// a sequence's last instruction. A breakpoint there might lie in the middle of something else.
func (x *dwarfIndex) readRows(offset uint64) (rows []row) {
	u, reader := x.openLines(offset)
	if reader == nil {
		return nil
	}
	paths := map[*dwarf.LineFile]string{}
	begins, discarded := true, false
	for entry := (dwarf.LineEntry{}); reader.Next(&entry) == nil; begins = entry.EndSequence {
		if begins {
			owner, known := x.unitOffsetAt(entry.Address)
			discarded = !known || owner != offset
		}
		switch {
		case discarded:
		case entry.EndSequence:
			for len(rows) > 0 && rows[len(rows)-1].Address == entry.Address {
				rows = rows[:len(rows)-1]
			}
		case entry.Line > 0 && entry.File != nil:
			if paths[entry.File] == "" {
				paths[entry.File] = u.location(Location{}, sourceLine{file: entry.File}).File
			}
			rows = append(rows, row{Statement: Statement{entry.Address, paths[entry.File], entry.Line, entry.Column}, isMarked: entry.IsStmt})
		}
	}
	return rows
}

// lineCopy is a line in one function, or in one inlined call of it.
type lineCopy struct {
	file  string
	line  int
	scope *scope
}

// inlinedCall is a call's code within one loop. Part of it may have been moved out of that.
type inlinedCall struct {
	scope    *scope
	loopHead uint64
}

// readStatements gives every copy of a line a statement. In optimised code the compiler may mark none of its rows,
// and the line of an inlined call may have no row at all.
func (f *File) readStatements(offset uint64) (statements []Statement) {
	x := f.dwarf()
	rows := x.readRows(offset)
	if len(rows) == 0 {
		return nil
	}
	u := x.unitAt(rows[0].Address)
	if u == nil {
		return nil
	}
	covered := map[lineCopy]bool{}
	for _, r := range rows {
		for _, s := range u.scopesAt(r.Address) {
			covered[lineCopy{r.File, r.Line, s}] = covered[lineCopy{r.File, r.Line, s}] || r.isMarked
		}
	}
	loops := loops{f, map[*scope]map[uint64]uint64{}}
	loops.markHeads(u, rows)
	begun := map[inlinedCall]bool{}
	var previous []*scope
	for i, r := range rows {
		scopes := u.scopesAt(r.Address)
		for depth := 1; depth < len(scopes); depth++ {
			call := u.location(Location{}, u.callSite(scopes[depth].entry))
			if call.Line == 0 || covered[lineCopy{call.File, call.Line, scopes[depth-1]}] {
				continue
			}
			if key := (inlinedCall{scopes[depth], loops.around(scopes[depth], r.Address)}); !begun[key] {
				begun[key] = true
				column, _ := scopes[depth].entry.Val(dwarf.AttrCallColumn).(int64)
				statements = append(statements, Statement{r.Address, call.File, call.Line, int(column)})
			}
		}
		hasCode := i+1 == len(rows) || rows[i+1].Address != r.Address
		standsIn := hasCode && len(scopes) > 0 && !covered[lineCopy{r.File, r.Line, scopes[len(scopes)-1]}]
		if !r.isMarked && !standsIn && !r.beginsLoop {
			continue
		}
		goesOn := len(statements) > 0 && statements[len(statements)-1].saysTheSame(r.Statement) && slices.Equal(scopes, previous)
		if !goesOn || r.beginsLoop {
			statements = append(statements, r.Statement)
		}
		previous = scopes
	}
	return statements
}

func (s Statement) saysTheSame(other Statement) bool {
	return s.File == other.File && s.Line == other.Line && s.Column == other.Column
}

// scopesAt returns the function at an address, and those that are inlined there, outermost first.
func (u *unit) scopesAt(address uint64) (scopes []*scope) {
	for current, _ := u.functions.find(address); current != nil; {
		scopes = append(scopes, current)
		inner := slices.IndexFunc(current.inlined, func(s *scope) bool { return s.covers(address) })
		if inner < 0 {
			break
		}
		current = current.inlined[inner]
	}
	return scopes
}
