package symbols

import (
	"cmp"
	"debug/dwarf"
	"path/filepath"
	"slices"
	"strings"

	"unhang/stat/internal/cursor"
)

// unit is a parsed compile unit. It does not change afterwards.
type unit struct {
	index     *dwarfIndex
	data      *dwarf.Data
	directory string
	fortran   bool
	files     []*dwarf.LineFile
	lines     spans[sourceLine]
	functions spans[*scope]
	tailCalls []tailCall
}

type sourceLine struct {
	file *dwarf.LineFile
	line int
}

// scope is the code of a function, or of one inlined call.
type scope struct {
	entry    *dwarf.Entry
	ranges   [][2]uint64
	inlined  []*scope
	function *scope // the one that it lies in, or itself
}

func (s *scope) covers(address uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}

// The values of DW_AT_language for Fortran 77, 90, 95, 2003, 2008 and 2018.
var fortranLanguages = []int64{0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d}

func parseUnit(index *dwarfIndex, data *dwarf.Data, root *dwarf.Entry) *unit {
	language, _ := root.Val(dwarf.AttrLanguage).(int64)
	u := &unit{index: index, data: data, directory: index.text(root, dwarf.AttrCompDir), fortran: slices.Contains(fortranLanguages, language)}
	u.readLines(root)
	u.readScopes(root)
	return u
}

// hasSaneCounts checks the numbers of directories and files in a DWARF 5 line table.
// debug/dwarf allocates for whatever they say, and no program recovers from that.
func hasSaneCounts(lineSection []byte, offset uint64) bool {
	const formString, formStrp, formLineStrp = 0x08, 0x0e, 0x1f
	c, offsetSize := cursor.At(lineSection, offset).Record()
	if version := c.Uint(2); version < 5 {
		return !c.Failed()
	}
	c.Bytes(2 + offsetSize + 5) // up to the first special opcode
	c.Bytes(c.Uint(1) - 1)      // lengths of the standard opcodes
	readForms := func() (forms []uint64) {
		for range c.Uint(1) {
			c.ULEB() // what the field means
			forms = append(forms, c.ULEB())
		}
		return forms
	}
	forms := readForms()
	if len(forms) != 1 || !slices.Contains([]uint64{formString, formStrp, formLineStrp}, forms[0]) {
		return false // a directory is just a path
	}
	for directories := c.ULEB(); directories > 0 && !c.Failed(); directories-- {
		if forms[0] == formString {
			c.CString()
		} else {
			c.Bytes(offsetSize)
		}
	}
	readForms()
	c.Bytes(c.ULEB()) // each file takes at least a byte
	return !c.Failed()
}

// lineReader is nil for a unit without a sound line table.
func (u *unit) lineReader(root *dwarf.Entry) *dwarf.LineReader {
	if offset, _ := root.Val(dwarf.AttrStmtList).(int64); !hasSaneCounts(u.index.sections["line"], uint64(offset)) {
		return nil
	}
	// Given the directory, debug/dwarf would prefix it to some paths and not to others.
	bare := *root
	bare.Field = slices.DeleteFunc(slices.Clone(root.Field), func(f dwarf.Field) bool { return f.Attr == dwarf.AttrCompDir })
	reader, err := u.data.LineReader(&bare)
	if reader == nil || err != nil {
		return nil
	}
	u.mendMainFile(root, reader.Files())
	return reader
}

// mendMainFile is for clang, which may list the unit's own file by its absolute path. debug/dwarf prefixes the directory even so.
func (u *unit) mendMainFile(root *dwarf.Entry, files []*dwarf.LineFile) {
	name := u.index.text(root, dwarf.AttrName)
	for _, file := range files {
		if file != nil && filepath.IsAbs(name) && file.Name == filepath.Join(u.directory, name) {
			file.Name = name
		}
	}
}

func (u *unit) readLines(root *dwarf.Entry) {
	reader := u.lineReader(root)
	if reader == nil {
		return
	}
	previous, discarded := dwarf.LineEntry{EndSequence: true}, false
	for entry := previous; reader.Next(&entry) == nil; previous = entry {
		if previous.EndSequence {
			discarded = entry.Address == 0
		} else if !discarded {
			u.lines.add(previous.Address, entry.Address, sourceLine{previous.File, previous.Line})
		}
	}
	u.lines.sort()
	u.files = reader.Files()
}

