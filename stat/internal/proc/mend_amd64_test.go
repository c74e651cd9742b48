package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unhang/internal/mpitest"
)

// stopNow stops a thread whatever it does, as Visit does only by bad luck. It calls meanwhile during the stop.
func stopNow(t *testing.T, pid int, meanwhile func()) {
	v := &visit{thread: &Thread{ID: pid}}
	v.read = func(Registers) bool {
		meanwhile()
		return true
	}
	onTracerThread(func() bool {
		v.interrupt()
		advanceAll(t.Context(), []*visit{v})
		return !v.attached
	})
}

func TestCallsThatAStopHits(t *testing.T) {
	program := filepath.Join(t.TempDir(), "waits")
	if output, err := exec.Command("gcc", "-O2", "-o", program, "../../testdata/waits.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// run returns the exit code of waits.c.
	run := func(t *testing.T, call, timeout string, disturb func(pid int)) int {
		cmd := exec.CommandContext(t.Context(), program, call, timeout, "0")
		cmd.Dir = t.TempDir()
		var complaints bytes.Buffer
		cmd.Stderr = &complaints
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		pid := cmd.Process.Pid
		mpitest.Eventually(t, "its start", func() bool {
			thread, _ := readThread(pid, pid)
			return thread.Name == "ready" || thread.State == Zombie
		})
		disturb(pid)
		if err := os.WriteFile(filepath.Join(cmd.Dir, "done"), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		_ = cmd.Wait() // the exit code says it
		if complaints.Len() > 0 {
			t.Error(&complaints)
		}
		const callIsMissing = 77
		if cmd.ProcessState.ExitCode() == callIsMissing {
			t.Skip("this kernel does not offer the call")
		}
		return cmd.ProcessState.ExitCode()
	}

	for call := range strings.FieldsSeq(`epoll_wait epoll_pwait epoll_pwait2 read send accept connect sigtimedwait semtimedop
		io_getevents io_uring_enter all/write all/writev all/send all/sendmsg all/recv all/recvmsg all/getrandom`) {
		t.Run(call, func(t *testing.T) {
			code := run(t, call, "20", func(pid int) {
				for range mpitest.Repeats(100) {
					stopNow(t, pid, func() {})
					stopNow(t, pid, func() { _ = unix.Kill(pid, unix.SIGWINCH) }) // which it ignores
				}
			})
			if code != 0 {
				t.Errorf("exit code %d", code)
			}
		})
	}

	for _, call := range []string{"epoll_wait", "epoll_pwait", "read", "all/write"} {
		t.Run(call+" and a real signal", func(t *testing.T) {
			const interrupted = 3
			code := run(t, call, "600000", func(pid int) {
				// Without its reader, a write gets no further.
				children := strings.TrimSpace(readOfThread(pid, "children"))
				var reader int
				if _, err := fmt.Sscan(children, &reader); err == nil {
					_ = unix.Kill(reader, unix.SIGSTOP)
					defer func() { _ = unix.Kill(reader, unix.SIGCONT) }()
					mpitest.Eventually(t, "the reader's stop", func() bool { return readStatus(reader).state() == stopped })
				}
				mpitest.Eventually(t, "its sleep", func() bool {
					_, asleep := readSleep(pid)
					return asleep
				})
				stopNow(t, pid, func() { _ = unix.Kill(pid, unix.SIGUSR1) })
				mpitest.Eventually(t, "its exit", func() bool { return readStatus(pid).state() == Zombie })
			})
			if code != interrupted {
				t.Errorf("exit code %d", code)
			}
		})
	}
}
