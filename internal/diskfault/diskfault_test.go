package diskfault

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"unhang/internal/spool"
)

func TestEachFailureHasItsOwnRemedy(t *testing.T) {
	for errno, want := range map[syscall.Errno]string{
		syscall.ENOSPC: "free some space",
		syscall.EDQUOT: "your quota",
		syscall.ENOENT: "removed or moved",
		syscall.ESTALE: "removed or moved",
		syscall.EACCES: "permissions",
		syscall.EROFS:  "read-only file system; choose another directory",
		syscall.EIO:    "administrator",
		syscall.EFBIG:  "ulimit -f",
		syscall.EMFILE: "ulimit -n",
	} {
		said := InSession(&fs.PathError{Op: "write", Path: "hosts/n1.json", Err: errno}).Error()
		blamesSpace := strings.Contains(said, "free some space")
		if !strings.Contains(said, want) || strings.Contains(said, "n1") || blamesSpace != (errno == syscall.ENOSPC) {
			t.Errorf("%v is explained as %q", errno, said)
		}
	}
}

func TestFullSpoolIsNotBlamedOnTheSession(t *testing.T) {
	said := InSession(fmt.Errorf("%w: %w", spool.ErrLocal, syscall.ENOSPC)).Error()
	if !strings.HasSuffix(said, "free some space or choose another directory with --spool") {
		t.Error(said)
	}
}
