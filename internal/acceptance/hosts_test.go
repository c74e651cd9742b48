//go:build cluster

package acceptance

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// onCluster runs a subtest for each library, on a login node and two more. Nothing may be left on those.
func onCluster(t *testing.T, libraries []Library, test func(t *testing.T, c *Cluster, u *User, mpi Library)) {
	for _, mpi := range libraries {
		t.Run(mpi.Name, func(t *testing.T) {
			c := NewCluster(t, 2)
			test(t, c, c.User(t), mpi)
			for _, node := range c.Nodes {
				Eventually(t, "the end of the agent on "+node, func() bool { return t.Failed() || len(c.Find(node, "__agent")) == 0 })
			}
		})
	}
}

func TestHostsRecordAndReplayOnAnyPlacement(t *testing.T) {
	t.Parallel()
	onCluster(t, Libraries(), func(t *testing.T, c *Cluster, u *User, mpi Library) {
		if mpi.Name == "mpich5" {
			t.Skip("particles.c does not finish between these hosts, also without unhang")
		}
		program := Words(mpi.Build(t, "particles.c"), 60, 1)
		recorded := checkReplays(u, "s", 1, c.Launch(mpi, c.Nodes, 2, program))
		u.Unhang("save", "s", "-o", "s.unhang", "--codec", "clock-delta").Exits(0)
		// The tally may differ in its last digit, since MPI reduces in another order on one host.
		if replayed := resultOf(t, u.Unhang("replay", "s.unhang", "--", c.Launch(mpi, []string{"n2"}, 4, program))); strings.Fields(replayed)[1] != strings.Fields(recorded)[1] {
			t.Errorf("recorded %s, replayed %s", recorded, replayed)
		}
		u.Unhang("replay", "s", "--until", "3:20").Exits(0).Says("at receive 20 of rank 3", "particles.c")
		if receives := orderOf(u, "s", 0); slices.ContainsFunc(receives, func(r receive) bool { return r.SendSite == "" }) || len(receives) == 0 {
			t.Errorf("rank 0's receives lack their sends: %v", receives)
		}
		files := 0
		_ = filepath.WalkDir(u.Path("s"), func(path string, entry fs.DirEntry, _ error) error {
			if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is not private", path)
			}
			if strings.Contains(path, "n1") && !entry.IsDir() {
				files++
			}
			return nil
		})
		if files == 0 || files > 10 {
			t.Errorf("one node has %d files", files)
		}
	})
}

func TestHostsAreDiagnosedAsOne(t *testing.T) {
	t.Parallel()
	onCluster(t, Libraries(), func(t *testing.T, c *Cluster, u *User, mpi Library) {
		cases := map[string]string{"skipped_collective": "3", "crash": "1"}
		if mpi.Name == "mpich5" { // it notices that mismatch itself, and aborts
			cases = map[string]string{"recv_ring": "0-3", "crash": "1"}
		}
		if mpi.Name == OpenMPI.Name {
			cases["recv_ring"], cases["wrapped_tag"], cases["endless_loop"], cases["split_subset"] = "0-3", "0-1", "2", "0,3"
		}
		for name, suspects := range cases {
			site := Sites(t, "hangs.c", "here: "+name)[0]
			if run := u.Unhang("run", "-t", "1", "-o", name, "--", c.Launch(mpi, c.Nodes, 2, mpi.Build(t, "hangs.c"), name)).Says(site); name != "crash" {
				run.Exits(124)
			}
			if checkFirstFinding(u, name, suspects, site); name == "skipped_collective" {
				u.Unhang("replay", name).Exits(124)
			}
		}
	})
}

func TestHostsSummarizeWithTheFindingsOfTheWholeState(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		u.Env = append(u.Env, summarizeAll)
		// The first few have messages and collectives that cross hosts.
		for _, hang := range commonHangs[:ThoroughOr(len(commonHangs), 5)] {
			hang.check(u, c.Launch(mpi, c.Nodes, 2, hang.command(t, mpi)))
		}
	})
}

