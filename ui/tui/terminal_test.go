package tui

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unhang/internal/mpitest"
	"unhang/ui/tui/emulator"
)

// terminal is the real binary on a pty.
type terminal struct {
	*emulator.Terminal
	t testing.TB
}

func inTerminal(u *mpitest.User, arguments ...any) terminal {
	command := u.Command(mpitest.Words(append([]any{mpitest.Binary(u.T)}, arguments...)...)...)
	command.Env = append(command.Env, "TERM=xterm-256color", "LC_ALL=C.UTF-8", "NO_COLOR=", "CI=")
	started, err := emulator.Start(command, 130, 40)
	if err != nil {
		u.T.Fatal(err)
	}
	u.T.Cleanup(func() {
		if command.ProcessState == nil {
			_ = command.Process.Signal(unix.SIGTERM) // it may have ended already
			started.Wait()
		}
		started.PTY.Close()
	})
	return terminal{started, u.T}
}

func (term terminal) check(err error) {
	term.t.Helper()
	if err != nil {
		term.t.Fatal(err)
	}
}

// rerun is press for keys that start the job again. It agrees if the record was slow enough for the TUI to ask.
func (term terminal) rerun(keys string, texts ...string) {
	term.t.Helper()
	const question = "Rerun the job?"
	term.Type(keys)
	term.check(term.Until(texts[0], func(screen string) bool {
		return strings.Contains(screen, question) || strings.Contains(screen, texts[0])
	}))
	if strings.Contains(term.Text(), question) {
		term.Type("y")
	}
	term.check(term.Await(texts...))
}

// press types keys and waits until the screen shows the texts.
func (term terminal) press(keys string, texts ...string) {
	term.t.Helper()
	term.Type(keys)
	term.check(term.Await(texts...))
}

func (term terminal) pressUntilGone(keys, text string) {
	term.t.Helper()
	term.Type(keys)
	term.check(term.Until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) }))
}

// exits waits for the program, which must leave the terminal as it found it.
func (term terminal) exits(status int) {
	term.t.Helper()
	if got := term.Wait(); got != status {
		term.t.Fatalf("exit status %d, want %d, with this screen:\n%s", got, status, term.Text())
	}
	modes, err := unix.IoctlGetTermios(int(term.PTY.Fd()), unix.TCGETS)
	term.check(err)
	if term.InAlternateScreen() || modes.Lflag&unix.ECHO == 0 || modes.Lflag&unix.ICANON == 0 {
		term.t.Error("the terminal was not restored")
	}
}
