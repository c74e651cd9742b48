package iocheck

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"unhang/cdc"
	"unhang/internal/access"
	"unhang/internal/chunk"
	"unhang/internal/history"
	"unhang/internal/memory"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// FuzzCheck gives rank 0 any accesses that a damaged session could hold.
func FuzzCheck(f *testing.F) {
	s := simulate(f, 3)
	s.randomAccesses(rand.New(rand.NewPCG(3, 0)))
	path := s.builder.Open(nil).Path
	seed := s.logs[0]
	seed.Records = append(slices.Clip(seed.Records), access.Record{Kind: access.Truncate, File: 1, Offset: endless})
	raw, _ := cdc.Decompress(nil, seed.Encode(), chunk.MaxSize)
	f.Add(raw)
	f.Fuzz(func(t *testing.T, raw []byte) {
		logs := slices.Clone(s.logs)
		logs[0].Records = nil
		if logs[0].Decode(cdc.Compress(nil, raw, cdc.Fast)) != nil || slices.ContainsFunc(logs[0].Records, func(r access.Record) bool { return !isSound(&r, &logs[0]) }) {
			return
		}
		result, err := check(s.timelinesAt(t, path, logs, history.Limits{}), logs, MPIIO)
		if err != nil {
			return
		}
		var pairs int64
		for _, finding := range result.Unsynchronized {
			pairs += finding.Pairs
		}
		if pairs > result.Conflicts {
			t.Fatalf("%d of %d conflicts are unsynchronized", pairs, result.Conflicts)
		}
	})
}

func TestTheSourceIsTheProgramsLine(t *testing.T) {
	frame := func(function, file string) stat.Frame { return stat.Frame{Function: function, File: file, Line: 7} }
	main, header := frame("main", "app.c"), stat.Frame{Function: "close", File: "fstream", Line: 1, Kind: stat.System}
	for want, site := range map[string]session.Site{
		"write at io.c:7":  {Path: []stat.Frame{main}, Frame: frame("save", "io.c")},
		"write at app.c:7": {Path: []stat.Frame{main}, Frame: header},
		"H5Dwrite (write) at app.c:7": {
			Path:  []stat.Frame{main, frame("__h5d_MOD_h5dwrite_ptr", ""), frame("H5Dwrite", ""), frame("H5D__write", "")},
			Frame: frame("H5FD_write", ""),
		},
		"H5Dread (write) at visit.c:7": {Path: []stat.Frame{main, frame("H5Literate", ""), frame("visit", "visit.c")}, Frame: frame("H5Dread", "")},
		"write at own.c:7":             {Path: []stat.Frame{main}, Frame: frame("H5_save", "own.c")},
	} {
		if got := sourceOf(access.Origin{Function: "write", Site: 1}, map[session.SiteID]session.Site{1: site}).Place(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// storedJobs returns a session in which the only rank of each job has read so often.
func storedJobs(t *testing.T, jobs, reads int) *session.Session {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := store.Create(t.TempDir(), session.Manifest{Outcome: session.Finished, Owner: record.ThisProcess()})
	check(err)
	piece := access.Piece{Definitions: access.Definitions{Files: []access.File{{Path: "/a"}}}, Records: slices.Repeat([]access.Record{{File: 1, Length: 1}}, reads)}
	for range jobs {
		writer, err := dir.CreateJob(session.JobInfo{Ranks: 1, Recorded: true})
		check(err)
		check(writer.AppendAnnex(access.Annex, 0, piece.Encode()))
	}
	s, err := session.Open(string(dir))
	check(err)
	t.Cleanup(s.Close)
	return s
}

func TestAccessesBeyondTheMemoryAreRefused(t *testing.T) {
	job := storedJobs(t, 1, access.MaxRecords).Jobs[0]
	if logs, err := readLogs(job, memory.Check); err != nil || len(logs[0].Records) != access.MaxRecords {
		t.Error(err)
	}
	errTooMuch := errors.New("too much")
	oneMebibyte := func(_ string, need int64) error {
		if need > 1<<20 {
			return errTooMuch
		}
		return nil
	}
	if _, err := readLogs(job, oneMebibyte); !errors.Is(err, errTooMuch) {
		t.Error(err)
	}
}

func TestTheJobsThatAreNotCheckedAreALimit(t *testing.T) {
	for jobs, want := range map[int]int{1: 0, 3: 1} {
		s := storedJobs(t, jobs, 1)
		if limits := strings.Join(limitsOfJob(s, s.Jobs[0]), " "); strings.Count(limits, "Only job 1 of the session's 3") != want {
			t.Errorf("%d jobs: %q", jobs, limits)
		}
	}
}

func TestOldLayoutsMakeRoomForNewOnes(t *testing.T) {
	g, cache, log := &gathering{}, &layoutCache{}, &access.Piece{Definitions: access.Definitions{Views: views}}
	g.layout(cache, log, 1)
	cache.ranges += mostRanges
	if g.layout(cache, log, 2) == nil || len(cache.byView) != 1 || cache.ranges != 1 {
		t.Errorf("the cache is %+v", cache)
	}
}

// Only there can the command turn it into an error.
func TestAPanicBesideTheSweepReachesTheCaller(t *testing.T) {
	s := simulate(t, 2)
	for rank := range s.logs {
		s.logs[rank].Records = []access.Record{{Kind: access.Write, File: 1, Length: 1}}
	}
	g := gather(s.timelinesAt(t, s.builder.Open(nil).Path, s.logs, history.Limits{}), s.logs, POSIX)
	g.files[0].Written = nil
	defer func() {
		if recover() == nil {
			t.Error("nothing arrived")
		}
	}()
	sweepFile(g, g.files[0], &Result{})
}
