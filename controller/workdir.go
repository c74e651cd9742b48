package controller

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"unhang/controller/agent"
	"unhang/session"
)

// prepareDirectory sets where the replay runs, and returns the files that it may not write.
func (r *Run) prepareDirectory() (protected []string, err error) {
	replay := r.options.Replay
	s := replay.Session
	risk, err := RiskOf(s, *replay, r.options.Launch)
	if err != nil {
		return nil, err
	}
	if risk.NeedsConsent() && !replay.Consent {
		remedy := "add --yes to go on, or --workdir DIR to run in another, empty directory"
		if risk.Foreign || replay.Workdir != "" {
			remedy = "add --yes to go on"
		}
		return nil, fmt.Errorf("%w; %s\n%s", ErrNeedsConsent, remedy, risk)
	}
	if !replay.Consent && r.options.Guard.Before.IsZero() && outlivedItsRecord(s) {
		r.options.Guard = agent.Guard{Before: time.Now(), LinksOnly: replay.Workdir != ""}
	}
	files, _ := s.Files()
	for _, file := range files {
		// A script can change back to the recorded directory, which only shows when it writes there.
		if _, err := os.Stat(file.Path); err == nil && file.Output && !replay.Consent {
			protected = append(protected, file.Path)
		}
	}
	home := replay.home(s)
	r.options.Directory, _ = filepath.Abs(cmp.Or(replay.Workdir, home))
	for _, file := range files {
		if path := moved(s, file, r.options.Directory); file.Output && file.Size < 0 && slices.Contains(risk.Overwritten, path) {
			r.intruders = append(r.intruders, path)
		}
	}
	if changes := (Risk{Changed: risk.Changed, ChangedInRun: risk.ChangedInRun}).String(); changes != "" {
		r.notify(changes)
	}
	if replay.Workdir == "" {
		return protected, nil
	}
	if err := furnish(s, files, r.options.Launch, home, replay.Workdir); err != nil {
		return nil, fmt.Errorf("preparing --workdir %s: %w", replay.Workdir, err)
	}
	return protected, nil
}

// furnish gives a work directory the program and the inputs, and room for the outputs. It replaces nothing.
func furnish(s *session.Session, files []session.FileUse, launch []string, home, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, file := range files {
		known[file.Path] = true
	}
	for _, word := range launch {
		path := filepath.Join(s.Directory, word)
		if info, err := os.Stat(filepath.Join(home, word)); err == nil && info.Mode().IsRegular() && !known[path] {
			files = append(files, session.FileUse{Path: path, Code: true})
		}
	}
	for _, file := range files {
		relative, err := filepath.Rel(s.Directory, file.Path)
		if err != nil || !filepath.IsLocal(relative) {
			continue
		}
		from, to := filepath.Join(home, relative), filepath.Join(dir, relative)
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		_, absent := os.Stat(from)
		switch file.Path = from; {
		case absent != nil || !file.Code && (!file.Input || file.Size < 0):
		case !file.Output:
			err = os.Symlink(from, to)
		default:
			err = copyFile(from, to)
		}
		if err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
