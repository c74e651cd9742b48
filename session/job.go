package session

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"unhang/internal/chunk"
	"unhang/internal/order"
	"unhang/internal/rankset"
)

// The kinds of chunk in a segment of the journal.
const (
	blockChunk = iota
	stateChunk // the state before the segment's first block
)

// Job is one launch of MPI within a session. Its methods are safe for concurrent use.
type Job struct {
	Number int
	JobInfo

	session     *Session
	dir         string
	moment      func() (*Moment, error)
	definitions func() (Definitions, error)
	shares      []share
	history     func() (*History, error)
	hasHistory  atomic.Bool
	extent      func() (extent, error)
}

// ErrNoJournal is the error of whatever needs the journal, in a job that has none.
var ErrNoJournal = errors.New("this session has no journal of calls")

func jobDir(number int) string { return fmt.Sprint(jobsDir, "/", number) }

func openJob(s *Session, number int) (*Job, error) {
	j := &Job{Number: number, session: s, dir: jobDir(number)}
	if err := s.storage.readJSON(path.Join(j.dir, jobFile), &j.JobInfo); err != nil {
		return nil, err
	}
	if err := j.validate(j.Ranks); err != nil {
		return nil, err
	}
	j.moment, j.definitions, j.history = sync.OnceValues(j.readMoment), sync.OnceValues(j.readDefinitions), sync.OnceValues(j.readHistoryIfItFits)
	j.extent = sync.OnceValues(j.measureExtent)
	return j, j.findShares()
}

// share is a directory with the record of some of a job's ranks: one host's, or in a saved file all.
type share struct {
	dir      string
	ranks    rankset.Set
	segments func() ([]*chunk.File, error)
}

func (j *Job) findShares() error {
	storage, all := j.session.storage, rankset.Range(0, j.Ranks-1)
	add := func(dir string, ranks rankset.Set) {
		j.shares = append(j.shares, share{dir, ranks, sync.OnceValues(func() ([]*chunk.File, error) { return j.openSegments(dir) })})
	}
	if storage.archive != nil {
		add(j.dir, all)
		return nil
	}
	var reported []rankset.Set
	for _, dir := range storage.list(path.Join(j.dir, hostsDir), "") {
		var info JobInfo
		if err := storage.readOptional(path.Join(dir, jobFile), &info); err != nil {
			return err
		}
		if err := info.validate(j.Ranks); err != nil {
			return err
		}
		j.add(info)
		ranks := info.placed()
		add(dir, ranks)
		reported = append(reported, ranks)
	}
	if j.Recorded {
		j.Missing = all.Minus(rankset.Set{}.Union(reported...))
	}
	return nil
}

// files returns the files of all shares whose names start with prefix.
func (j *Job) files(prefix string) (names []string) {
	for _, share := range j.shares {
		names = append(names, j.session.storage.list(share.dir, prefix)...)
	}
	return names
}

// chunks opens the file of this name in each share, as if they were one.
func (j *Job) chunks(name string) (*chunk.File, error) {
	var names []string
	for _, share := range j.shares {
		names = append(names, path.Join(share.dir, name))
	}
	return j.session.storage.chunks(names...)
}

// Moment returns the last that is known about the job: when it hung, crashed, was stopped or had finished.
func (j *Job) Moment() (*Moment, error) { return j.moment() }

// Definitions returns the job's call sites and communicators.
func (j *Job) Definitions() (Definitions, error) { return j.definitions() }

// History reads the whole journal and matches its messages. The result is kept.
func (j *Job) History() (*History, error) { return j.history() }

// Outcome says how the job ended.
func (j *Job) Outcome() Outcome {
	if moment, err := j.Moment(); err == nil && moment.Outcome != Running {
		return moment.Outcome
	}
	return j.session.Outcome
}

// wasCutShort is also true for a job that failed in a script which went on.
func (j *Job) wasCutShort() bool {
	cutShort := func(outcome Outcome) bool { return outcome != Running && outcome != Finished }
	return cutShort(j.session.Outcome) || j.HasMoment() && cutShort(j.Outcome())
}

// HasJournal reports whether the job's calls are there to be read, and if not says what to do.
func (j *Job) HasJournal() error {
	switch {
	case !j.Recorded:
		return fmt.Errorf("%w, because the job was not recorded; start it with `unhang run`", ErrNoJournal)
	case j.session.OrderOnly:
		return fmt.Errorf("%w, because it was saved with --order-only; `unhang replay SESSION -o DIR` writes it again", ErrNoJournal)
	}
	return nil
}

// Order opens what replay needs. Each call gives a reader of its own.
func (j *Job) Order() (*order.Reader, error) {
	file, err := j.chunks(orderFile)
	if err != nil {
		return nil, err
	}
	reader := order.NewReader(file)
	return reader, j.rebuildSenders(reader)
}

// Sizes returns how many bytes the job's order and journal take as they are stored.
func (j *Job) Sizes() (orderBytes, journalBytes int64) {
	size := func(prefix string) (total int64) {
		for _, name := range j.files(prefix) {
			if info, err := fs.Stat(j.session.storage, name); err == nil {
				total += info.Size()
			}
		}
		return total
	}
	return size(orderFile), size(journalPrefix)
}
