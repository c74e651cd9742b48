//go:build applications

package acceptance

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

var (
	faultSeed   = flag.Uint64("fault-seed", 1000, "the seed of BenchmarkOutliers' first round")
	faultRounds = flag.Uint64("fault-rounds", 5, "its rounds for each program; a round has each fault once and three healthy runs")
	faultRanks  = flag.Int("fault-ranks", 16, "the ranks of its runs")
	faultKeep   = flag.String("fault-keep", "", "a directory that keeps its sessions, which are then judged again without running")
)

// faultSizes has the range of each fault's size, in the units of injector.c. All but slow are the paper's.
var faultSizes = []struct {
	kind        string
	least, most int
}{{"cpu", 480, 620}, {"memory", 256, 512}, {"hang", 0, 0}, {"stall", 300, 800}, {"slow", 2000, 6000}, {}, {}, {}}

// trial is a recorded run and the truth about it.
type trial struct {
	fault
	Site string
}

// faultLab runs one program.
type faultLab struct {
	u       *User
	dir     string
	program []any
	calls   []int // by rank, in a healthy run
}

func (l *faultLab) record(session string, f fault) {
	timeout := "60s"
	if f.Kind == "hang" {
		timeout = "1s"
	}
	for _, old := range []string{session, l.u.Path("fault.log"), l.u.Path("calls.log")} {
		_ = os.RemoveAll(old)
	}
	if result := l.u.Unhang("run", "-t", timeout, "-o", session, "--", launchWithFault(l.u, *faultRanks, f, l.program...)); f.Kind != "hang" {
		result.Exits(0)
	}
}

func (l *faultLab) countCalls() {
	l.record(l.u.Path("count"), fault{})
	l.calls = make([]int, *faultRanks)
	log, _ := os.ReadFile(l.u.Path("calls.log"))
	for line := range strings.Lines(string(log)) {
		var rank, calls int
		_, _ = fmt.Sscan(line, &rank, &calls)
		l.calls[rank] = calls
	}
}

// trial returns the n-th run of a round. It draws again if a worker made too few calls for the fault to strike.
func (l *faultLab) trial(seed uint64, n int) (session string, t trial) {
	session = filepath.Join(l.dir, fmt.Sprint(seed, "-", n))
	if kept, err := os.ReadFile(session + ".json"); err == nil && json.Unmarshal(kept, &t) == nil {
		return session, t
	}
	if l.calls == nil {
		l.countCalls()
	}
	size, random := faultSizes[n], rand.New(rand.NewPCG(seed, uint64(n+100*slices.Max(l.calls))))
	for {
		if size.kind != "" {
			rank := random.IntN(*faultRanks)
			t.fault = fault{size.kind, rank, 1 + random.IntN(l.calls[rank]), size.least + random.IntN(size.most-size.least+1)}
		}
		if size.kind == "slow" {
			t.Call = (t.Call + 1) / 2 // so that it lasts for half the run or more
			if l.calls[t.Rank] > 5000 {
				t.Size /= 4 // or the run would take many times as long
			}
		}
		l.record(session, t.fault)
		if t.Site = faultySite(l.u); t.Site != "" || size.kind == "" {
			break
		}
	}
	truth, _ := json.Marshal(t)
	if err := os.WriteFile(session+".json", truth, 0o600); err != nil {
		l.u.T.Fatal(err)
	}
	return session, t
}

// BenchmarkOutliers injects faults at random ranks and calls, and counts how often `unhang outliers` names the rank.
// A rank that is not listed is a miss, however it would have ranked.
func BenchmarkOutliers(b *testing.B) {
	for _, name := range []string{"grid", "farm", "sweep", "lammps"} {
		b.Run(name, func(b *testing.B) {
			lab := faultLab{u: NewUser(b), dir: filepath.Join(cmp.Or(*faultKeep, b.TempDir()), name), program: []any{OpenMPI.Build(b, "patterns.c"), name}}
			if name == "lammps" {
				lab.program = []any{"lmp", "-in", melt, "-log", "none"}
			}
			lab.u.Exec("mkdir", "-p", lab.dir).Exits(0)
			counts := map[string]float64{"ns/op": 0, "false-alarms": 0}
			for seed := *faultSeed; seed < *faultSeed+*faultRounds; seed++ {
				for n := range faultSizes {
					session, t := lab.trial(seed, n)
					found := outliersOf(lab.u, session)
					if !t.tally(found, counts) {
						fmt.Printf("%s %d-%d: %+v gave %s\n", name, seed, n, t, found)
					}
				}
			}
			for unit, count := range counts {
				b.ReportMetric(count, unit)
			}
		})
	}
}

// tally counts a run, and reports whether the answer was all that it should be.
func (t trial) tally(found oddRanks, counts map[string]float64) bool {
	count := func(unit string, holds bool) bool {
		if t.Kind == "slow" {
			unit = "slow-" + unit
		}
		if holds {
			counts[unit]++
		}
		return holds
	}
	if t.Kind == "" {
		count("healthy", true)
		return !count("false-alarms", len(found.Outliers) > 0)
	}
	place := -1
	for i, outlier := range found.Outliers {
		if outlier.Rank == t.Rank {
			place = i
		}
	}
	count("faulty", true)
	count("top-five", place >= 0 && place < 5)
	count("first", place == 0)
	alone := count("alone", place == 0 && len(found.Outliers) == 1)
	return count("right-site", place >= 0 && slices.Contains(found.Outliers[place].Sites, t.Site)) && alone
}
