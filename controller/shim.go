package controller

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"unhang/controller/staging"
	"unhang/rempi"
)

// shim is what gets injected into the job. With an empty preload, nothing is.
type shim struct {
	rempi.Builder
	preload, audit string
	staging        staging.Config
}

// CacheDir returns the private directory for what unhang compiles.
func CacheDir() (string, error) {
	home, _ := os.UserCacheDir()
	private := fmt.Sprint("unhang-", os.Geteuid())
	for _, dir := range []string{os.Getenv("UNHANG_CACHE"), filepath.Join(home, "unhang"), filepath.Join(os.TempDir(), private), filepath.Join("/tmp", private)} {
		// LD_PRELOAD has no way to quote a space or a colon.
		if filepath.IsAbs(dir) && !strings.ContainsAny(dir, " :$") && os.MkdirAll(dir, 0o700) == nil && isOursToRun(dir) {
			return dir, nil
		}
	}
	return "", errors.New("no directory can hold the compiled shim; set UNHANG_CACHE to one of yours that allows programs and has no space or colon in its path")
}

func isOursToRun(dir string) bool {
	var status unix.Stat_t
	var filesystem unix.Statfs_t
	return unix.Stat(dir, &status) == nil && int(status.Uid) == os.Geteuid() && status.Mode&0o002 == 0 &&
		unix.Access(dir, unix.W_OK) == nil && unix.Statfs(dir, &filesystem) == nil && filesystem.Flags&unix.ST_NOEXEC == 0
}

// buildShim fails only for a replay, or for a compiler that the user named. A job can be watched without a shim.
func (r *Run) buildShim() (s shim, err error) {
	if named := r.options.MPICC; named != "" {
		found, err := exec.LookPath(named)
		if err != nil {
			return s, fmt.Errorf("--mpicc %s is no program that can be run; give the mpicc of the job's MPI, or leave the flag out", named)
		}
		r.options.MPICC, _ = filepath.Abs(found)
	}
	s.MPICC, s.Flags = r.options.MPICC, strings.Fields(os.Getenv("UNHANG_CFLAGS"))
	if r.options.NoRecord {
		r.watch.unrecorded = "there is no record, only the watchdog on output and stacks: the job ran with --no-record"
		err = r.prepareStaging(&s)
		return s, err
	}
	if s.Cache, err = CacheDir(); err == nil {
		s.preload, err = s.Preload()
	}
	if err == nil && r.options.Watchdog.IOTimeout > 0 {
		var counter string
		counter, err = s.WriteCounter()
		s.preload += ":" + counter
	}
	if err == nil && r.options.TraceIO {
		s.preload, err = s.WithAccessTracer(s.preload)
	}
	if err != nil && r.options.Replay != nil {
		return s, fmt.Errorf("a replay needs the shim, which cannot be built: %w", err)
	}
	if err != nil {
		s.preload, r.watch.unrecorded = "", fmt.Sprintf("there is no record, only the watchdog on output and stacks: %v", err)
		r.notify(r.watch.unrecorded)
	}
	err = r.prepareStaging(&s)
	return s, err
}
