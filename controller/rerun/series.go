package rerun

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

	"unhang/controller/protocol"
	"unhang/session"
)

// Series lets every run of a hunt or a comparison start from the same files, and keeps the user's from being overwritten unasked.
type Series struct {
	began            time.Time
	consent, replays bool
	workdir          string
	directory        string            // to run in, if that is a mirror of the user's
	originals        map[string]string // of what the mirror has
	written          []session.FileUse // by the last run
}

// NewSeries is for a job that is launched in options.Directory, or with replays for the replays of a session.
// The paths of unhang's own stay out of a work directory.
func NewSeries(options Options, replays bool, own ...string) (_ *Series, err error) {
	s := &Series{began: time.Now(), consent: options.Consent, replays: replays, originals: map[string]string{}}
	if options.Workdir == "" {
		return s, nil
	}
	home, err := resolved(options.Directory)
	if err = cmp.Or(err, os.MkdirAll(options.Workdir, 0o700)); err == nil {
		s.workdir, err = resolved(options.Workdir)
	}
	switch {
	case err != nil || s.replays: // a replay knows what to bring
	case s.workdir == home:
		err = errors.New("it is the current directory; name another, or leave the flag out")
	default:
		skipped := []string{s.workdir}
		for _, path := range own {
			absolute, _ := filepath.Abs(path)
			real, _ := resolved(path)
			skipped = append(skipped, absolute, real)
		}
		s.directory = s.workdir
		err = s.mirror(home, skipped)
	}
	if err != nil {
		return nil, fmt.Errorf("preparing --workdir %s: %w", options.Workdir, err)
	}
	return s, nil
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
func (s *Series) mirror(home string, skipped []string) error {
	const mostEntries, small, mostCopied = 10_000, 1 << 20, 64 << 20
	var copied int64
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(home, queue[0])) // the job cannot read it either
		for _, entry := range entries {
			name := filepath.Join(queue[0], entry.Name())
			from, to := filepath.Join(home, name), filepath.Join(s.workdir, name)
			info, err := entry.Info()
			if _, taken := os.Lstat(to); err != nil || slices.Contains(skipped, from) || taken == nil && !entry.IsDir() {
				continue
			}
			s.originals[to] = from
			switch isCode := info.Mode()&0o111 != 0 || filepath.Ext(name) == ".py"; {
			case entry.IsDir() && len(s.originals) < mostEntries && !strings.HasPrefix(entry.Name(), "."):
				queue, err = append(queue, name), os.MkdirAll(to, 0o700)
			case info.Mode().IsRegular() && !isCode && info.Size() <= small && copied < mostCopied && s.copy(to) == nil:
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
func (s *Series) copy(path string) error {
	source, err := os.Open(s.originals[path])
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

// Directory is where to run, or empty for the job's own.
func (s *Series) Directory() string { return s.directory }

// Guard returns that of a run.
func (s *Series) Guard(first bool) protocol.Guard {
	if s.consent && s.workdir == "" || s.replays && first {
		return protocol.Guard{}
	}
	return protocol.Guard{Before: s.began, LinksOnly: s.consent || s.replays && s.workdir != ""}
}

// FromFreshStart calls launch with the files as they were at first, and again whenever the guard has stopped it at a link that can be made a copy.
func (s *Series) FromFreshStart(ctx context.Context, launch func() error) error {
	for {
		if err := cmp.Or(ctx.Err(), s.reset()); err != nil {
			return err
		}
		err := launch()
		refusal, refused := errors.AsType[Refusal](err)
		if !refused {
			return err
		}
		if err := s.allow(refusal.Path); err != nil {
			return err
		}
	}
}

// allow makes a file that the guard has kept a run from writing the hunt's own, if it is a link in the mirror.
func (s *Series) allow(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 && s.originals[path] != "" {
		return s.copy(path)
	}
	return fmt.Errorf("the job was stopped before it could overwrite %s, which each run would do; %s", path, s.remedy())
}

func (s *Series) remedy() string {
	if s.workdir != "" {
		return "add --yes to go on, or name an empty directory with --workdir"
	}
	return "add --yes to go on, or --workdir DIR to run in another, empty directory"
}

// Note takes the session of the run that has just ended.
func (s *Series) Note(ran *session.Session) {
	used, _ := ran.Files() // without the list, the next run finds what this one has left
	s.written = slices.DeleteFunc(used, func(file session.FileUse) bool { return !file.Output })
}

// reset removes what the last run has made, such as a checkpoint that the next would start from.
func (s *Series) reset() error {
	for _, file := range s.written {
		info, err := os.Lstat(file.Path)
		switch changed := err != nil || info.ModTime().After(s.began); {
		case !changed:
		case s.originals[file.Path] != "":
			if err := s.copy(file.Path); err != nil {
				return err
			}
		case file.Size < 0:
			_ = os.Remove(file.Path) // it may be gone already
		case !s.consent && (s.workdir == "" || !strings.HasPrefix(file.Path, s.workdir+"/")):
			return fmt.Errorf("the job has changed %s, and each run would do so again; %s", file.Path, s.remedy())
		}
	}
	s.written = nil
	return nil
}
