package agent

import (
	"maps"
	"path/filepath"
	"slices"

	"unhang/session"
	"unhang/stat"
)

// binariesOf returns the program and libraries that a rank runs, whatever has been built since.
func (a *agent) binariesOf(r *rank) *stat.Binaries {
	t := a.sites
	if t.binaries[r] == nil {
		maps.DeleteFunc(t.binaries, func(other *rank, _ *stat.Binaries) bool { return other.removed })
		t.binaries[r] = t.sampler.Binaries(r.process.PID)
	}
	return t.binaries[r]
}

// addLibrariesOf notes the builds of the user's code from which a call came.
func (j *job) addLibrariesOf(o *origin) {
	for ; o != nil; o = o.caller {
		if o.Module != "" && o.binary.Kind() == stat.Program {
			j.addBuild(o.binary, false)
		}
	}
}

// addBuild stores the identity of a binary, and in a replay compares it with the record.
func (j *job) addBuild(binary stat.Binary, isProgram bool) {
	if slices.Contains(j.binaries, binary) {
		return
	}
	j.binaries = append(j.binaries, binary)
	j.agent.sites.inBackground(func() {
		build := session.Build{Path: binary.Path(), ID: binary.Identity()}
		if build.ID == "" {
			return
		}
		j.agent.do(func() {
			j.info.Builds = append(j.info.Builds, build)
			j.infoDirty = true
			if j.record != nil && isAnotherBuild(build, isProgram, j.record.job.Builds) {
				j.agent.notify("%s is not the recorded build; the replay goes on, and diverges if the MPI calls have changed", build.Path)
			}
		})
	})
}

// isAnotherBuild is false for a library that the record does not name: the recorded run may have made no call from it.
func isAnotherBuild(build session.Build, isProgram bool, recorded []session.Build) bool {
	sameID := func(other session.Build) bool { return other.ID == build.ID }
	sameName := func(other session.Build) bool { return filepath.Base(other.Path) == filepath.Base(build.Path) }
	isInRecord := isProgram && len(recorded) > 0 || slices.ContainsFunc(recorded, sameName)
	return isInRecord && !slices.ContainsFunc(recorded, sameID)
}
