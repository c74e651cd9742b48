package iocheck

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/access"
	"unhang/session"
	"unhang/stat"
)

// sourceTable numbers the places that accesses come from, alike for all ranks.
type sourceTable struct {
	all     []Source
	numbers map[[3]string]int32
	python  bool
}

// add returns the number of each of a rank's origins, after that of an unknown one.
func (t *sourceTable) add(origins []access.Origin, sites map[session.SiteID]session.Site) []int32 {
	if t.numbers == nil {
		t.numbers = map[[3]string]int32{}
	}
	var numbers []int32
	for _, origin := range slices.Concat([]access.Origin{{Function: "a stream"}}, origins) {
		source := sourceOf(origin, sites)
		t.python = t.python || origin.Script != 0
		key := [...]string{source.Function, source.HDF5, source.Frame.File + source.Site}
		if _, found := t.numbers[key]; !found {
			t.numbers[key], t.all = int32(len(t.all)), append(t.all, source)
		}
		numbers = append(numbers, t.numbers[key])
	}
	return numbers
}

var (
	hdf5Call = regexp.MustCompile(`^H5[A-Z]{0,2}[a-z]\w*$`)
	// These find the library where it is linked statically, with its C++ and Fortran bindings.
	hdf5Function = regexp.MustCompile(`^(H5[A-Z]{0,2}[a-z]|H5[A-Z0-9]*_|H5::|__h5\w+_MOD_|h5\w+_c$)`)
)

func isHDF5(frame stat.Frame) bool {
	return strings.Contains(frame.Module, "/libhdf5") || hdf5Function.MatchString(frame.Function)
}

// sourceOf takes the innermost frame of the program's, or the one that called HDF5.
func sourceOf(origin access.Origin, sites map[session.SiteID]session.Site) Source {
	site := sites[origin.Site]
	frames, source := site.WholePath(), Source{Function: origin.Function}
	if site.Kind != stat.Program && len(frames) > 1 {
		frames = frames[:len(frames)-1]
	}
	if frames[0].Function == "_start" {
		return Source{Function: origin.Function + " at the program's exit"}
	}
	own := len(frames) - 1
	for outer := own; outer >= 0 && isHDF5(frames[outer]); outer-- {
		if hdf5Call.MatchString(frames[outer].Function) {
			source.HDF5 = frames[outer].Function
		}
		if source.HDF5 != "" {
			own = max(0, outer-1)
		}
	}
	own = max(0, stat.Innermost(frames[:own+1]))
	source.Frame = cmp.Or(sites[origin.Script].Frame, frames[own])
	source.Site = source.Frame.Place()
	return source
}

// Call names the function, and the HDF5 call that made it.
func (s Source) Call() string {
	if s.HDF5 == "" {
		return s.Function
	}
	return s.HDF5 + " (" + s.Function + ")"
}

// Place is the call and its site, as in "pwrite at app.c:42".
func (s Source) Place() string {
	if s.Site == "" {
		return s.Call()
	}
	return s.Call() + " at " + s.Site
}
