package stat

import (
	"context"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// tracedProgram is a process that waits for the file "go". A shell is its parent, as a launcher is a rank's.
type tracedProgram struct {
	t     testing.TB
	shell *exec.Cmd
	pid   int
}

func startWaiting(t testing.TB, program string, args ...string) tracedProgram {
	t.Helper()
	shell := exec.Command("sh", append([]string{"-c", `"$@" & echo $! >pid; wait $!`, "sh", program}, args...)...)
	shell.Dir = t.TempDir()
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	group := launch(t, shell)
	t.Cleanup(func() { _ = syscall.Kill(-group, syscall.SIGKILL) }) // it may have ended
	p := tracedProgram{t: t, shell: shell}
	eventually(t, func() string {
		text, _ := os.ReadFile(filepath.Join(shell.Dir, "pid"))
		if p.pid, _ = strconv.Atoi(strings.TrimSpace(string(text))); p.pid == 0 {
			return "no process id"
		}
		return ""
	})
	awaitStatus(t, p.pid, "Name:\tready")
	return p
}

func (p tracedProgram) create(name string) {
	must(p.t, os.WriteFile(filepath.Join(p.shell.Dir, name), nil, 0o600))
}

func (p tracedProgram) endsWell() {
	p.t.Helper()
	p.create("done")
	must(p.t, p.shell.Wait())
}

func (p tracedProgram) trace(breakpoint uint64) *Tracee {
	p.t.Helper()
	tracee, err := sampler.Trace(p.pid)
	must(p.t, err)
	p.t.Cleanup(tracee.Detach)
	must(p.t, tracee.SetBreakpoints(breakpoint))
	p.create("go")
	return tracee
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func symbolAddress(t testing.TB, program, name string) uint64 {
	file, err := elf.Open(program)
	must(t, err)
	defer file.Close()
	all, err := file.Symbols()
	must(t, err)
	return all[slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == name })].Value
}

func runOnce(t testing.TB, tracee *Tracee) Stop {
	t.Helper()
	stop, err := tracee.Run(t.Context())
	must(t, err)
	return stop
}

func TestTracee(t *testing.T) {
	program := build(t, "gcc", "traced.c", "-g", "-no-pie", "-pthread", "-fno-inline")
	visit := symbolAddress(t, program, "visit")

	for what, want := range map[string]int{"threads": 1200, "signals": 300, "children": 300, "exec": 300, "fill": 1} {
		t.Run("every hit counts once with "+what, func(t *testing.T) {
			p, address := startWaiting(t, program, what), visit
			if what == "fill" {
				address = symbolAddress(t, program, "repeated")
			}
			tracee, hits := p.trace(address), 0
			stop, err := tracee.Run(t.Context())
			for ; err == nil && stop.PC == address; stop, err = tracee.Run(t.Context()) {
				hits++
			}
			if hits != want || !errors.Is(err, ErrEnded) {
				t.Errorf("%d hits, then %v; want %d", hits, err, want)
			}
			tracee.Detach()
			p.endsWell()
		})
	}

	t.Run("detaching among traps leaves no trace", func(t *testing.T) {
		p := startWaiting(t, program, "crowd")
		for round := range 20 {
			tracee := p.trace(visit)
			runOnce(t, tracee)
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(round)*20*time.Microsecond)
			_, _ = tracee.Run(ctx) // it may end either way
			cancel()
			tracee.Detach()
		}
		awaitStatus(t, p.pid, "TracerPid:\t0")
		p.endsWell()
	})

	t.Run("it can be sampled, standing and running", func(t *testing.T) {
		p := startWaiting(t, program, "alone")
		tracee := p.trace(visit)
		stop := runOnce(t, tracee)
		want := []string{"main", "work_until_done", "visit"}
		sample := sampleOf(t, p.pid)
		if got := functions(sample.Threads[0].Frames); sample.Problem != "" || !slices.Equal(got[len(got)-3:], want) {
			t.Errorf("sampled %v, %q", got, sample.Problem)
		}
		if caller := tracee.Frames(stop)[1].Frames[0]; !caller.Own() || caller.Site() != withSites(t, "traced.c@until_done") {
			t.Errorf("the caller is %+v", caller)
		}
		var code [1]byte
		if !tracee.space.Read(code[:], visit) || code[0] == 0xcc {
			t.Errorf("the code reads as %#x", code)
		}
		if next, err := tracee.Step(t.Context(), stop.Thread); err != nil || next.PC <= visit || next.PC > visit+15 {
			t.Errorf("a step from %#x leads to %#x, %v", visit, next.PC, err)
		}

		tracee.ClearBreakpoints(visit)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := tracee.Run(ctx)
			ended <- err
		}()
		for range 10 {
			if sample := sampleOf(t, p.pid); sample.Problem != "" || !slices.Contains(functions(sample.Threads[0].Frames), "work_until_done") {
				t.Errorf("sampled %+v", sample)
			}
		}
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the run ended with %v", err)
		}
		tracee.Detach()
		p.endsWell()
	})

	t.Run("it stays suspended until SIGCONT", func(t *testing.T) {
		p := startWaiting(t, program, "alone", "one thread") // SIGSTOP itself would make the sleeper's call fail
		tracee := p.trace(visit)
		runOnce(t, tracee)
		must(t, syscall.Kill(p.pid, syscall.SIGSTOP))
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := tracee.Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a suspended process ran: %v", err)
		}
		must(t, syscall.Kill(p.pid, syscall.SIGCONT))
		runOnce(t, tracee)

		tracee.DetachStopped()
		awaitStatus(t, p.pid, "State:\tT")
		tracee = p.trace(visit)
		if stop, err := tracee.Where(p.pid); err != nil || stop.PC != visit {
			t.Errorf("it has moved from %#x to %#x, %v", visit, stop.PC, err)
		}
		must(t, syscall.Kill(p.pid, syscall.SIGCONT))
		runOnce(t, tracee)
		tracee.Detach()
		p.endsWell()
	})

	t.Run("its parent learns of a death while it stands", func(t *testing.T) {
		p := startWaiting(t, program, "crowd")
		tracee := p.trace(visit)
		runOnce(t, tracee)
		if _, err := sampler.Trace(p.pid); err == nil || !strings.Contains(err.Error(), "another debugger") {
			t.Errorf("a second tracer gets %v", err)
		}
		must(t, syscall.Kill(p.pid, syscall.SIGKILL))
		if err := p.shell.Wait(); p.shell.ProcessState.ExitCode() != 128+int(syscall.SIGKILL) {
			t.Errorf("the parent saw %v", err)
		}
		if _, err := tracee.Run(t.Context()); !errors.Is(err, ErrEnded) {
			t.Errorf("a run gives %v", err)
		}
	})
}

func BenchmarkTrap(b *testing.B) {
	program := build(b, "gcc", "traced.c", "-no-pie", "-pthread")
	tracee := startWaiting(b, program, "alone", "one thread").trace(symbolAddress(b, program, "visit"))
	for b.Loop() {
		runOnce(b, tracee)
	}
}
