package stat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unhang/internal/mpitest"
)

var (
	timedWaits = strings.Fields(`epoll_wait epoll_pwait epoll_pwait2 read send accept connect sigtimedwait semtimedop
		io_getevents io_uring_enter`)
	transfers = strings.Fields(`all/write all/writev all/send all/sendmsg all/recv all/recvmsg all/getrandom`)
)

// waiter is a run of waits.c.
type waiter struct {
	*exec.Cmd
	t          *testing.T
	pid        int
	complaints strings.Builder
}

func startWaiter(t *testing.T, program string, arguments ...string) *waiter {
	w := &waiter{Cmd: exec.Command(program, arguments...), t: t}
	w.Dir = t.TempDir()
	w.Stderr = &w.complaints
	w.pid = launch(t, w.Cmd)
	w.awaitStatus("Name:\tready")
	return w
}

func (w *waiter) awaitStatus(line string) {
	eventually(w.t, func() string {
		status := statusOf(w.pid)
		if strings.Contains(status, "Z (zombie)") {
			w.wantExit(-1)
			w.t.FailNow()
		}
		if !strings.Contains(status, line) {
			return "never saw " + line
		}
		return ""
	})
}

func (w *waiter) wantExit(code int) {
	const callIsMissing = 77
	err := w.Wait()
	if w.ProcessState.ExitCode() == callIsMissing {
		w.t.Skip("this kernel does not offer the call")
	}
	if w.ProcessState.ExitCode() != code || w.complaints.Len() > 0 {
		w.t.Errorf("ended with %v: %s", err, &w.complaints)
	}
}

func (w *waiter) finish() {
	if err := os.WriteFile(filepath.Join(w.Dir, "done"), nil, 0o644); err != nil {
		w.t.Fatal(err)
	}
	w.wantExit(0)
}

func statusOf(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return string(status)
}

var sleepCount = regexp.MustCompile(`\nvoluntary_ctxt_switches:.*`)

// A thread that never wakes can neither end its wait early nor start it anew.
func TestSleepersAreNotWoken(t *testing.T) {
	program := build(t, "gcc", "waits.c", "-g", "-O0", "-fno-omit-frame-pointer")
	for _, call := range timedWaits {
		t.Run(call, func(t *testing.T) {
			w := startWaiter(t, program, call, "600000", "0")
			w.awaitStatus("S (sleeping)")
			sampleOf(t, w.pid) // by its end, the thread has counted its sleep
			before := sleepCount.FindString(statusOf(w.pid))
			for range 10 {
				got := outline(Merge([][]Sample{{sampleOf(t, w.pid)}}, Options{}))[0]
				if !strings.HasPrefix(got, withSites(t, "main waits.c@check > check_wait waits.c@wait > wait_once")) {
					t.Errorf("the stack is %q", got)
				}
			}
			if after := sleepCount.FindString(statusOf(w.pid)); after != before {
				t.Errorf("it woke: %s%s", before, after)
			}
			signal(t, w.pid, unix.SIGUSR1)
			w.wantExit(3)
		})
	}
}

func skipUnlessCallsAreMended(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only on x86-64 can a call that a stop has hit be mended")
	}
}

func TestSamplingAtAnyMoment(t *testing.T) {
	skipUnlessCallsAreMended(t)
	program := build(t, "gcc", "waits.c", "-g")
	for _, call := range append(timedWaits, transfers...) {
		t.Run(call, func(t *testing.T) {
			w := startWaiter(t, program, call, "1", "8000")
			for range mpitest.Repeats(250) {
				wantProblem(t, sampleOf(t, w.pid), "")
			}
			wantUntraced(t, w.pid)
			w.finish()
		})
	}
}

func TestStacksOfSleepers(t *testing.T) {
	const inGrowing = " > growing frames.c@growing"
	trees := map[string][]string{
		"fixed":   {"main frames.c@call_fixed > fixed frames.c@fixed"},
		"growing": {"main frames.c@call_growing" + inGrowing},
		"aligned": {"main frames.c@call_aligned > aligned frames.c@aligned"},
		"pointer": {"main frames.c@pointer" + inGrowing},
		"signal":  {"main frames.c@raise > <signal handler called> > handler frames.c@handler" + inGrowing},
		"thread":  {"main frames.c@join", "worker frames.c@worker" + inGrowing},
	}
	for _, flags := range []string{"-O0 -fno-omit-frame-pointer", "-O2", "-O2 -fno-omit-frame-pointer", "-O0 -fno-omit-frame-pointer -fstack-clash-protection -fcf-protection"} {
		program := build(t, "gcc", "frames.c", append(strings.Fields(flags), "-g")...)
		for how, tree := range trees {
			t.Run(flags+"/"+how, func(t *testing.T) {
				pid := start(t, program, how)
				awaitStatus(t, pid, "S (sleeping)")
				awaitTree(t, pid, tree...)
			})
		}
	}
	t.Run("Python", func(t *testing.T) {
		pid := start(t, systemPython, "testdata/polls.py")
		awaitTree(t, pid, "<module> polls.py@wait > wait polls.py@poll", "worker polls.py@worker")
	})
}