func (u *unit) readScopes(root *dwarf.Entry) {
	defer u.functions.sort()
	reader := u.data.Reader()
	reader.Seek(root.Offset)
	var open []*scope // for each entry that is being read, the scope that it lies in
	for {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return
		}
		var current *scope
		if len(open) > 0 {
			current = open[len(open)-1]
		}
		switch entry.Tag {
		case 0:
			open = open[:max(len(open)-1, 0)]
		case dwarf.TagSubprogram:
			current = u.newScope(entry)
			current.function = current
			for _, r := range current.ranges {
				u.functions.add(r[0], r[1], current)
			}
		case dwarf.TagInlinedSubroutine:
			if caller := current; caller != nil {
				current = u.newScope(entry)
				current.function, caller.inlined = caller.function, append(caller.inlined, current)
			}
		case dwarf.TagCallSite, tagGNUCallSite:
			u.addTailCall(entry, current)
		}
		if entry.Children {
			open = append(open, current)
		}
		if len(open) == 0 {
			return
		}
	}
}

func (u *unit) newScope(entry *dwarf.Entry) *scope {
	ranges, _ := u.data.Ranges(entry)
	return &scope{entry: entry, ranges: ranges}
}

func (u *unit) locate(address uint64) []Location {
	var locations []Location
	var function Location
	for current, _ := u.functions.find(address); current != nil; {
		function.Function, function.FunctionLine = u.declaration(current.entry)
		inner := slices.IndexFunc(current.inlined, func(s *scope) bool { return s.covers(address) })
		if inner < 0 {
			break
		}
		current = current.inlined[inner]
		locations = append(locations, u.location(function, u.callSite(current.entry)))
	}
	line, _ := u.lines.find(address)
	return append(locations, u.location(function, line))
}

func (u *unit) callSite(inlined *dwarf.Entry) sourceLine {
	file, ok := inlined.Val(dwarf.AttrCallFile).(int64)
	if !ok || file < 0 || file >= int64(len(u.files)) {
		return sourceLine{}
	}
	line, _ := inlined.Val(dwarf.AttrCallLine).(int64)
	return sourceLine{u.files[file], int(line)}
}

func (u *unit) location(function Location, at sourceLine) Location {
	if at.file == nil {
		return Location{Function: function.Function}
	}
	path := filepath.Clean(at.file.Name)
	// A relative directory, as distributions use, may be part of the path already.
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, filepath.Clean(u.directory)+"/") {
		path = filepath.Join(u.directory, path)
	}
	return Location{function.Function, path, at.line, function.FunctionLine}
}

func (u *unit) functionName(entry *dwarf.Entry) string {
	name, _ := u.declaration(entry)
	return name
}

// declaration follows an entry to its abstract origin and its declaration, which hold the function's name and first line.
func (u *unit) declaration(entry *dwarf.Entry) (name string, line int) {
	const attrMIPSLinkageName, maxHops = dwarf.Attr(0x2007), 8
	index, data := u.index, u.data
	var linkage string
	for hop := 0; entry != nil && hop < maxHops; hop++ {
		name = cmp.Or(name, index.text(entry, dwarf.AttrName))
		declared, _ := entry.Val(dwarf.AttrDeclLine).(int64)
		line = cmp.Or(line, int(declared))
		linkage = cmp.Or(linkage, index.text(entry, dwarf.AttrLinkageName), index.text(entry, attrMIPSLinkageName))
		next := cmp.Or(entry.AttrField(dwarf.AttrAbstractOrigin), entry.AttrField(dwarf.AttrSpecification))
		if next == nil {
			break
		}
		offset, _ := next.Val.(dwarf.Offset)
		if alternate, ok := next.Val.(int64); ok && next.Class == dwarf.ClassReferenceAlt {
			index = index.supplement()
			data, offset = index.whole(), dwarf.Offset(alternate)
		}
		entry = entryAt(data, offset)
	}
	// "program main" must stay apart from the main that the compiler writes to call it.
	if strings.HasPrefix(linkage, "_Z") || moduleProcedure.MatchString(linkage) || linkage == fortranMain && name == "main" {
		return readable(linkage), line
	}
	return name, line
}
