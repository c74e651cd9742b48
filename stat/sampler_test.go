package stat

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"unhang/stat/internal/proc"
)

func wantProblem(t *testing.T, sample Sample, problem string) {
	t.Helper()
	if sample.Problem != problem {
		t.Errorf("problem is %q, want %q", sample.Problem, problem)
	}
}

func wantUntraced(t *testing.T, pid int) {
	t.Helper()
	for _, thread := range proc.Threads(pid) {
		if tracer := proc.Tracer(thread.ID); tracer != 0 {
			t.Errorf("thread %d is still traced by %d", thread.ID, tracer)
		}
	}
}

func wantExitCode(t *testing.T, cmd *exec.Cmd, code int) {
	t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
		t.Errorf("ended with %v, want exit code %d", err, code)
	}
}

func TestSamplingLeavesNoTrace(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")

	t.Run("signals arrive exactly once", func(t *testing.T) {
		cmd := exec.Command(program, "signals")
		cmd.Dir = t.TempDir()
		pid := launch(t, cmd)
		for range 500 {
			wantProblem(t, sampleOf(t, pid), "")
		}
		if err := os.WriteFile(filepath.Join(cmd.Dir, "done"), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		wantExitCode(t, cmd, 0)
	})

	t.Run("a stopped process stays stopped", func(t *testing.T) {
		pid := start(t, program, "thread")
		tree := []string{"main stuck.c@join", "worker stuck.c@worker > " + inLeaf}
		awaitTree(t, pid, tree...)
		signal(t, pid, unix.SIGSTOP)
		awaitStatus(t, pid, "T (stopped)")
		if state := awaitTree(t, pid, tree...).Threads[0].State; state != "stopped" {
			t.Errorf("state is %q", state)
		}
		wantUntraced(t, pid)
		awaitStatus(t, pid, "T (stopped)")
		signal(t, pid, unix.SIGCONT)
		awaitStatus(t, pid, "S (sleeping)")
	})

	t.Run("a kill in the middle of a sample", func(t *testing.T) {
		for range 20 {
			cmd := exec.Command(program, "thread")
			pid := launch(t, cmd)
			var sampling sync.WaitGroup
			sampling.Go(func() {
				for sampleOf(t, pid).Problem == "" {
				}
			})
			sampleOf(t, pid)
			signal(t, pid, unix.SIGKILL)
			sampling.Wait()
			if err := cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != unix.SIGKILL {
				t.Fatalf("ended with %v", err)
			}
		}
	})

	t.Run("samplers take turns", func(t *testing.T) {
		pid := start(t, program, "pause")
		for _, sample := range sampler.Sample(t.Context(), []Target{{0, pid}, {1, pid}, {2, pid}, {3, pid}}) {
			wantProblem(t, sample, "")
		}
	})
}

func signal(t *testing.T, pid int, signal unix.Signal) {
	t.Helper()
	if err := unix.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func TestProblems(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")

	t.Run("zombie, then gone", func(t *testing.T) {
		cmd := exec.Command(program, "exit")
		pid := launch(t, cmd)
		awaitStatus(t, pid, "Z (zombie)")
		wantProblem(t, sampleOf(t, pid), problemZombie)
		wantExitCode(t, cmd, 7)
		wantProblem(t, sampleOf(t, pid), problemGone)
	})

	t.Run("uninterruptible sleep", func(t *testing.T) {
		cmd := exec.Command(program, "vfork")
		input, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		pid := launch(t, cmd)
		awaitStatus(t, pid, "D (disk sleep)")
		samples := sampler.Sample(t.Context(), []Target{{0, pid}, {1, start(t, program, "pause")}})
		wantProblem(t, samples[0], problemDiskWait)
		wantProblem(t, samples[1], "")
		wantUntraced(t, pid)
		input.Close()
		wantExitCode(t, cmd, 7)
	})

	t.Run("already traced", func(t *testing.T) {
		pid := start(t, program, "pause")
		awaitTree(t, pid, inPause)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := unix.PtraceSeize(pid); err != nil {
			t.Fatal(err)
		}
		awaitStatus(t, pid, "S (sleeping)")
		sample := sampleOf(t, pid)
		wantProblem(t, sample, problemTraced)
		if where, _ := sample.Where(); where.Function != "inlined" {
			t.Errorf("without stopping it, found %+v", sample)
		}
	})

	t.Run("refused", func(t *testing.T) {
		pid := start(t, program, "private")
		awaitStatus(t, pid, "S (sleeping)")
		if os.Geteuid() == 0 {
			const nobody = 65534
			if err := syscall.Seteuid(nobody); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = syscall.Seteuid(0) }()
		}
		wantProblem(t, sampleOf(t, pid), problemRefused)
	})

	t.Run("canceled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		wantProblem(t, sampler.Sample(ctx, []Target{{0, start(t, program, "pause")}})[0], problemCanceled)
	})
}
