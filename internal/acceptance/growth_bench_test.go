package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// agentSleeps returns how often each of the agent's threads has gone to sleep.
func agentSleeps(u *User) map[string]int {
	processes := u.Processes()
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", processes[slices.IndexFunc(processes, isAgent)].PID))
	sleeps := map[string]int{}
	for _, thread := range threads {
		status, _ := os.ReadFile(thread)
		sleeps[thread] = largestFigure(`\nvoluntary_ctxt_switches:\s+(\d+)`, string(status))
	}
	return sleeps
}

// BenchmarkIdleAgent counts how often an agent with nothing to do wakes. One waking can rouse several of its threads.
func BenchmarkIdleAgent(b *testing.B) {
	const settling, measured = 5 * time.Second, 10 * time.Second
	for _, job := range []string{"sleeps", "writes"} {
		b.Run(job, func(b *testing.B) {
			u := benchUser(b)
			run := startUntil(u, "idling", "run", "-t", "10m", "--", OpenMPI.Launch(2, OpenMPI.Build(b, "idles.c"), job))
			time.Sleep(settling)
			before := agentSleeps(u)
			time.Sleep(measured)
			var busiest, all int
			for thread, sleeps := range agentSleeps(u) {
				busiest = max(busiest, sleeps-before[thread])
				all += sleeps - before[thread]
			}
			u.Write("go", "")
			run.wait()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(busiest)/measured.Seconds(), "wakings/s-of-busiest-thread")
			b.ReportMetric(float64(all)/measured.Seconds(), "wakings/s-of-all-threads")
		})
	}
}

func BenchmarkGrowth(b *testing.B) {
	program := OpenMPI.Build(b, "growth.c", "-pthread")
	for name, count := range map[string]int{"requests": 2_000_000, "comms": 1_000_000, "files": 100_000} {
		b.Run(name, func(b *testing.B) {
			u, launch := benchUser(b), OpenMPI.Launch(2, program, name, count)
			plain := rankPeak(u.Exec(launch).Exits(0))
			result, agent := withAgentPeak(u, "run", "--", launch)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(rankPeak(result.Exits(0))-plain)/1024, "added-MiB/rank")
			b.ReportMetric(float64(agent)/1024, "agent-MiB")
			b.ReportMetric(float64(u.Unhang("report").Exits(0).PeakKiB)/1024, "report-MiB")
		})
	}
}

// BenchmarkLongJournal reports the peak memory of commands that read a whole journal, or a place in it.
func BenchmarkLongJournal(b *testing.B) {
	const calls = 20_000_000
	u := benchUser(b)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(b, "long_journals.c"), "wildcards", calls/2)).Exits(0)
	b.ReportMetric(0, "ns/op")
	for _, command := range [][]string{{"stats", "s"}, {"races", "s"}, {"replay", "s", "--until", "0:10"}} {
		b.ReportMetric(float64(u.Unhang(command).Exits(0).PeakKiB)/1024, command[0]+"-MiB")
	}
}
