package signals

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"unhang/internal/process"

	"golang.org/x/sys/unix"
)

var ignoredAtStart = inheritedIgnores(ignoredBy(os.Getpid()), ignoredBy(os.Getppid()))

// inheritedIgnores works out which signals this process was started with as ignored.
//
// Go's runtime has put its handlers over most of them, and does not tell what it found. For those the parent is the
// only clue: a script that has run `trap "" USR1` ignores that signal too.
func inheritedIgnores(own, parents set) set {
	leftByRuntime := setOf(unix.SIGHUP, unix.SIGINT, unix.SIGCONT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, firstRealTime)
	// An interactive shell, for one, does not hand down what it ignores.
	parentResets := parents&leftByRuntime&^own != 0
	if parentResets {
		return own
	}
	// bash and Python ignore these for themselves alone.
	private := setOf(unix.SIGQUIT, unix.SIGPIPE, unix.SIGXFSZ)
	return own | parents&^private
}

func ignoredBy(pid int) (ignored set) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, _ = fmt.Sscanf(process.StatusField(string(status), "SigIgn"), "%x", &ignored)
	return ignored
}

// WasIgnored reports whether this process was started with a signal ignored, as SIGHUP is under nohup.
func WasIgnored(number syscall.Signal) bool { return ignoredAtStart&setOf(number) != 0 }

var starting sync.Mutex

// Start starts a command with those signals ignored that were before Catch.
func Start(command *exec.Cmd) error {
	starting.Lock()
	defer starting.Unlock()
	for _, number := range Caught() {
		// The runtime cannot do without SIGURG, which does nothing by default either.
		if WasIgnored(number) && number != unix.SIGURG {
			defer setAction(number, actionOf(number))
			setAction(number, action{handler: ignore})
		}
	}
	return command.Start()
}
