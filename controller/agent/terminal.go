package agent

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"unhang/controller/protocol"

	"github.com/creack/pty"
)

// Terminals are those in which debuggers run beside the ranks of a host. It is safe for concurrent use.
type Terminals struct{ byName sync.Map }

type terminal struct {
	file   *os.File
	output chan []byte
	unread *time.Timer
	hangUp func()
}

const unreadLimit = 15 * time.Second

// Type takes a turn.
func (t *Tree) Type(keys protocol.Keys, screen *protocol.Screen) error {
	for _, each := range gather(t, "Type", keys, (*agent).typeKeys) {
		if each.Found {
			*screen = each
		}
	}
	return nil
}

func (a *agent) typeKeys(keys protocol.Keys) protocol.Screen {
	return a.terminals.Type(keys, a.hostName, a.lend)
}

// Lender makes the rank that a debugger wants ready for it. It returns 0 for one that is not on this host.
// takeBack is for when the debugger has ended.
type Lender func(protocol.Keys) (pid int, takeBack func())

// Type takes a turn.
func (all *Terminals) Type(keys protocol.Keys, host string, lend Lender) protocol.Screen {
	if len(keys.Command) > 0 {
		return all.open(keys, host, lend)
	}
	found, ok := all.byName.Load(keys.Terminal)
	if !ok {
		return protocol.Screen{}
	}
	t, screen := found.(*terminal), protocol.Screen{Found: true}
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
		case <-time.After(500 * time.Millisecond):
		}
	}
	return screen
}

func sizeOf(keys protocol.Keys) *pty.Winsize {
	return &pty.Winsize{Rows: uint16(keys.Rows), Cols: uint16(keys.Columns)}
}

func (all *Terminals) open(keys protocol.Keys, host string, lend Lender) protocol.Screen {
	pid, takeBack := lend(keys)
	if pid == 0 {
		return protocol.Screen{}
	}
	command := exec.Command(keys.Command[0], append(keys.Command[1:], "-p", fmt.Sprint(pid))...)
	if command.Err != nil {
		takeBack()
		return protocol.Screen{Found: true, Err: fmt.Sprintf("%s is not installed on %s, or not in PATH", keys.Command[0], host)}
	}
	command.Env = append(os.Environ(), keys.Env...)
	directory, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	command.Dir = cmp.Or(directory, "/")
	file, err := pty.StartWithAttrs(command, sizeOf(keys), &syscall.SysProcAttr{Setsid: true, Setctty: true})
	if err != nil {
		takeBack()
		return protocol.Screen{Found: true, Err: err.Error()}
	}
	// On SIGTERM a debugger detaches, and leaves the rank as it was.
	t := &terminal{file: file, output: make(chan []byte)}
	t.hangUp = func() { _ = command.Process.Signal(syscall.SIGTERM) }
	t.unread = time.AfterFunc(unreadLimit, func() {
		all.byName.Delete(keys.Terminal)
		t.hangUp()
		for range t.output {
		}
	})
	all.byName.Store(keys.Terminal, t)
	go func() {
		defer close(t.output)
		defer file.Close()
		for {
			buffer := make([]byte, 16<<10)
			n, err := file.Read(buffer)
			if err != nil {
				_ = command.Wait()
				takeBack()
				return
			}
			t.output <- buffer[:n]
		}
	}()
	return protocol.Screen{Found: true}
}
