package store

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"unhang/internal/newfile"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/spool"
	"unhang/internal/variables"
)

const answersFile = "why.json"

// answers are those of all a session's jobs, with the source lines around them.
type answers struct {
	Answers []record.Answer `json:"answers"`
	Sources record.Sources  `json:"sources,omitempty"`
}

// answersHome belongs to the user of this process. It has the answers for sessions that they cannot write.
var answersHome string

// SetAnswersHome names that directory. It must be called before any session is opened.
func SetAnswersHome(dir string) { answersHome = dir }

// nameAtHome differs between the copies of a session, since one may have been saved without values.
func (s *Session) nameAtHome() string {
	sum := sha256.Sum256(fmt.Append(nil, s.Path, s.Started.UnixNano(), s.Owner))
	return fmt.Sprintf("%x.json", sum[:12])
}

func (s *Session) readAnswers() (all answers) {
	if s.storage.readOptional(answersFile, &all) != nil {
		s.storage.doubt(answersFile)
		all = answers{}
	}
	var own answers
	if answersHome != "" && Dir(answersHome).readJSON(s.nameAtHome(), &own) != nil {
		own = answers{}
	}
	for _, answer := range own.Answers {
		all.put(answer, own.Sources)
	}
	if slices.ContainsFunc(all.Answers, s.isImpossible) {
		s.storage.doubt(answersFile)
		return answers{}
	}
	return all
}

// put takes the place of the job's earlier answer.
func (all *answers) put(answer record.Answer, sources record.Sources) {
	others := slices.DeleteFunc(slices.Clone(all.Answers), func(other record.Answer) bool { return other.Job == answer.Job })
	all.Answers = append(others, answer)
	merged := record.Sources{}
	addSources(merged, all.Sources)
	addSources(merged, sources)
	all.Sources = merged
}

func addSources(all, more record.Sources) {
	for file, lines := range more {
		if all[file] == nil {
			all[file] = map[int]string{}
		}
		maps.Copy(all[file], lines)
	}
}

func (s *Session) isImpossible(a record.Answer) bool {
	if a.Job < 1 || a.Job > len(s.Jobs) || !slices.Contains([]record.Cause{record.ByBranch, record.ByRace, record.ByNeither}, a.Cause) {
		return true
	}
	ranks := s.Jobs[a.Job-1].Ranks
	isOutside := func(some rankset.Set) bool { return !some.Minus(rankset.Range(0, ranks-1)).Empty() }
	switch {
	case (a.Cause == record.ByRace) != (a.Race != nil), a.Race != nil && !a.Race.IsWithin(ranks):
		return true
	case a.NotANumber != nil && isOutside(a.NotANumber.Ranks):
		return true
	case slices.ContainsFunc(a.Sides, func(side record.Side) bool { return isOutside(side.Ranks) }):
		return true
	}
	return cmp.Or(variables.Check(a.Variables, ranks), variables.Check(a.Earlier, ranks)) != nil
}

// Answer returns what `unhang why` had found out about a job when the session was opened, or nil.
func (s *Session) Answer(job int) *record.Answer {
	for _, answer := range s.answers().Answers {
		if answer.Job == job {
			return &answer
		}
	}
	return nil
}

// KeepAnswer adds one to the session, with the source lines around it. It shows once the session is opened again.
// If the session cannot be written, the answer is kept among the user's own files, and isAside is true.
func (s *Session) KeepAnswer(answer record.Answer, sources record.Sources) (isAside bool, err error) {
	all := s.answers()
	all.put(answer, sources)
	switch {
	case s.cannotBeWritten():
		err = os.ErrPermission
	case s.storage.archive != nil:
		err = s.repack(all)
	default:
		err = writeJSON(Dir(s.Path).store(), answersFile, all)
	}
	if answersHome == "" {
		return false, err
	}
	if err == nil {
		_ = os.Remove(filepath.Join(answersHome, s.nameAtHome())) // there seldom is one
		return false, nil
	}
	return true, cmp.Or(os.MkdirAll(answersHome, 0o700), writeJSON(spool.Direct(answersHome), s.nameAtHome(), all))
}

// cannotBeWritten also respects the mode where the user is root, and leaves the sessions of others alone.
func (s *Session) cannotBeWritten() bool {
	info, err := os.Stat(s.Path)
	if err != nil || info.Mode()&0o200 == 0 || unix.Access(s.Path, unix.W_OK) != nil {
		return true
	}
	stat, isUnix := info.Sys().(*syscall.Stat_t)
	return !isUnix || int(stat.Uid) != os.Getuid()
}

// repack replaces a saved file by one with other answers. It keeps what the file was saved without out of it.
func (s *Session) repack(all answers) error {
	path, err := filepath.EvalSymlinks(s.Path)
	if err != nil {
		return err
	}
	opened, err := s.storage.archive.Stat()
	if err != nil {
		return err
	}
	if now, err := os.Stat(path); err != nil || !os.SameFile(opened, now) {
		return fmt.Errorf("%s has been replaced meanwhile", s.Path)
	}
	old, err := zip.NewReader(s.storage.archive, s.storage.archiveSize)
	if err != nil {
		return err
	}
	err = newfile.WritePrivate(path, true, func(w io.Writer) (err error) {
		p := packer{s, zip.NewWriter(w), new([]string), SaveOptions{OrderOnly: s.OrderOnly, NoValues: s.NoValues}}
		for _, entry := range old.File {
			if entry.Name != answersFile && err == nil {
				*p.names = append(*p.names, entry.Name)
				err = p.archive.Copy(entry)
			}
		}
		return errors.Join(err, p.answers(all), p.archive.SetComment(seal(*p.names)), p.archive.Close())
	})
	if err != nil {
		return err
	}
	return os.Chmod(path, opened.Mode().Perm())
}

func (p packer) answers(all answers) error {
	if len(all.Answers) == 0 {
		return nil
	}
	all.Answers = slices.Clone(all.Answers)
	for i := range all.Answers {
		answer := &all.Answers[i]
		if !p.KeepsValues() {
			answer.Variables, answer.Earlier = nil, nil
		}
		if p.OrderOnly {
			answer.Source, all.Sources = "", nil
		}
	}
	return p.document(answersFile, all)
}
