package acceptance

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// within runs a command under a limit such as "-d", in KiB.
func within(u *User, option string, limit int, command ...any) Result {
	u.T.Helper()
	script := fmt.Sprintf(`ulimit %s %d && exec "$@" >/dev/null`, option, limit)
	return u.Exec("sh", "-c", script, "sh", Words(command...))
}

var shortage = regexp.MustCompile("needs about (\\d+) MiB of memory, but only (\\d+) MiB is free of the \\d+ MiB that `ulimit -.` allows. Raise the limit")

// checkTightestLimit raises a limit by just what each refusal says is missing. The command must then get to its end.
func checkTightestLimit(u *User, option string, limit int, command ...any) (refusals int) {
	u.T.Helper()
	for ; refusals < 10; refusals++ {
		result := within(u, option, limit, Binary(u.T), Words(command...))
		figures := shortage.FindStringSubmatch(result.Stderr)
		if figures == nil {
			result.Exits(0)
			return refusals
		}
		result.Exits(125)
		need, _ := strconv.Atoi(figures[1])
		free, _ := strconv.Atoi(figures[2])
		limit += (need - free + 2) << 10
	}
	u.T.Fatalf("%v is still refused within %d KiB", command, limit)
	return refusals
}

func recordLongJournal(u *User, name string, ranks, rounds int) {
	u.T.Helper()
	launch := OpenMPI.Launch(ranks, OpenMPI.Build(u.T, "long_journals.c"), name, fmt.Sprint(rounds))
	u.Unhang("run", "-t", "60", "--trace-io", "-o", name, "--", launch).Exits(0)
}

func skipUnderRaceDetector(t *testing.T) {
	if within(NewUser(t), "-v", 4<<20, Binary(t), "--version").Status != 0 {
		t.Skip("this binary cannot start within any limit, as one with the race detector cannot")
	}
}

func TestWorkBeyondAMemoryLimitIsRefused(t *testing.T) {
	t.Parallel()
	skipUnderRaceDetector(t)
	u := NewUser(t)
	recordLongJournal(u, "wildcards", 2, 400_000)
	for _, command := range []string{"order", "races", "iocheck", "diff wildcards", "export --format perfetto", "replay --yes --flip 0:1=1"} {
		result := within(u, "-d", 150_000, Binary(t), strings.Fields(command), "wildcards").Exits(125)
		if !shortage.MatchString(result.Stderr) {
			t.Errorf("want the need, the limit and a remedy from %s", result)
		}
	}
	if checkTightestLimit(u, "-d", 150_000, "races", "wildcards") == 0 {
		t.Error("the limit was never in the way")
	}
}

func TestEachAnalysisFitsTheMemoryLimitThatItAsksFor(t *testing.T) {
	Thorough(t)
	skipUnderRaceDetector(t)
	for _, job := range []struct {
		name          string
		ranks, rounds int
	}{{"ring", 2, 250_000}, {"tags", 2, 250_000}, {"wildcards", 8, 100_000}, {"barriers", 2, 750_000}} {
		t.Run(job.name, func(t *testing.T) {
			u := NewUser(t)
			recordLongJournal(u, job.name, job.ranks, job.rounds)
			for _, command := range []string{
				"order", "report", "races", "races --json", "races --all", "iocheck", "stats", "trace", "diff " + job.name,
				"export --format perfetto", "export --format html",
			} {
				t.Run(command, func(t *testing.T) {
					own := *u
					own.T = t
					checkTightestLimit(&own, "-d", 150_000, strings.Fields(command), job.name)
					checkTightestLimit(&own, "-v", 1_400_000, strings.Fields(command), job.name)
				})
			}
		})
	}
}

func TestUnhangStartsWithinALimitOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("only amd64 has an entry point that looks at the limits")
	}
	u := NewUser(t)
	binary := u.Path("unhang")
	u.Exec("env", "CGO_ENABLED=0", "go", "-C", Root(), "build", "-ldflags=-w -E=unhang/internal/memory.start", "-o", binary, ".").Exits(0)
	check := func(option string, limit int) {
		if result := within(u, option, limit, binary, "list"); result.Status != 0 {
			result.Exits(125).Says("unhang: cannot start within this limit", "ulimit "+option)
		}
	}
	for limit := 100_000; limit < 1_500_000; limit += 20_000 {
		check("-v", limit)
	}
	for limit := 50_000; limit < 150_000; limit += 10_000 {
		check("-d", limit)
	}
	within(u, "-v", 1_000_000, binary, "list").Exits(0)
	within(u, "-v", 2_000_000, binary, "list").Exits(0)
}
