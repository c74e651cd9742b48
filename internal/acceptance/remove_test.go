package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

type listedSession struct {
	Name, Path string
	Bytes      int64
}

func sessionsOf(u *User) []listedSession {
	u.T.Helper()
	var list struct{ Sessions []listedSession }
	if err := json.Unmarshal([]byte(u.Unhang("list", "--json").Exits(0).Stdout), &list); err != nil {
		u.T.Fatal(err)
	}
	return list.Sessions
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestRemoveTakesOnlyWhatIsUnhangs(t *testing.T) {
	t.Parallel()
	u, launch := NewUser(t), OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 1)
	u.Unhang("run", "--", launch).Exits(0)
	u.Unhang("run", "-o", "s", "--", launch).Exits(0)
	u.Unhang("save", "s", "-o", "saved.unhang").Exits(0)
	listed := sessionsOf(u)

	result, notes := u.Write("s/result.txt", "mine"), u.Write("notes.txt", "mine")
	u.Unhang("rm").Exits(125).Says("name the sessions")
	u.Unhang("rm", "").Exits(125).Says("empty name")
	u.Unhang("rm", ".", "notes.txt", "missing").Exits(125).Says("notes.txt was not removed", "missing was not removed")
	if !exists(notes) || len(sessionsOf(u)) != 2 {
		t.Fatal("something was removed that was not named, or is no session")
	}

	u.Unhang("rm", listed[0].Name, listed[1].Name, "saved.unhang").Exits(0).Says("files that are not unhang's")
	left, _ := filepath.Glob(u.Path("s/*"))
	inHome, _ := os.ReadDir(filepath.Dir(listed[1].Path))
	if !slices.Equal(left, []string{result}) || len(inHome) > 0 || exists(u.Path("saved.unhang")) {
		t.Errorf("left are %v, and in the list %v", left, inHome)
	}
}

func TestPruneLeavesTheLatestTheLiveAndThosePutElsewhere(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), OpenMPI.Build(t, "counts.c")
	live := startUntil(u, "took 1 ", "run", "--", OpenMPI.Launch(2, program, 100000))
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, program, 1)).Exits(0)
	for range 2 {
		u.Unhang("run", "--", OpenMPI.Launch(2, program, 1)).Exits(0)
	}
	before := sessionsOf(u)

	u.Unhang("prune").Exits(125).Says("--older-than")
	u.Unhang("prune", "--older-than", "1d", "--keep", 0).Exits(0).Says("removed 0 sessions")
	u.Unhang("prune", "--keep", 1, "--dry-run").Exits(0).Says(before[1].Path, "would remove 1 session")
	u.Unhang("rm", before[3].Name).Exits(125).Says("has not ended")
	u.Unhang("prune", "--keep", 1).Exits(0).Says(before[1].Path, "removed 1 session", "has not ended")
	for i, s := range before {
		if exists(s.Path) == (i == 1) {
			t.Errorf("of %v, number %d is wrongly there or gone", before, i)
		}
	}
	u.Write("go", "")
	live.ends(0)
}

func TestRunMentionsSessionsOfMoreThanAGigabyte(t *testing.T) {
	t.Parallel()
	u, launch := NewUser(t), OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 1)
	if said := u.Unhang("run", "--", launch).Exits(0).Stderr; strings.Contains(said, "gigabyte") {
		t.Errorf("one small session is called large:\n%s", said)
	}
	small := sessionsOf(u)[0]
	u.Exec("truncate", "--size=1G", filepath.Join(small.Path, "sparse")).Exits(0)
	if grown := sessionsOf(u)[0].Bytes - small.Bytes; small.Bytes == 0 || grown != 1<<30 {
		t.Errorf("the session had %d bytes, and has grown by %d", small.Bytes, grown)
	}
	u.Unhang("list").Says("1 GiB")
	u.Unhang("run", "--", launch).Exits(0).Says("more than a gigabyte", "unhang prune")
}
