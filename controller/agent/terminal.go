package agent

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// Keys is one turn in a dialogue with a program, such as a debugger, that runs in a terminal on a rank's host.
type Keys struct {
	Terminal string // any name of the caller's choosing
	// The first turn has a Command. It runs beside this rank, with "-p" and the rank's process id at its end.
	Rank         int
	Command, Env []string

	Rows, Columns int // unless 0
	Input         []byte
	// Read waits a moment for output. A terminal that nobody reads is hung up.
	Read, HangUp bool
}

// Screen is the answer to Keys.
type Screen struct {
	Found  bool // some agent has the terminal
	Output []byte
	Ended  bool
	Err    string
}

type terminal struct {
	file   *os.File
	output chan []byte
	unread *time.Timer
	hangUp func()
}

const unreadLimit = 15 * time.Second

// Type takes a turn.
func (t *Tree) Type(keys Keys, screen *Screen) error {
	for _, each := range gather(t, "Type", keys, (*agent).typeKeys) {
		if each.Found {
			*screen = each
		}
	}
	return nil
}

func (a *agent) typeKeys(keys Keys) Screen {
	if len(keys.Command) > 0 {
		return a.openTerminal(keys)
	}
	found, ok := a.terminals.Load(keys.Terminal)
	if !ok {
		return Screen{}
	}
	t, screen := found.(*terminal), Screen{Found: true}
	if keys.Rows > 0 {
		_ = pty.Setsize(t.file, sizeOf(keys))
	}
	_, _ = t.file.Write(keys.Input) // the end shows in the output
	if keys.HangUp {
		t.hangUp()
	}
	if keys.Read {
		t.unread.Reset(unreadLimit)
		select {
		case screen.Output, ok = <-t.output:
			screen.Ended = !ok
		case <-time.After(heartbeat):
		}
	}
	return screen
}

func sizeOf(keys Keys) *pty.Winsize {
	return &pty.Winsize{Rows: uint16(keys.Rows), Cols: uint16(keys.Columns)}
}

func (a *agent) openTerminal(keys Keys) Screen {
	pid := 0
	a.do(func() {
		if j := a.runningJob(); j != nil && j.ranks[keys.Rank] != nil && !j.ranks[keys.Rank].removed {
			pid = j.ranks[keys.Rank].process.PID
		}
	})
	if pid == 0 {
		return Screen{}
	}
	command := exec.Command(keys.Command[0], append(keys.Command[1:], "-p", fmt.Sprint(pid))...)
	if command.Err != nil {
		return Screen{Found: true, Err: fmt.Sprintf("%s is not installed on %s, or not in PATH", keys.Command[0], a.hostName)}
	}
	command.Env = append(os.Environ(), keys.Env...)
	directory, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	command.Dir = cmp.Or(directory, "/")
	file, err := pty.StartWithAttrs(command, sizeOf(keys), &syscall.SysProcAttr{Setsid: true, Setctty: true})
	if err != nil {
		return Screen{Found: true, Err: err.Error()}
	}
	// On SIGTERM a debugger detaches, and leaves the rank as it was.
	t := &terminal{file: file, output: make(chan []byte)}
	t.hangUp = func() { _ = command.Process.Signal(syscall.SIGTERM) }
	t.unread = time.AfterFunc(unreadLimit, func() {
		a.terminals.Delete(keys.Terminal)
		t.hangUp()
		for range t.output {
		}
	})
	a.terminals.Store(keys.Terminal, t)
	go func() {
		defer close(t.output)
		defer file.Close()
		for {
			buffer := make([]byte, 16<<10)
			n, err := file.Read(buffer)
			if err != nil {
				_ = command.Wait()
				return
			}
			t.output <- buffer[:n]
		}
	}()
	return Screen{Found: true}
}
