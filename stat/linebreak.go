package stat

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"unhang/internal/condition"
	"unhang/stat/internal/symbols"
)

// LineBreakpoint is a line of the source. File may be any end of its path. An empty Condition always holds.
type LineBreakpoint struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Condition string `json:"condition,omitempty"`
}

// Site is "file.c:42".
func (b LineBreakpoint) Site() string { return fmt.Sprint(b.File, ":", b.Line) }

// IsIn reports whether the breakpoint's File names the file at a path.
func (b LineBreakpoint) IsIn(path string) bool {
	name := filepath.Clean(b.File)
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	before, endsSo := strings.CutSuffix(path, name)
	return endsSo && (before == "" || strings.HasSuffix(before, "/"))
}

// ParseCondition returns nil if there is none.
func (b LineBreakpoint) ParseCondition() (*condition.Condition, error) {
	if b.Condition == "" {
		return nil, nil
	}
	parsed, err := condition.Parse(b.File, b.Condition)
	if err != nil {
		return nil, fmt.Errorf("cannot read the condition: %w", err)
	}
	return parsed, nil
}

// rankName stands for the rank's number in a condition, where the program has no variable of that name.
const rankName = "rank"

// ErrUnknownFile says that no binary was built from a breakpoint's file.
var ErrUnknownFile = errors.New("the debug information names no such source file")

// BinariesOf returns the program and the user's libraries that a process has loaded.
func (s *Sampler) BinariesOf(pid int) (binaries []Binary) {
	space, err := s.openSpace(pid)
	if err != nil {
		return nil
	}
	defer space.Close()
	for _, loaded := range space.programModules() {
		binaries = append(binaries, Binary{loaded.module})
	}
	return binaries
}

// OpenBinaries returns those of the files that can be read.
func (s *Sampler) OpenBinaries(paths ...string) (binaries []Binary) {
	for _, path := range paths {
		if m := s.moduleFromFile(path, path); m != nil && m.file != nil {
			binaries = append(binaries, Binary{m})
		}
	}
	return binaries
}

func (a *addressSpace) programModules() (modules []loadedModule) {
	for _, mapping := range a.maps {
		if !mapping.Executable || !filepath.IsAbs(mapping.Path) || moduleKind(originalPath(mapping.Path)) != Program {
			continue
		}
		if loaded, _ := a.moduleAt(mapping.Start); loaded.module != nil && loaded.file != nil && !slices.Contains(modules, loaded) {
			modules = append(modules, loaded)
		}
	}
	return modules
}

// CheckBreakpoint says why a breakpoint could never fire in a process with these binaries, if that is so.
func (s *Sampler) CheckBreakpoint(binaries []Binary, b LineBreakpoint) error {
	parsed, err := b.ParseCondition()
	if err != nil {
		return err
	}
	var unseen []string
	if parsed != nil {
		unseen = slices.DeleteFunc(parsed.Names(), func(name string) bool { return name == rankName })
	}
	hasCode := false
	for _, binary := range binaries {
		for _, statement := range binary.m.statementsOf(b) {
			hasCode = true
			unseen = slices.DeleteFunc(unseen, func(name string) bool { return binary.InScope(statement.Address, name) })
		}
	}
	switch {
	case !hasCode:
		return whyNoCode(binaries, b)
	case len(unseen) > 0:
		return fmt.Errorf("no variable %s is in scope there; check its spelling, or write a macro's value in its place", unseen[0])
	}
	return nil
}

func whyNoCode(binaries []Binary, b LineBreakpoint) error {
	nearest, isNamed := 0, false
	// Of two lines that are as near, the later is where the program would get to.
	distance := func(line int) int { return max(2*(line-b.Line), 2*(b.Line-line)+1) }
	var withoutLines []string
	for _, binary := range binaries {
		statements, named := binary.m.file.StatementsOf(b.IsIn)
		isNamed = isNamed || named
		for _, statement := range statements {
			if nearest == 0 || distance(statement.Line) < distance(nearest) {
				nearest = statement.Line
			}
		}
		if !binary.m.file.HasLines() && !isSharedObject(binary.Path()) {
			withoutLines = append(withoutLines, filepath.Base(binary.Path()))
		}
	}
	switch {
	case nearest > 0:
		return fmt.Errorf("that line has no code, or it was optimised away; the nearest that has is %s:%d", b.File, nearest)
	case isNamed:
		return errors.New("that file has no code in the program; break where its functions are defined or used")
	case len(withoutLines) > 0:
		return fmt.Errorf("%s has no debug information; compile it with -g", withoutLines[0])
	}
	return fmt.Errorf("%w; check its spelling, and that it was compiled with -g", ErrUnknownFile)
}

// statementsOf returns where a breakpoint's line begins, in each copy that the compiler has made of it.
func (m *module) statementsOf(b LineBreakpoint) (found []symbols.Statement) {
	statements, _ := m.file.StatementsOf(b.IsIn)
	for _, statement := range statements {
		if statement.Line != b.Line {
			continue
		}
		// Before a function's prologue, its arguments are not yet where the debug information says.
		if body := m.file.BodyAt(statement.Address); len(body.Statements) > 1 && body.Statements[0] == statement {
			statement = body.Statements[1]
		}
		if !slices.ContainsFunc(found, func(other symbols.Statement) bool { return other.Address == statement.Address }) {
			found = append(found, statement)
		}
	}
	return found
}

// framesOf returns the frames at a statement, outermost first, down to the function that it belongs to.
// In optimised code its first instruction may be that of an inlined call. It is false if the
// function cannot be told, which happens to an inlined one of which no instruction is left.
func (m *module) framesOf(statement symbols.Statement) (_ []Frame, known bool) {
	frames := slices.Clone(m.frames(statement.Address, true))
	owner := -1
	for i, frame := range frames {
		isGenerated := frame.Function == "main" && frame.Kind == System // Fortran's, into which the main program is inlined
		mayHoldIt := frame.File == statement.File && frame.FunctionLine <= statement.Line && !isGenerated
		if mayHoldIt && (owner < 0 || frame.FunctionLine >= frames[owner].FunctionLine) {
			owner = i
		}
	}
	if known = owner >= 0; known {
		frames = frames[:owner+1]
	}
	last := &frames[len(frames)-1]
	last.File = statement.File
	last.Line = statement.Line
	return frames, known
}
