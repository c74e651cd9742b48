package tui

import (
	"testing"

	"unhang/internal/sessiontest"
	"unhang/stat"
)

func TestLibrariesStartFoldedBelowTheCursor(t *testing.T) {
	b := sessiontest.New(t, 2)
	b.Await(0, 1, 7, 8)
	b.Await(1, 0, 7, 8)
	library := func(function string) stat.Frame {
		return stat.Frame{Function: function, File: "/usr/src/vec.c", Line: 3, InLibrary: true}
	}
	s := b.Open(func(int) []stat.Frame {
		return []stat.Frame{
			{Function: "main", File: b.File, Line: 18}, library("solve"), library("iterate"), library("notify"),
			{Function: "monitor", File: b.File, Line: 8}, library("VecNorm"), library("reduce"), {Function: "MPI_Recv", Kind: stat.MPI},
		}
	})
	d := drive(t, withOrder(t, s), 140, 40)
	d.press("", "›   ▾ monitor", "▾ solve", "▸ VecNorm ... MPI_Recv")
	d.lacks("reduce")
	d.lacks("iterate")
	d.press("+", "▾ reduce", "▾ iterate")
	d.press("=", "▸ VecNorm")
	d.lacks("iterate")
}
