package controller

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"unhang/internal/plain"
	"unhang/session"
)

// Risk is what a rerun could destroy or trip over.
type Risk struct {
	Changed     []string // inputs that are not as the recorded job found them
	Overwritten []string // files that exist, and that the recorded job wrote or removed
	// Foreign is true for a session of another user's, and for one from another host or in another's file that is not in the user's list.
	Foreign bool
	command string
}

// ErrNeedsConsent is why Start refuses a replay whose Risk has not been accepted.
var ErrNeedsConsent = errors.New("nothing was run")

// NeedsConsent reports whether the user must agree first.
func (r Risk) NeedsConsent() bool { return r.Foreign || len(r.Overwritten) > 0 }

// String explains the risk in a few lines that are safe for a terminal.
func (r Risk) String() string {
	var lines []string
	list := func(heading string, paths []string) {
		const shown = 10
		if len(paths) > 0 {
			lines = append(lines, heading)
		}
		for _, path := range paths[:min(len(paths), shown)] {
			lines = append(lines, "  "+plain.Text(path))
		}
		if len(paths) > shown {
			lines = append(lines, fmt.Sprintf("  and %d more", len(paths)-shown))
		}
	}
	if r.Foreign {
		list("This session comes from elsewhere. Replaying it runs:", []string{r.command})
	}
	list("The replay would overwrite these results of the recorded run:", r.Overwritten)
	list("These inputs have changed since the record, so the replay may diverge:", r.Changed)
	return strings.Join(lines, "\n")
}

func isForeign(s *session.Session) bool {
	own := session.ThisProcess()
	var file unix.Stat_t
	inOthersFile := unix.Stat(s.Path, &file) == nil && int(file.Uid) != own.User
	return s.Owner.User != own.User || (s.Owner.Host != own.Host || inOthersFile) && !s.Listed()
}

// home is the directory that the launch line is meant for.
func (r Replay) home(s *session.Session) string {
	if info, err := os.Stat(s.Directory); r.Directory == "" && err == nil && info.IsDir() {
		return s.Directory
	}
	home, _ := filepath.Abs(r.Directory)
	return home
}

// moved returns where a job that runs in dir finds a file that the recorded one used.
func moved(s *session.Session, file session.FileUse, dir string) string {
	if relative, err := filepath.Rel(s.Directory, file.Path); err == nil && file.Relative {
		return filepath.Join(dir, relative)
	}
	return file.Path
}

// Hazards looks at the files that the recorded job used, as they are now.
func Hazards(s *session.Session, replay Replay) (Risk, error) {
	if err := checkAllocation(s, replay); err != nil {
		return Risk{}, err
	}
	files, err := s.Files()
	risk := Risk{Foreign: isForeign(s), command: plain.Command(slices.Concat(steeringVariables(s.Environment), s.LaunchForReplay())...)}
	home := replay.home(s)
	dir := home
	if replay.Workdir != "" {
		dir, _ = filepath.Abs(replay.Workdir)
	}
	for _, file := range files {
		found := file
		found.Path = moved(s, file, dir)
		_, missing := os.Stat(found.Path)
		if file.Output && missing == nil {
			risk.Overwritten = append(risk.Overwritten, found.Path)
		}
		if missing != nil && file.Size >= 0 {
			found.Path = moved(s, file, home) // a work directory gets it from there
		}
		if file.Input && found.Changed() {
			risk.Changed = append(risk.Changed, found.Path)
		}
	}
	return risk, err
}

// prepareDirectory sets where the replay runs, and returns the files that it may not write.
func (r *Run) prepareDirectory() (protected []string, err error) {
	replay := r.options.Replay
	s := replay.Session
	risk, err := Hazards(s, *replay)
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
			risk.Changed = slices.DeleteFunc(risk.Changed, func(changed string) bool { return changed == path })
		}
	}
	if len(risk.Changed) > 0 {
		r.notify(Risk{Changed: risk.Changed}.String())
	}
	if replay.Workdir == "" {
		return protected, nil
	}
	if err := furnish(s, files, r.options.Launch, home, replay.Workdir); err != nil {
		return nil, fmt.Errorf("preparing --workdir %s: %w", replay.Workdir, err)
	}
	return protected, nil
}

// intruders are results that did not exist when the recorded job began. A replay
// that came upon one, such as a checkpoint, would take another course.
type intruders []string

const asideSuffix = ".before-replay"

func (files intruders) setAside() {
	for _, path := range files {
		// One that cannot be moved shows as a divergence.
		if _, err := os.Lstat(path + asideSuffix); err != nil {
			_ = os.Rename(path, path+asideSuffix)
		}
	}
}

// putBack keeps the recorded run's results, unless the replay has run to its end and written them anew.
func (files intruders) putBack(finished bool) {
	for _, path := range files {
		if _, err := os.Lstat(path); err == nil && finished {
			_ = os.Remove(path + asideSuffix)
		} else {
			_ = os.Rename(path+asideSuffix, path)
		}
	}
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
