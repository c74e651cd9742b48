package acceptance

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/store"
)

// largestFigure returns the largest number that the pattern's group matches.
func largestFigure(pattern, text string) (largest int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		figure, _ := strconv.Atoi(match[1])
		largest = max(largest, figure)
	}
	return largest
}

func rankPeak(result Result) int { return largestFigure(`peak (\d+) KiB`, result.Stdout) }

// withAgentPeak runs unhang, and also returns the most memory that its agent had, in KiB.
func withAgentPeak(u *User, arguments ...any) (Result, int) {
	ended, peaks := make(chan struct{}), make(chan int, 1)
	go func() {
		peak := 0
		for {
			for _, p := range u.Processes() {
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
				if isAgent(p) {
					peak = max(peak, largestFigure(`VmHWM:\s+(\d+)`, string(status)))
				}
			}
			select {
			case <-ended:
				peaks <- peak
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	result := func() Result {
		defer close(ended)
		return u.Unhang(arguments...)
	}()
	return result, <-peaks
}

func TestMemoryDoesNotGrowWithTheRun(t *testing.T) {
	const mostInAgent, mostAddedToRank = 100_000_000 >> 10, 16_000_000 >> 10
	skipUnderRaceDetector(t)
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program := mpi.Build(t, "growth.c", "-pthread")
		for name, count := range map[string]int{
			"requests": ThoroughOr(2_000_000, 200_000),
			"comms":    ThoroughOr(1_000_000, 70_000),
			"files":    ThoroughOr(100_000, 0),
			"tags":     ThoroughOr(2_000_000, 200_000),
			"threads":  ThoroughOr(50_000, 600), // a replay keeps an index of all threads
		} {
			if count == 0 {
				continue
			}
			launch := mpi.Launch(2, program, name, count)
			plain := rankPeak(u.Exec(launch).Exits(0))
			for _, command := range [][]string{Words("run", "-o", name, "--", launch), {"replay", "--yes", name}} {
				result, agent := withAgentPeak(u, command)
				if rank := rankPeak(result.Exits(0)); rank == 0 || rank > plain+mostAddedToRank || agent == 0 || agent > mostInAgent {
					t.Errorf("%s of %s: the agent took %d KiB, and a rank %d in place of %d", command[0], name, agent, rank, plain)
				}
			}
		}
	})
}

func TestADeadlockIsProvenAfterMuchWasDropped(t *testing.T) {
	t.Parallel()
	program := OpenMPI.Build(t, "growth.c", "-pthread")
	for name, c := range map[string]struct {
		count int
		says  string
	}{
		"requests": {50_000, "the oldest are not listed"},
		"burst":    {40_000, "the oldest are not listed"},
		"comms":    {2000, "MPI_Comm_dup"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, program, name, c.count, "hang")).Exits(124)
			u.Unhang("report", "s").Says(c.says, Sites(t, "growth.c", "stuck")[0])
		})
	}
}

func TestAReplayProtectsFilesThatWereTooManyToList(t *testing.T) {
	Thorough(t)
	t.Parallel()
	const count = 9000
	u := NewUser(t)
	launch := OpenMPI.Launch(2, OpenMPI.Build(t, "growth.c", "-pthread"), "files", count)
	u.Unhang("run", "-o", "s", "--", launch).Exits(0).Says("too many files to list")
	u.Unhang("save", "s", "-o", "saved").Exits(0)
	listed := map[string]bool{}
	s := succeeds(store.Open(u.Path("saved")))(t)
	defer s.Close()
	for _, file := range succeeds(s.Files())(t) {
		listed[file.Path] = true
	}
	name := fmt.Sprint("scratch.0.", count-1)
	if listed[u.Path(name)] {
		name = fmt.Sprint("scratch.1.", count-1)
	}
	own := u.Write(name, "mine")
	if listed[own] || !s.HasUnlistedOutputs() {
		t.Fatalf("%d files are listed, as if that were all", len(listed))
	}
	result := u.Unhang("replay", "s").Says(name)
	if text, _ := os.ReadFile(own); string(text) != "mine" || result.Status == 0 {
		t.Errorf("the file has %q after %s", text, result)
	}
}

func TestOnlyTheStoredCopyOfALongOutputIsCut(t *testing.T) {
	t.Parallel()
	const filler = 2 * store.KeptOutput
	u := NewUser(t)
	script := fmt.Sprintf("echo first-words; yes %s | head -c %d; echo last-words", strings.Repeat("x", 1023), filler)
	printed := u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(1, "sh", "-c", script)).Exits(0).Stdout
	if want := len("first-words\nlast-words\n") + filler; len(printed) != want {
		t.Errorf("%d of %d bytes were passed on", len(printed), want)
	}
	if size := store.Size(u.Path("s")); size > store.KeptOutput+1<<20 {
		t.Errorf("the session takes %d bytes", size)
	}
	s := succeeds(store.Open(u.Path("s")))(t)
	defer s.Close()
	lines := succeeds(s.OutputEnds(filler))(t)
	if lines[0].Text != "first-words" || lines[len(lines)-1].Text != "last-words" || !strings.Contains(fmt.Sprint(lines), "MiB of output left out here") {
		t.Errorf("the stored output runs from %q to %q, or lacks its note", lines[0].Text, lines[len(lines)-1].Text)
	}
}
