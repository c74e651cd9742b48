package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"unhang/controller"
	"unhang/controller/protocol"
	"unhang/controller/rerun"
	"unhang/internal/store"
	"unhang/session"
)

// Repeat records a job Runs times as it comes, with equal files and input, and returns the sessions. It treats the
// user's files as a hunt does. Each run has a numbered directory below Workdir and Job.Output, if those are set.
// Follow gets each snapshot with the number of its run.
func Repeat(ctx context.Context, options Options, follow func(number int, snapshot *protocol.Snapshot)) (paths []string, err error) {
	if err := store.CheckFree(options.Job.Output); err != nil {
		return nil, err
	}
	scratch, err := MakeScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	r := repetition{Options: options, ctx: ctx, follow: follow, scratch: scratch}
	defer func() {
		if r.input != nil {
			r.input.Close()
		}
	}()
	for number := 1; number <= options.Runs; number++ {
		path, err := r.record(number)
		if err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

type repetition struct {
	Options
	ctx     context.Context
	follow  func(int, *protocol.Snapshot)
	scratch string
	files   *rerun.Series
	input   *os.File // what the first launch was given
}

func numbered(dir string, number int) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, strconv.Itoa(number))
}

func (r *repetition) record(number int) (path string, err error) {
	if r.files == nil || r.Workdir != "" {
		own := r.Options
		own.Workdir = numbered(r.Workdir, number)
		// The directory above the second argument stays out of the mirror.
		if r.files, err = newSeries(&own, cmp.Or(own.Workdir, r.scratch)); err != nil {
			return "", err
		}
	}
	err = r.files.FromFreshStart(r.ctx, func() (err error) {
		path, err = r.launch(number)
		if _, refused := errors.AsType[rerun.Refusal](err); refused {
			return cmp.Or(os.RemoveAll(path), err) // its directory is needed again
		}
		return err
	})
	return path, err
}

func (r *repetition) launch(number int) (path string, err error) {
	options := r.Job
	options.Output, options.Batch, options.Guard = numbered(options.Output, number), true, r.files.Guard(false)
	options.Directory = cmp.Or(r.files.Directory(), options.Directory)
	if r.input != nil {
		if _, err := r.input.Seek(0, io.SeekStart); err != nil {
			return "", err
		}
		options.Stdin = r.input
	}
	run, err := controller.Start(options)
	if err != nil {
		return "", err
	}
	defer run.Close()
	defer context.AfterFunc(r.ctx, func() { run.Do(protocol.End{}) })()
	var last *protocol.Snapshot
	for last = range run.Snapshots() {
		r.follow(number, last)
	}
	s, err := session.Open(last.Session)
	if err != nil {
		return "", cmp.Or(last.Err, err)
	}
	defer s.Close()
	if r.files.Note(s); r.input == nil {
		r.input, err = copyOfInput(s, filepath.Join(r.scratch, "input"))
	}
	if err == nil && (len(s.Jobs) == 0 || !s.Jobs[0].Recorded) {
		err = fmt.Errorf("run %d recorded no MPI job, so there is nothing to compare", number)
	}
	return last.Session, cmp.Or(r.ctx.Err(), last.Err, err)
}

func copyOfInput(s *session.Session, path string) (*os.File, error) {
	file, err := os.Create(path)
	if recorded, inputErr := s.Input(); err == nil && inputErr != nil {
		err = inputErr
	} else if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(file, 0), recorded) // the file stays at its start
	}
	return file, err
}
