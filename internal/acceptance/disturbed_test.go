package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/process"
)

var (
	disturbedRuns = flag.Int("disturbed", 0, "how many healthy jobs to disturb (default: 8, and 1000 in make test-all)")
	disturbedSeed = flag.Int("disturbed-seed", 1, "the seed of the first")
)

// disturbance holds up a running job, and returns once it may be told to stop.
type disturbance struct {
	name string
	// suspends is true if the job cannot run meanwhile, so that not even a timeout may end it.
	suspends bool
	apply    func(u *User, ranks []process.Process, random *rand.Rand)
}

func some(processes []process.Process, random *rand.Rand) []process.Process {
	random.Shuffle(len(processes), func(i, j int) { processes[i], processes[j] = processes[j], processes[i] })
	return processes[:1+random.IntN(len(processes))]
}

// aWhile lies around the times at which a proof is first looked for, and is complete.
func aWhile(random *rand.Rand) time.Duration {
	return 1900*time.Millisecond + time.Duration(random.Int64N(int64(heldUp-1900*time.Millisecond)))
}

var disturbances = []disturbance{
	{"some ranks stop", true, func(_ *User, ranks []process.Process, random *rand.Rand) {
		suspend(some(ranks, random), syscall.SIGSTOP, aWhile(random))
	}},
	{"ranks resume one by one", true, func(_ *User, ranks []process.Process, random *rand.Rand) {
		signalAll(ranks, syscall.SIGSTOP)
		time.Sleep(aWhile(random))
		for _, rank := range ranks {
			rank.Signal(syscall.SIGCONT)
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
		}
	}},
	{"any processes stop", true, func(u *User, _ []process.Process, random *rand.Rand) {
		suspend(some(u.Processes(), random), syscall.SIGSTOP, aWhile(random))
	}},
	{"handlers stall", false, func(_ *User, ranks []process.Process, random *rand.Rand) {
		signalAll(some(ranks, random), syscall.SIGUSR2)
	}},
	{"a callback stalls", false, func(u *User, _ []process.Process, _ *rand.Rand) { u.Write("stall", "") }},
	{"a rank starves", false, func(u *User, ranks []process.Process, random *rand.Rand) {
		victim := ranks[random.IntN(len(ranks))]
		// The other jobs leave next to nothing to a task of the idle class.
		u.Exec("chrt", "--idle", "--pid", 0, victim.PID)
		time.Sleep(aWhile(random))
		u.Exec("chrt", "--other", "--pid", 0, victim.PID)
	}},
}

// disturb starts the job of a seed, and holds it up.
func disturb(t *testing.T, seed int, arguments ...string) (*User, running) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	mpi := Libraries()[random.IntN(len(Libraries()))]
	d := disturbances[random.IntN(len(disturbances))]
	program, size := mpi.Build(t, "random_healthy.c"), 2+random.IntN(2)
	var timeout []string
	if d.suspends && random.IntN(2) == 0 {
		timeout = []string{"-t", "3"}
	}
	t.Logf("%s, %d ranks, %s %s", mpi.Name, size, d.name, timeout)
	u := NewUser(t)
	run := startUntil(u, "ready", "run", timeout, "--", mpi.Launch(size, program, seed, arguments))
	time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
	ranks := ranksOf(u, program)
	if len(ranks) == 0 {
		t.Fatalf("the job has ended:\n%s", run.said())
	}
	slices.SortFunc(ranks, func(a, b process.Process) int { return a.PID - b.PID })
	d.apply(u, ranks, random)
	u.Write("stop", "")
	return u, run
}

// eachSeed runs several jobs at once, which are each other's load.
func eachSeed(t *testing.T, first, count int, test func(t *testing.T, seed int)) {
	const atOnce = 6
	seeds := make(chan int)
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for seed := range seeds {
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { test(t, seed) })
			}
		})
	}
	for seed := range count {
		seeds <- first + seed
	}
	close(seeds)
	workers.Wait()
}

func TestDisturbedJobsAreNeverEnded(t *testing.T) {
	runs := *disturbedRuns
	if runs == 0 {
		runs = ThoroughOr(1000, 8)
	}
	eachSeed(t, *disturbedSeed, runs, func(t *testing.T, seed int) { checkFinishedWell(disturb(t, seed)) })
}

func TestDisturbedJobsThatThenDeadlockAreEnded(t *testing.T) {
	eachSeed(t, 100_000+*disturbedSeed, Repeats(30), func(t *testing.T, seed int) {
		_, run := disturb(t, seed, "deadlock")
		if status := run.wait(); status != 124 || !strings.Contains(run.said(), "deadlock\n") {
			t.Errorf("exit status %d:\n%s", status, run.said())
		}
	})
}
