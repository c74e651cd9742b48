package signals

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestOnlySignalsFromOutsideAreDelivered(t *testing.T) {
	caught, err := Catch()
	if err != nil {
		t.Fatal(err)
	}
	// The collector can stop this loop only with a SIGURG that reaches the runtime.
	var spins, done atomic.Bool
	defer done.Store(true)
	go func() {
		for !done.Load() {
			spins.Store(true)
		}
	}()
	for !spins.Load() {
		runtime.Gosched()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, number := range Caught() {
		if number == syscall.SIGHUP && WasIgnored(number) {
			continue // the tests run under nohup
		}
		runtime.GC()
		// As after a failed write, it goes to this thread. One that were pending for the process would swallow the next of its kind.
		_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGXFSZ)
		if err := exec.Command("sh", "-c", fmt.Sprintf("kill -%d %d", number, os.Getpid())).Run(); err != nil {
			t.Fatal(err)
		}
		if got := <-caught; got != number {
			t.Fatalf("sent signal %d, got %d", number, got)
		}
	}
}

func TestWhatAParentIgnoresForItselfIsNotInherited(t *testing.T) {
	for parent, c := range map[string]struct{ ignores, inherited set }{
		"interactive bash":   {setOf(syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU), 0},
		"Python":             {setOf(syscall.SIGPIPE, syscall.SIGXFSZ), 0},
		"script with a trap": {setOf(syscall.SIGQUIT, syscall.SIGUSR1), setOf(syscall.SIGUSR1)},
	} {
		if got := inheritedIgnores(0, c.ignores); got != c.inherited {
			t.Errorf("below %s, the ignored signals are %x", parent, got)
		}
	}
}
