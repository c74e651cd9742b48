package newfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func checkOnly(t *testing.T, path, want string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(path))
	if found, _ := os.ReadFile(path); string(found) != want || len(entries) != 1 {
		t.Errorf("the file holds %q, in a directory with %v", found, entries)
	}
}

func TestFileThatAppearsMeanwhileIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved")
	if err := Write(path, false, func(io.Writer) error { return Write(path, false, text("theirs")) }); !errors.Is(err, fs.ErrExist) {
		t.Error(err)
	}
	checkOnly(t, path, "theirs")
}

func TestFullDiskKeepsTheOldFileAndSaysWhatToDo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved")
	err := errors.Join(Write(path, false, text("old")), Write(path, true, func(w io.Writer) error { return errors.Join(text("half")(w), unix.ENOSPC) }))
	if !errors.Is(err, unix.ENOSPC) || !strings.Contains(err.Error(), "free some space") {
		t.Error(err)
	}
	checkOnly(t, path, "old")
	if err := Write(path, true, text("new")); err != nil {
		t.Error(err)
	}
	checkOnly(t, path, "new")
}

func TestKilledWriterWouldLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	unnamed, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		t.Skip("this file system has no files without a name")
	}
	unnamed.Close()
	err = Write(filepath.Join(dir, "saved"), false, func(io.Writer) error {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("while it is written, there is %v", entries)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
