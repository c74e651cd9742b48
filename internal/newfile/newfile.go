// Package newfile writes a file that the user asked for: whole or not at all, and over no other unasked.
package newfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"unhang/internal/diskfault"
)

// Write creates the file with what fill writes. If it exists and overwrite is not set, the error is fs.ErrExist.
// The user's umask decides who can read it.
func Write(path string, overwrite bool, fill func(io.Writer) error) error {
	return write(path, 0o666, overwrite, fill)
}

// WritePrivate is Write for a file that only the user may read.
func WritePrivate(path string, overwrite bool, fill func(io.Writer) error) error {
	return write(path, 0o600, overwrite, fill)
}

func write(path string, mode fs.FileMode, overwrite bool, fill func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&(fs.ModeDir|fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return fmt.Errorf("%s is a directory or a device; name a file", path)
	} else if err == nil && !overwrite {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	draft := filepath.Join(filepath.Dir(path), ".unhang-partial-"+rand.Text())
	file, name, err := create(draft, mode)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w; %s", filepath.Dir(path), errors.Unwrap(err), remedy(err))
	}
	defer os.Remove(draft)
	defer file.Close()
	if err = fill(file); err == nil {
		err = errors.Join(file.Sync(), name(), file.Close())
	}
	for _, full := range []error{unix.ENOSPC, unix.EDQUOT, unix.EFBIG} {
		if errors.Is(err, full) {
			return fmt.Errorf("%s was not written: %w; %s", path, full, remedy(full))
		}
	}
	if err != nil {
		return err
	}
	if !overwrite {
		// Some shared file systems lack this call, and then the check above must do.
		if err := unix.Renameat2(unix.AT_FDCWD, draft, unix.AT_FDCWD, path, unix.RENAME_NOREPLACE); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return os.Rename(draft, path)
}

func remedy(err error) string { return diskfault.Remedy(err, "choose another place") }

// create returns a file that is at path once name has been called. Where the file system
// allows, it is nowhere until then, so that a process that is killed leaves nothing behind.
func create(path string, mode fs.FileMode) (file *os.File, name func() error, err error) {
	if file, err = os.OpenFile(filepath.Dir(path), os.O_WRONLY|unix.O_TMPFILE, mode); err == nil {
		unnamed := fmt.Sprint("/proc/self/fd/", file.Fd())
		if _, err := os.Stat(unnamed); err == nil {
			return file, func() error { return unix.Linkat(unix.AT_FDCWD, unnamed, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW) }, nil
		}
		file.Close()
	}
	file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return file, func() error { return nil }, err
}