func TestHostsWaitForARankThatIsLateForACrash(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		u.Unhang("run", "--", c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "late_rank.c", "-rdynamic"))).Says("late")
		if r := reportOf(u); r.Outcome != "crashed" || strings.Count(r.Tree.places(), "main late_rank.c") != 2 {
			t.Errorf("the job %s with the stacks\n%s", r.Outcome, r.Tree.places())
		}
	})
}

func TestHostsShowARankThatMissesACrashAsUnknown(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		u.Write("never", "")
		u.Unhang("run", "--", c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "late_rank.c", "-rdynamic"))).Says("rank 1 never reported")
		u.Unhang("report").Exits(0).Says("The job crashed", "[0] main late_rank.c", "[1] unknown")
		if r := reportOf(u); len(r.Findings) == 0 || r.Findings[0].Suspects != "0" {
			t.Errorf("want rank 0 blamed in %+v", r.Findings)
		}
	})
}

func TestHostsKeepTheTailOfACappedJournal(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		// Its rank 0 receives until the end, so every tail has receives.
		u.Write("go", "")
		u.Unhang("run", "-o", "s", "--journal-limit", "16K", "--", c.Launch(mpi, c.Nodes, 2, mpi.Build(t, "counts.c"), 4000)).Exits(0)
		u.Unhang("save", "s", "-o", "s.unhang").Exits(0)
		tail, saved := orderOf(u, "s", 0), orderOf(u, "s.unhang", 0)
		u.Unhang("replay", "s", "-o", "whole").Exits(0)
		whole := orderOf(u, "whole", 0)
		if len(tail) == 0 || tail[0].N == 1 || !slices.Equal(tail, saved) {
			t.Fatalf("the tail has %d of %d receives, and %d when saved", len(tail), len(whole), len(saved))
		}
		for _, r := range tail {
			if want := whole[r.N-1]; r.Source != want.Source || r.SendSite != "" && r.SendSite != want.SendSite {
				t.Fatalf("the tail has %+v, the whole %+v", r, want)
			}
		}
	})
}

func TestHostsAreSampledByAttach(t *testing.T) {
	t.Parallel()
	onCluster(t, Libraries(), func(t *testing.T, c *Cluster, u *User, mpi Library) {
		job := startCommandUntil(u, "stalling", c.Launch(mpi, c.Nodes, 2, mpi.Build(t, "stories.c"), "stalls"))
		Eventually(t, "ranks 1 to 3 in their barrier", func() bool {
			return strings.Contains(u.Unhang("attach", job.Process.Pid).Exits(0).Stdout, "[1-3] MPI_Barrier")
		})
		u.Write("go", "")
		if job.wait() != 0 {
			t.Error(job.said())
		}
	})
}

func TestHostsThatCannotReachTheControllerStillRecord(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		launch := c.Launch(mpi, c.Nodes, 2, mpi.Build(t, "particles.c"), 60, 1)
		recorded := resultOf(t, u.Unhang("run", "-t", "0.5", "-o", "s", "--listen", "nowhere", "--", launch).Says("cannot reach this host at "+NowhereAddress, "--listen"))
		if replayed := resultOf(t, u.Unhang("replay", "s", "--listen", LoginAddress)); replayed != recorded {
			t.Errorf("recorded %s, replayed %s", recorded, replayed)
		}
		u.Unhang("replay", "s", "--listen", "nowhere", "--until", "0:1").Exits(125).Says("cannot be stepped")
		u.Unhang("run", "--listen", "10.1.2.3", "--", launch).Exits(125).Says("--listen 10.1.2.3")
	})
}

func TestHostsThatCannotSeeUnhangRunUnharmed(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		u.Unhang("run", "-o", filepath.Join(c.Local, "s"), "--", c.Launch(mpi, []string{Login, "n1"}, 2, mpi.Build(t, "particles.c"), 60, 1)).
			Exits(0).Says("result", "ranks 2-3 never reported", "every host must see")
	})
}

