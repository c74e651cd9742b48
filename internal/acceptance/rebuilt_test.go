package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/session"
)

const editedLine = "/* an edit */\n"

// writeRebuilt writes rebuilt.c below so many added lines.
func writeRebuilt(u *User, added int) {
	text, err := os.ReadFile(Source("rebuilt.c"))
	if err != nil {
		u.T.Fatal(err)
	}
	u.Write("rebuilt.c", strings.Repeat(editedLine, added)+string(text))
}

func linkLibrary(u *User, flags ...string) {
	u.Exec(OpenMPI.Tool("mpicc"), "-g", "-DLIBRARY", "-shared", "-fPIC", "rebuilt.c", "-o", "libtake.so", flags).Exits(0)
}

func linkProgram(u *User, flags ...string) {
	u.Exec(OpenMPI.Tool("mpicc"), "-g", "rebuilt.c", "-o", "app", "-L.", "-ltake", "-Wl,-rpath,"+u.Dir, flags).Exits(0)
}

func newRebuilder(t *testing.T, flags ...string) *User {
	u := NewUser(t)
	writeRebuilt(u, 0)
	linkLibrary(u, flags...)
	linkProgram(u, flags...)
	return u
}

func storedSource(u *User, name string) string {
	s, err := session.Open(u.Path(name))
	if err != nil {
		u.T.Fatal(err)
	}
	return fmt.Sprint(s.Sources())
}

func TestRebuildingDuringARun(t *testing.T) {
	u := newRebuilder(t)
	job := startUntil(u, "ready", "run", "-t", "60", "-o", "s", "--", OpenMPI.Launch(2, "./app"))
	writeRebuilt(u, 7)
	linkLibrary(u)
	linkProgram(u)
	u.Write("go", "")
	if status := job.wait(); status != 124 {
		t.Fatalf("exit status %d: %s", status, job.said())
	}
	report := reportOf(u, "s")
	for _, marker := range []string{"in the program", "in the library"} {
		site := Sites(t, "rebuilt.c", marker)[0]
		if !slices.Contains(report.Findings[0].Sites, site) || !strings.Contains(report.Tree.places(), site) {
			t.Errorf("want %s in %v and in\n%s", site, report.Findings[0].Sites, report.Tree.places())
		}
	}
	if stored := storedSource(u, "s"); strings.Contains(stored, "an edit") || !strings.Contains(stored, "has changed") {
		t.Errorf("the session keeps %s", stored)
	}
}

func TestRebuildingBetweenJobs(t *testing.T) {
	u := newRebuilder(t)
	u.Write("go", "")
	// The second job's library has the same addresses as the first's, and other lines.
	launch := strings.Join(OpenMPI.Launch(2, "./app"), " ")
	script := u.Write("jobs", "#!/bin/sh\n"+launch+" finish\nsed -i '1i /* an edit */' rebuilt.c\n"+
		OpenMPI.Tool("mpicc")+" -g -DLIBRARY -shared -fPIC rebuilt.c -o libtake.so\n"+launch+"\n")
	u.Unhang("run", "-t", "60", "-o", "s", "--", script).Exits(124)
	var line int
	if _, err := fmt.Sscanf(Sites(t, "rebuilt.c", "in the library")[0], "rebuilt.c:%d", &line); err != nil {
		t.Fatal(err)
	}
	if sites := reportOf(u, "s").Findings[0].Sites; !slices.Contains(sites, fmt.Sprint("rebuilt.c:", line+1)) {
		t.Errorf("want line %d in %v", line+1, sites)
	}
}

func TestSourceNewerThanTheProgram(t *testing.T) {
	u := newRebuilder(t)
	u.Write("go", "")
	writeRebuilt(u, 1)
	u.Unhang("run", "-t", "60", "-o", "s", "--", OpenMPI.Launch(2, "./app", "finish")).Exits(0)
	if stored := storedSource(u, "s"); !strings.Contains(stored, "newer than the program") {
		t.Errorf("the session keeps %s", stored)
	}
}

func TestReplayNamesAnotherBuild(t *testing.T) {
	for _, buildID := range []string{"sha1", "none"} {
		t.Run("build id "+buildID, func(t *testing.T) {
			flag := "-Wl,--build-id=" + buildID
			u := newRebuilder(t, flag)
			u.Write("go", "")
			u.Unhang("run", "-t", "60", "-o", "s", "--", OpenMPI.Launch(2, "./app", "finish")).Exits(0)
			replayNames := func(want ...string) {
				t.Helper()
				replay := u.Unhang("replay", "s", "--yes").Exits(0)
				for _, name := range want {
					replay.Says(name + " is not the recorded build")
				}
				if strings.Count(replay.Stderr, "not the recorded build") != len(want) {
					t.Errorf("want notices for %v from %s", want, replay)
				}
			}
			linkProgram(u, flag) // a new file, and the same build
			linkLibrary(u, flag, "-O1")
			replayNames("libtake.so")
			linkLibrary(u, flag)
			linkProgram(u, flag, "-O1")
			replayNames("app")
		})
	}
}
