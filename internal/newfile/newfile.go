// Package newfile writes a file that the user asked for: whole or not at all, and over no other unasked.
package newfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Write creates the file with what fill writes. If it exists and overwrite is not set, the error is fs.ErrExist.
func Write(path string, overwrite bool, fill func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&(fs.ModeDir|fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return fmt.Errorf("%s is a directory or a device; name a file", path)
	} else if err == nil && !overwrite {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".unhang-partial-")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w; choose another place", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if !overwrite {
		// Some shared file systems lack this call, and then the check above must do.
		if err := unix.Renameat2(unix.AT_FDCWD, file.Name(), unix.AT_FDCWD, path, unix.RENAME_NOREPLACE); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return os.Rename(file.Name(), path)
}
