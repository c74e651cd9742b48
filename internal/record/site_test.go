package record

import (
	"reflect"
	"testing"

	"unhang/internal/mpi"
	"unhang/stat"
)

func own(function string, line int) stat.Frame {
	return stat.Frame{Function: function, File: "/src/app.c", Line: line}
}

func library(function string, offset uint64) stat.Frame {
	return stat.Frame{Function: function, Module: "/lib/libvec.so", Offset: offset, InLibrary: true}
}

var someSites = []Site{
	NewSite(1, []stat.Frame{own("main", 9), library("solve", 1), own("monitor", 5), library("VecNorm", 2), library("", 3)}),
	NewSite(2, []stat.Frame{own("main", 9), library("solve", 1), own("monitor", 5), library("VecNorm", 2), library("", 4)}),
	NewSite(3, []stat.Frame{own("main", 12)}),
	NewSite(4, []stat.Frame{library("run", 1), library("exchange", 32), library("", 3)}),
}

func TestASiteSaysWhatTheUserCalled(t *testing.T) {
	const norm = "VecNorm, called at app.c:5"
	for i, want := range []string{norm, norm, "MPI_Recv (app.c:12)", "MPI_Recv (exchange [libvec.so+0x20])"} {
		if got := someSites[i].Called(mpi.Named("Recv")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if path := someSites[0].Path; len(path) != 1 || path[0] != own("main", 9) {
		t.Errorf("the path is %v", path)
	}
	if someSites[0].Lines() == someSites[1].Lines() {
		t.Error("two calls inside one library call have the same lines")
	}
}

func TestPackedSitesComeBack(t *testing.T) {
	odd := Site{ID: 5, Frame: stat.Frame{Function: "close", Kind: stat.System}, Path: []stat.Frame{own("main", 9)}}
	sites := append([]Site{odd}, someSites...)
	packed := PackSites(sites)
	if back, err := packed.Unpack(); err != nil || !reflect.DeepEqual(back, sites) || len(packed.Frames) != 9 {
		t.Errorf("%d frames give %v, %v", len(packed.Frames), back, err)
	}
	packed.Frames = packed.Frames[:3]
	if _, err := packed.Unpack(); err == nil {
		t.Error("paths without their frames are accepted")
	}
}
