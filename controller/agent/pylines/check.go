package pylines

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"unhang/internal/process"
	"unhang/internal/pysource"
	"unhang/stat"
)

// IsFor reports whether a breakpoint is in Python. A script need not end in .py.
func IsFor(b stat.LineBreakpoint) bool {
	return filepath.Ext(b.File) == ".py" || filepath.Ext(b.File) == ""
}

// Check says why a breakpoint could never fire in a rank, if that is so. The frames are any that the rank is known to have.
func Check(sampler *stat.Sampler, rank process.Process, known []stat.Frame, b stat.LineBreakpoint) error {
	parsed, err := b.ParseCondition()
	if err != nil {
		return err
	}
	script, err := sampler.OpenScript(rank.PID)
	if err != nil {
		return fmt.Errorf("%w: %w", stat.ErrUnknownFile, err)
	}
	script.Close()
	path := findFile(rank, known, b)
	if path == "" {
		return fmt.Errorf("no such file lies below the job's directory or its scripts'; check the spelling, or give the whole path: %w", stat.ErrUnknownFile)
	}
	frames := append(slices.Clone(known[:min(1, len(known))]), stat.ScriptFrame("", path, b.Line))
	if sampler.MarkLibraries(frames); !frames[len(frames)-1].Own() {
		return fmt.Errorf("%s is a library's; replay with --own to stop in it", path)
	}
	source, err := pysource.Read(path)
	if err != nil {
		return err
	}
	if err := checkLine(source, b); err != nil || parsed == nil {
		return err
	}
	for _, name := range parsed.Names() {
		if name != rankName && !source.MayKnow(name) {
			return fmt.Errorf("%s has no variable %s; check its spelling", b.File, name)
		}
	}
	return nil
}

func checkLine(source *pysource.File, b stat.LineBreakpoint) error {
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

// findFile returns the real path of a breakpoint's file, or "".
func findFile(rank process.Process, known []stat.Frame, b stat.LineBreakpoint) string {
	directories := []string{rank.Directory()}
	for _, frame := range known {
		if frame.IsScript() && b.IsIn(frame.File) {
			return frame.File
		}
		if directory := filepath.Dir(frame.File); frame.IsScript() && frame.Own() && !slices.Contains(directories, directory) {
			directories = slices.Insert(directories, 0, directory)
		}
	}
	if filepath.IsAbs(b.File) {
		directories = []string{"/"}
	} else {
		directories = append(directories, filepath.SplitList(rank.Environment()["PYTHONPATH"])...)
	}
	for _, search := range []func(string, stat.LineBreakpoint) string{directlyIn, somewhereBelow} {
		for _, directory := range directories {
			if path, err := filepath.EvalSymlinks(search(directory, b)); err == nil && b.IsIn(path) {
				return path
			}
		}
	}
	return ""
}

func directlyIn(directory string, b stat.LineBreakpoint) string {
	path := filepath.Join(directory, b.File)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func somewhereBelow(directory string, b stat.LineBreakpoint) (found string) {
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
