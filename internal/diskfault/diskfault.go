// Package diskfault says why a file could not be written, and what the user can do about it.
package diskfault

import (
	"errors"
	"fmt"
	"syscall"

	"unhang/internal/spool"
)

// Remedy returns the advice for a failed write. elsewhere says how to use another place, as in "choose another directory with -o".
func Remedy(err error, elsewhere string) string {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOSPC:
		return "free some space or " + elsewhere
	case syscall.EDQUOT:
		return "get below your quota of space and files, or " + elsewhere
	case syscall.EACCES, syscall.EPERM:
		return "check the directory's owner and permissions, or " + elsewhere
	case syscall.EIO, syscall.ETIMEDOUT, syscall.ENOTCONN, syscall.ESHUTDOWN, syscall.EHOSTDOWN:
		return "tell your administrator that the file system fails, and " + elsewhere
	case syscall.EFBIG:
		return "raise the limit on a file's size, which `ulimit -f` shows"
	case syscall.EMFILE:
		return "raise the limit on open files, which `ulimit -n` shows"
	case syscall.ENFILE, syscall.ENOMEM:
		return "the host is overloaded, so run less on it"
	}
	return elsewhere
}

// InSession explains a failed write to a session that had been created.
// It leaves out the file's name, so that all hosts say the same and the user hears it once.
func InSession(err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !fromSystem:
		return err
	case errors.Is(err, spool.ErrLocal):
		return fmt.Errorf("%w; %s", err, Remedy(err, "choose another directory with --spool"))
	case errno == syscall.ENOENT || errno == syscall.ENOTDIR || errno == syscall.ESTALE:
		return errors.New("the session's directory, or a part of it, was removed or moved; leave it in place until the job has ended")
	}
	return fmt.Errorf("%w; %s", errno, Remedy(err, "choose another directory with -o"))
}
