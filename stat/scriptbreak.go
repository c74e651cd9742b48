package stat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"unhang/internal/pysource"
)

// IsInScript reports whether the breakpoint is in Python. A script need not end in .py.
func (b LineBreakpoint) IsInScript() bool {
	return filepath.Ext(b.File) == ".py" || filepath.Ext(b.File) == ""
}

// CheckScriptBreakpoint is CheckBreakpoint for Python. The file is looked for among frames that the job is known to have,
// below their directories, and below those that are given.
func (s *Sampler) CheckScriptBreakpoint(known []Frame, directories []string, b LineBreakpoint) error {
	parsed, err := b.ParseCondition()
	if err != nil {
		return err
	}
	known = slices.DeleteFunc(slices.Clone(known), func(f Frame) bool { return !f.IsScript() })
	if len(known) == 0 {
		return fmt.Errorf("%w, and no Python has called MPI", ErrUnknownFile)
	}
	path := findScript(known, directories, b)
	if path == "" {
		return errors.New("no such file lies below the job's directory or beside its scripts; check the spelling, or give the whole path")
	}
	// Whose a file is depends on the main script.
	var frames []Frame
	if main := slices.IndexFunc(known, func(f Frame) bool { return f.Function == "<module>" && f.Own() && !isInstalled(f.File) }); main >= 0 {
		frames = append(frames, known[main])
	}
	frames = append(frames, ScriptFrame("", path, b.Line))
	if s.MarkLibraries(frames); !frames[len(frames)-1].Own() {
		return fmt.Errorf("%s is a library's, and only your own files have stops; record with --own to make it yours", path)
	}
	source, err := pysource.Read(path)
	if err != nil {
		return err
	}
	if err := checkStatement(source, b); err != nil || parsed == nil {
		return err
	}
	for _, name := range parsed.Names() {
		if name != rankName && !source.MayKnow(name) {
			return fmt.Errorf("%s has no variable %s; check its spelling", b.File, name)
		}
	}
	return nil
}

func isInstalled(file string) bool { return strings.Contains(file, "-packages/") }

func checkStatement(source *pysource.File, b LineBreakpoint) error {
	at, next := source.At(b.Line), source.CodeFrom(b.Line)
	switch {
	case next == nil:
		return fmt.Errorf("%s has no code from that line on", b.File)
	case at != next:
		return fmt.Errorf("that line has no code; the next that has is %s:%d", b.File, next.First)
	case at.Keyword == "def" && !at.HasInlineBody():
		if body := source.CodeFrom(at.Last + 1); body != nil {
			return fmt.Errorf("that line only defines the function; its code begins at %s:%d", b.File, body.First)
		}
	}
	return nil
}

// findScript returns the real path of a breakpoint's file, or "".
func findScript(known []Frame, directories []string, b LineBreakpoint) string {
	for _, frame := range known {
		if b.IsIn(frame.File) {
			return frame.File
		}
		if directory := filepath.Dir(frame.File); frame.Own() && !isInstalled(frame.File) && !slices.Contains(directories, directory) {
			directories = append([]string{directory}, directories...)
		}
	}
	if filepath.IsAbs(b.File) {
		directories = []string{"/"}
	}
	for _, search := range []func(string, LineBreakpoint) string{directlyIn, somewhereBelow} {
		for _, directory := range directories {
			if path, err := filepath.EvalSymlinks(search(directory, b)); err == nil && b.IsIn(path) {
				return path
			}
		}
	}
	return ""
}

func directlyIn(directory string, b LineBreakpoint) string {
	path := filepath.Join(directory, b.File)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func somewhereBelow(directory string, b LineBreakpoint) (found string) {
	const mostEntries = 5000
	seen := 0
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error { // what cannot be read is passed over
		switch seen++; {
		case seen > mostEntries || filepath.IsAbs(b.File):
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && path != directory && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && b.IsIn(path):
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}
