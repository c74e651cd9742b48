// Package iocheck finds the file accesses of a job that conflict, and those among them that nothing synchronizes.
package iocheck

import (
	"cmp"
	"errors"
	"slices"

	"unhang/internal/access"
	"unhang/internal/history"
	"unhang/internal/memory"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// Range is the bytes from Start up to End.
type Range = access.Range

// Result is the check of one job under one model.
type Result struct {
	Model Model `json:"model"`
	// Accesses counts reads, writes and truncations. One through a view with gaps counts once for each of its ranges.
	Accesses int64 `json:"accesses"`
	// Conflicts counts the pairs that overlap and of which at least one writes, synchronized or not.
	Conflicts int64  `json:"conflicts"`
	Kinds     Counts `json:"kinds"`
	// Unsynchronized has the largest group first, and those with truncations last.
	Unsynchronized []*Finding `json:"unsynchronized"`
	Files          []*File    `json:"files"`
	// Limits says in sentences what the check could not see.
	Limits []string `json:"limits"`
}

// Counts divides conflicts by what they do, and by whether one rank made both accesses.
type Counts struct {
	ReadWriteSame       int64 `json:"read_write_same_rank"`
	ReadWriteDifferent  int64 `json:"read_write_different_ranks"`
	WriteWriteSame      int64 `json:"write_write_same_rank"`
	WriteWriteDifferent int64 `json:"write_write_different_ranks"`
}

func (c Counts) total() int64 {
	return c.ReadWriteSame + c.ReadWriteDifferent + c.WriteWriteSame + c.WriteWriteDifferent
}

func (c *Counts) of(writeWrite, sameRank bool) *int64 {
	switch {
	case writeWrite && sameRank:
		return &c.WriteWriteSame
	case writeWrite:
		return &c.WriteWriteDifferent
	case sameRank:
		return &c.ReadWriteSame
	}
	return &c.ReadWriteDifferent
}

// File is one file, under all the names that the job used for it.
type File struct {
	Path       string      `json:"path"`
	OtherNames []string    `json:"other_names"`
	Ranks      rankset.Set `json:"ranks"`
	Accesses   int64       `json:"accesses"`
	Conflicts  int64       `json:"conflicts"`
	// Size is the end of the last byte that was written, or if none was, read.
	Size int64 `json:"-"`
	// Read and Written are by rank.
	Read    Coverage `json:"-"`
	Written Coverage `json:"-"`
}

// Finding is all unsynchronized pairs between two places in the program, in one file.
type Finding struct {
	Kind  string      `json:"kind"` // write-write or read-write
	Path  string      `json:"file"`
	Ranks rankset.Set `json:"ranks"`
	Sites []string    `json:"sites"`
	Pairs int64       `json:"pairs"`
	// Offset and Length span all bytes that the pairs have in common.
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
	// Example is one of the pairs. If one of its accesses began before the other, it comes first.
	Example [2]Access `json:"example"`
	Problem string    `json:"problem"`
	Fix     string    `json:"fix"`

	File *File `json:"-"`
	// Contested has, by rank, the bytes that are at stake.
	Contested Coverage `json:"-"`

	truncations int // among the example's two
}

// Access is one side of a pair.
type Access struct {
	Rank   int    `json:"rank"`
	Does   string `json:"does"` // read, write or truncate
	Offset int64  `json:"offset"`
	Length int64  `json:"length"` // 0 for a truncation, which reaches to the end
	Source
}

// Source is where in the program an access comes from.
type Source struct {
	Function string `json:"function"`
	// HDF5 is the call of that library's that made it, if any.
	HDF5  string     `json:"hdf5,omitempty"`
	Site  string     `json:"site"`
	Frame stat.Frame `json:"-"`
}

var errNotTraced = errors.New("this session has no file accesses, because it was recorded without --trace-io; " +
	"record the job with `unhang run --trace-io -- ...`, or replay it with `unhang replay SESSION --trace-io -o DIR`")

// Of checks a stored job.
func Of(s *session.Session, job *session.Job, model Model) (*Result, error) {
	if job.Recorded && !s.TraceIO {
		return nil, errNotTraced
	}
	if err := job.HasJournal(); err != nil {
		return nil, err
	}
	start, startErr := job.Start()
	logs, logsErr := readLogs(job, memory.Check)
	if err := cmp.Or(startErr, logsErr); err != nil {
		return nil, err
	}
	lines, err := readTimelines(store.JobOf(job).Windows(history.Limits{}), start, logs)
	if err != nil {
		return nil, err
	}
	result, err := check(lines, logs, model)
	if err != nil {
		return nil, err
	}
	if result.Limits = append(limitsOfJob(s, job), result.Limits...); len(result.Unsynchronized) > 0 {
		result.Limits = append(limitsOfOrder(lines.called), result.Limits...)
	}
	return result, nil
}

func check(lines *timelines, logs []access.Piece, model Model) (*Result, error) {
	g := gather(lines, logs, model)
	if g.err != nil {
		return nil, g.err
	}
	result := &Result{Model: model, Unsynchronized: []*Finding{}, Files: []*File{}}
	for _, file := range g.files {
		if len(file.spans) > 0 {
			sweepFile(g, file, result)
			result.Files, result.Accesses = append(result.Files, file.File), result.Accesses+file.Accesses
		}
	}
	result.Conflicts, result.Limits = result.Kinds.total(), g.limits()
	slices.SortStableFunc(result.Unsynchronized, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.truncations, b.truncations), cmp.Compare(b.Pairs, a.Pairs), cmp.Compare(a.Path, b.Path))
	})
	slices.SortStableFunc(result.Files, func(a, b *File) int {
		return cmp.Or(cmp.Compare(b.Conflicts, a.Conflicts), cmp.Compare(a.Path, b.Path))
	})
	return result, nil
}
