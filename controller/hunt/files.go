package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/controller"
	"unhang/controller/agent"
	"unhang/session"
)

// files lets every run start from the same files, and keeps the user's from being overwritten unasked.
type files struct {
	began            time.Time
	consent, replays bool
	workdir          string
	directory        string            // to run in, if that is a mirror of the user's
	originals        map[string]string // of what the mirror has
	written          []session.FileUse // by the last run
}

func newFiles(options *Options, scratch string) (_ *files, err error) {
	f := &files{began: time.Now(), consent: options.Consent, replays: options.Job.Replay != nil, originals: map[string]string{}}
	if f.replays {
		options.Job.Replay.Consent, options.Job.Replay.Workdir = options.Consent, options.Workdir
	}
	if options.Workdir == "" {
		return f, nil
	}
	home, err := resolved(options.Job.Directory)
	if err = cmp.Or(err, os.MkdirAll(options.Workdir, 0o700)); err == nil {
		f.workdir, err = resolved(options.Workdir)
	}
	switch {
	case err != nil || f.replays: // a replay knows what to bring
	case f.workdir == home:
		err = errors.New("it is the current directory; name another, or leave the flag out")
	default:
		sessions, _ := resolved(filepath.Dir(scratch))
		output, _ := filepath.Abs(options.Job.Output)
		f.directory = f.workdir
		err = f.mirror(home, []string{f.workdir, sessions, output})
	}
	if err != nil {
		return nil, fmt.Errorf("preparing --workdir %s: %w", options.Workdir, err)
	}
	return f, nil
}

// resolved names a directory as the job's processes do.
func resolved(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// mirror gives the work directory copies of small files and links to all others, since it is not yet known which the job reads. It replaces nothing.
func (f *files) mirror(home string, skipped []string) error {
	const mostEntries, small, mostCopied = 10_000, 1 << 20, 64 << 20
	var copied int64
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(home, queue[0])) // the job cannot read it either
		for _, entry := range entries {
			name := filepath.Join(queue[0], entry.Name())
			from, to := filepath.Join(home, name), filepath.Join(f.workdir, name)
			info, err := entry.Info()
			if _, taken := os.Lstat(to); err != nil || slices.Contains(skipped, from) || taken == nil && !entry.IsDir() {
				continue
			}
			f.originals[to] = from
			switch isCode := info.Mode()&0o111 != 0 || filepath.Ext(name) == ".py"; {
			case entry.IsDir() && len(f.originals) < mostEntries && !strings.HasPrefix(entry.Name(), "."):
				queue, err = append(queue, name), os.MkdirAll(to, 0o700)
			case info.Mode().IsRegular() && !isCode && info.Size() <= small && copied < mostCopied && f.copy(to) == nil:
				copied += info.Size()
			default:
				err = os.Symlink(from, to)
			}
			if err != nil && !errors.Is(err, os.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// copy puts a fresh copy of its original in the place of a file of the mirror.
func (f *files) copy(path string) error {
	source, err := os.Open(f.originals[path])
	if err != nil {
		return err
	}
	defer source.Close()
	_ = os.Remove(path) // if it stays, the next step says so
	target, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	// The kernel's own stamps lag, and would make the copy older than the hunt.
	return errors.Join(err, target.Close(), os.Chtimes(path, time.Time{}, time.Now()))
}

func (f *files) guard(first bool) agent.Guard {
	if f.consent && f.workdir == "" || f.replays && first {
		return agent.Guard{}
	}
	return agent.Guard{Before: f.began, LinksOnly: f.consent || f.replays && f.workdir != ""}
}

// fromFreshStart calls launch with the files as they were at first, and again whenever the guard has stopped it at a link that can be made a copy.
func (f *files) fromFreshStart(ctx context.Context, launch func() error) error {
	for {
		if err := cmp.Or(ctx.Err(), f.reset()); err != nil {
			return err
		}
		err := launch()
		refusal, refused := errors.AsType[controller.Refusal](err)
		if !refused {
			return err
		}
		if err := f.allow(refusal.Path); err != nil {
			return err
		}
	}
}

// allow makes a file that the guard has kept a run from writing the hunt's own, if it is a link in the mirror.
func (f *files) allow(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 && f.originals[path] != "" {
		return f.copy(path)
	}
	return fmt.Errorf("the job was stopped before it could overwrite %s, which each run would do; %s", path, f.remedy())
}

func (f *files) remedy() string {
	if f.workdir != "" {
		return "add --yes to go on, or name an empty directory with --workdir"
	}
	return "add --yes to go on, or --workdir DIR to run in another, empty directory"
}

func (f *files) note(s *session.Session) {
	used, _ := s.Files() // without the list, the next run finds what this one has left
	f.written = slices.DeleteFunc(used, func(file session.FileUse) bool { return !file.Output })
}

// reset removes what the last run has made, such as a checkpoint that the next would start from.
func (f *files) reset() error {
	for _, file := range f.written {
		info, err := os.Lstat(file.Path)
		switch changed := err != nil || info.ModTime().After(f.began); {
		case !changed:
		case f.originals[file.Path] != "":
			if err := f.copy(file.Path); err != nil {
				return err
			}
		case file.Size < 0:
			_ = os.Remove(file.Path) // it may be gone already
		case !f.consent && (f.workdir == "" || !strings.HasPrefix(file.Path, f.workdir+"/")):
			return fmt.Errorf("the job has changed %s, and each run would do so again; %s", file.Path, f.remedy())
		}
	}
	f.written = nil
	return nil
}
