package iocheck

import (
	"math/rand/v2"
	"slices"
	"testing"

	"unhang/cdc"
	"unhang/internal/access"
	"unhang/internal/chunk"
	"unhang/session"
	"unhang/stat"
)

// FuzzCheck gives rank 0 any accesses that a damaged session could hold.
func FuzzCheck(f *testing.F) {
	s := simulate(f, 3)
	s.randomAccesses(rand.New(rand.NewPCG(3, 0)))
	history := s.builder.History()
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
		result, err := check(history, s.start(), logs, MPIIO)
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