func TestHostsFailWithoutHarmOrFalseAlarm(t *testing.T) {
	t.Parallel()
	faults := map[string]func(c *Cluster, run running) (repair func()){
		"agent killed": func(c *Cluster, _ running) func() {
			signalAll(c.Find("n2", "__agent"), syscall.SIGKILL)
			return nil
		},
		"link cut": func(c *Cluster, _ running) func() {
			c.Shell(Login, "ip link set n2 down")
			return func() { c.Shell(Login, "ip link set n2 up") }
		},
		"host frozen": func(c *Cluster, _ running) func() {
			frozen := c.Processes("n2")
			signalAll(frozen, syscall.SIGSTOP)
			return func() { signalAll(frozen, syscall.SIGCONT) }
		},
	}
	for name, inject := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
				run := startUntil(u, "beating", "run", "-t", "2", "-o", "s", "--", c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "beats.c")))
				Eventually(t, "a record of rank 1", func() bool { return strings.Contains(u.Unhang("order", "s", "--rank", 1).Stdout, "beats.c") })
				repair := inject(c, run)
				run.await("the agent on n2 does not answer, which leaves rank 1 unknown")
				if repair != nil {
					run.await("some ranks are not watched")
					repair()
					run.await("contact with rank 1 is restored")
				}
				u.Write("go", "")
				if status := run.wait(); status != 0 || reportOf(u, "s").Outcome != "finished" || len(orderOf(u, "s", 1)) == 0 {
					t.Errorf("the status is %d:\n%s", status, run.said())
				}
				if repair != nil && len(orderOf(u, "s", 1)) != len(orderOf(u, "s", 0)) {
					t.Error("receives of rank 1 were lost")
				}
			})
		})
	}
}

func TestHostsRecordOnWhenTheControllerIsKilled(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		checkOutlivesController(u, c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "beats.c")))
	})
}

func TestHostsChangeTheEagerLimit(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		program := mpi.Build(t, "beats.c")
		u.Write("go", "")
		u.Unhang("run", "-o", "s", "--", c.Launch(mpi, c.Nodes, 1, program, 16<<10)).Exits(0)
		u.Unhang("replay", "s", "--", mpi.Launch(2, program, 16<<10)).Exits(123).Says("placement", "eager limit")
	})
}

func TestHostsOpenAPortOnlyWhenThereAreSeveral(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		for _, hosts := range [][]string{{Login}, {Login, "n1"}} {
			os.Remove(u.Path("go"))
			run := startUntil(u, "beating", "run", "--", c.Launch(mpi, hosts, 2/len(hosts), mpi.Build(t, "beats.c")))
			var ports []int
			for _, p := range c.Find(Login, Binary(t)) {
				ports = append(ports, p.ListeningPorts()...)
			}
			if len(ports) != len(hosts)-1 {
				t.Errorf("on %v, unhang listens on %v", hosts, ports)
			}
			for _, port := range ports {
				c.Shell("n2", fmt.Sprintf("bash -c 'head -c 20000000 /dev/urandom >/dev/tcp/%s/%d' || true", LoginAddress, port))
			}
			u.Unhang("open").Exits(0).Says("[0-1]", "was left so")
			u.Write("go", "")
			if run.wait() != 0 {
				t.Error(run.said())
			}
		}
	})
}

func TestHostsRun128Ranks(t *testing.T) {
	Thorough(t)
	c := NewCluster(t, 4)
	u := c.User(t)
	u.Unhang("run", "-o", "s", "--", c.Launch(OpenMPI, c.Nodes, 32, OpenMPI.Build(t, "hangs.c"), "recv_ring")).Exits(124).Says("[0-127] MPI_Recv")
	checkFirstFinding(u, "s", "0-127", Sites(t, "hangs.c", "here: recv_ring")[0])
}

func TestHostsAreAnalysedAsOne(t *testing.T) {
	t.Parallel()
	Thorough(t)
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		u.Unhang("hunt", "--runs", 5, "-t", "2", "-o", "bad", "--", c.Launch(mpi, c.Nodes, 2, mpi.Build(t, "tag_race.c"), 5, 0)).Exits(124)
		checkHunted(u, Sites(t, "tag_race.c", "the race")[0])
		write := u.Write("write.py", "from mpi4py import MPI\nimport os\nos.pwrite(os.open('shared', os.O_WRONLY | os.O_CREAT), b'x', 0)\n")
		u.Unhang("run", "--trace-io", "--", c.Launch(mpi, c.Nodes, 1, mpi.Python(), write)).Exits(0)
		u.Unhang("iocheck").Exits(1).Says("write.py:3")
	})
}
