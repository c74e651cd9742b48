// Package emulator runs a program in a terminal that tests, and the README's picture, can read.
package emulator

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// patience ends a wait that a fault has left hanging.
const patience = 30 * time.Second

// Terminal is a program on a pty. Like some real terminals, it never answers a query.
type Terminal struct {
	Command *exec.Cmd
	PTY     *os.File

	mutex   sync.Mutex
	screen  *vt.Emulator
	raw     []byte
	changed chan struct{}
	closed  chan struct{} // when no process has the terminal open
}

// Start runs a command in a terminal of this size.
func Start(command *exec.Cmd, width, height int) (*Terminal, error) {
	file, err := pty.StartWithSize(command, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		return nil, err
	}
	t := &Terminal{Command: command, PTY: file, screen: vt.NewEmulator(width, height), changed: make(chan struct{}, 1), closed: make(chan struct{})}
	go func() { _, _ = io.Copy(io.Discard, t.screen) }()
	go t.read()
	return t, nil
}

func (t *Terminal) read() {
	defer close(t.closed)
	buffer := make([]byte, 1<<16)
	for {
		n, err := t.PTY.Read(buffer)
		if err != nil {
			return
		}
		t.mutex.Lock()
		_, _ = t.screen.Write(buffer[:n])
		t.raw = append(t.raw, buffer[:n]...)
		t.mutex.Unlock()
		select {
		case t.changed <- struct{}{}:
		default:
		}
	}
}

// Type sends keys.
func (t *Terminal) Type(keys string) { _, _ = t.PTY.WriteString(keys) } // the next Await shows if they were lost

// Resize changes the terminal's size.
func (t *Terminal) Resize(width, height int) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.screen.Resize(width, height)
	return pty.Setsize(t.PTY, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Text returns what the screen shows.
func (t *Terminal) Text() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.screen.String()
}

// Raw returns all that the program has sent.
func (t *Terminal) Raw() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.raw)
}

// InAlternateScreen reports whether the program has the whole screen.
func (t *Terminal) InAlternateScreen() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.screen.IsAltScreen()
}

// Until waits for a screen of which holds is true.
func (t *Terminal) Until(what string, holds func(screen string) bool) error {
	timeout := time.After(patience)
	for over := false; !holds(t.Text()); {
		if over {
			return fmt.Errorf("never saw %s on this screen:\n%s", what, t.Text())
		}
		select {
		case <-t.changed:
		case <-t.closed:
			over = true
		case <-timeout:
			over = true
		}
	}
	return nil
}

// Await waits until the screen shows all of the texts.
func (t *Terminal) Await(texts ...string) error {
	return t.Until(fmt.Sprintf("%q", texts), func(screen string) bool {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

// Wait returns the program's exit status, once all that it wrote is on the screen.
func (t *Terminal) Wait() int {
	_ = t.Command.Wait() // the status says it all
	select {
	case <-t.closed:
	case <-time.After(patience):
	}
	return t.Command.ProcessState.ExitCode()
}
