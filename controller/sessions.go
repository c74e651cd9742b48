package controller

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"unhang/controller/slurm"
	"unhang/internal/diskfault"
	"unhang/session"
)

func (r *Run) createSession() (err error) {
	o := &r.options
	r.manifest = session.Manifest{
		Launch: o.Launch, ReplayLaunch: o.ReplayLaunch, Directory: o.Directory, Environment: steeringVariables(slices.Concat(os.Environ(), o.Env)), Timeout: o.Timeout,
		CallPaths: o.CallPaths, TraceIO: o.TraceIO, Provocation: r.provocation(),
		Checksums: o.Checksums, MPICC: o.MPICC, Started: time.Now(), Outcome: session.Running, Owner: session.ThisProcess(), Allocation: slurm.Current(),
	}
	name := session.NewName(programOf(o.Launch, o.Directory))
	if o.Replay != nil {
		r.manifest.ReplayOf = o.Replay.Session.Path
	}
	if r.watch.unrecorded != "" {
		r.manifest.Warnings = []string{r.watch.unrecorded}
	}
	r.temporary = o.Replay != nil && o.Output == "" && !o.Flips() && !o.Watchdog.Holds()
	switch {
	case o.Unlisted:
		return r.claim(session.Create(o.Output, r.manifest))
	case r.temporary:
		return r.createScratch(name, temporaryHome())
	}
	err = r.claim(session.CreateListed(o.Output, name, r.manifest))
	if full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT); err == nil || o.Output != "" && !full {
		return err
	}
	// The job matters more than the place of its record.
	wanted := cmp.Or(o.Output, session.Home())
	if err := r.createScratch(name); err != nil {
		return err
	}
	if errno, fromSystem := errors.AsType[syscall.Errno](err); fromSystem {
		err = errno
	}
	remedy := diskfault.Remedy(err, "choose a place with -o or UNHANG_HOME")
	r.notify(fmt.Sprintf("%s cannot be written (%v), so the session goes to %s; %s", wanted, err, r.dir, remedy))
	return nil
}

// temporaryHome is for sessions that are not kept. Other hosts must see it.
func temporaryHome() string { return filepath.Join(session.Home(), ".temporary") }

func (r *Run) createScratch(name string, preferred ...string) (err error) {
	for _, parent := range append(preferred, os.TempDir(), "/tmp", "/dev/shm") {
		_ = os.MkdirAll(parent, 0o700)
		var path string
		if path, err = os.MkdirTemp(parent, "unhang-"+name+"-"); err == nil {
			if err = r.claim(session.Create(path, r.manifest)); err == nil {
				return nil
			}
			_ = os.RemoveAll(path)
		}
	}
	return fmt.Errorf("cannot create the session: %w; %s", err, diskfault.Remedy(err, "name a directory that you can write with -o"))
}

// The reserve is given up for the last manifest, so that a disk that fills up does not cost the outcome.
const reserveFile, reserveSize = "reserve", 32 << 10

// claim takes a new session, if it has room for a start.
func (r *Run) claim(dir session.Dir, err error) error {
	if r.dir = dir; err == nil {
		reserve := filepath.Join(string(dir), reserveFile)
		if err = os.WriteFile(reserve, make([]byte, 2*reserveSize), 0o600); err == nil {
			err = os.Truncate(reserve, reserveSize)
		}
	}
	if err != nil && dir != "" {
		r.discardSession()
	}
	return err
}

func (r *Run) closeSession() error {
	_ = os.Remove(filepath.Join(string(r.dir), reserveFile))
	_ = os.Remove(filepath.Join(string(r.dir), asideFile))
	return diskfault.InSession(r.writeManifest())
}

func (r *Run) writeManifest() error {
	if checksum := r.inputChecksum.Load(); checksum != nil {
		r.manifest.InputChecksum = *checksum
	}
	return r.dir.WriteManifest(r.manifest)
}

// discardSession removes what createSession made. The directory was new or empty.
func (r *Run) discardSession() {
	_ = os.RemoveAll(string(r.dir))
}
