package acceptance

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestSimultaneousAppendsDoNotConflict(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "--trace-io", "--", OpenMPI.Launch(3, OpenMPI.Build(t, "appends.c"), "500")).Exits(0)
	r := ioReportOf(u)
	if len(r.Unsynchronized) != 1 || r.about("read_early").Kind != "read-write" {
		t.Errorf("want only the early read in %+v", r.Unsynchronized)
	}
	var counts struct{ Kinds map[string]int }
	decodeJSON(t, u.Unhang("iocheck", "--json").Exits(1), &counts)
	if counts.Kinds["write_write_same_rank"] != 0 || counts.Kinds["write_write_different_ranks"] != 0 {
		t.Errorf("appends are counted as conflicts: %v", counts.Kinds)
	}
}

func decodeJSON(t *testing.T, result Result, value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), value); err != nil {
		t.Fatalf("%v in the output of %s", err, result)
	}
}

func TestAnEndFromOutsideIsNoRace(t *testing.T) {
	t.Parallel()
	ends := []struct {
		of     string
		signal syscall.Signal
		isRace bool
	}{
		{"rank", syscall.SIGKILL, false},
		{"rank", syscall.SIGTERM, false},
		{"rank", syscall.SIGXCPU, false},
		{"launcher", syscall.SIGKILL, false},
		{"launcher", syscall.SIGTERM, false},
		{"rank", syscall.SIGABRT, true}, // as from a failed assertion
	}
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		for _, end := range ends {
			name := fmt.Sprint(end.of, int(end.signal))
			launch := mpi.Launch(3, mpi.Build(t, "ended_from_outside.c"), fmt.Sprint(int(end.signal)))
			if end.of == "launcher" {
				launch = Words("sh", "-c", `exec "$@" $$`, "sh", launch)
			}
			u.Unhang("run", "-t", "60", "-o", name, "--", launch)
			r := reportOf(u, name)
			isRace := false
			for _, finding := range r.Findings {
				isRace = isRace || finding.Kind == "race"
			}
			if isRace != end.isRace {
				t.Errorf("%s of the %s: %+v", end.signal, end.of, r.Findings)
			}
		}
	})
}

func TestATraceTellsAnInvalidRankFromProcNull(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "invalid_ranks.c"))).Exits(0)
	u.Unhang("trace", "s", "-o", "s.trace").Exits(0)
	for _, arguments := range [][]string{{"s"}, {"s.trace"}, {"s.trace", "--expand"}} {
		u.Unhang("trace", arguments).Exits(0).Says("to MPI_PROC_NULL, tag 1", "to a rank that does not exist, tag 2", "from a rank that does not exist, tag 3")
	}
}
