package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"unhang/controller"
	"unhang/controller/protocol"
)

// remoteCommand lends the terminal to a program that an agent runs beside a rank. It is a tea.ExecCommand.
type remoteCommand struct {
	ctx   context.Context
	run   controller.Handle
	start protocol.Keys
	keys  io.Reader
}

func (c *remoteCommand) SetStdin(keys io.Reader) { c.keys = keys }
func (*remoteCommand) SetStdout(io.Writer)       {}
func (*remoteCommand) SetStderr(io.Writer)       {}

func (c *remoteCommand) Run() error {
	screen := c.run.Type(sized(c.start))
	if screen.Err != "" {
		return errors.New(screen.Err)
	}
	if !screen.Found {
		return fmt.Errorf("no agent answers for rank %d", c.start.Rank)
	}
	if terminal, ok := c.keys.(*os.File); ok {
		if cooked, err := term.MakeRaw(int(terminal.Fd())); err == nil {
			defer func() { _ = term.Restore(int(terminal.Fd()), cooked) }()
		}
	}
	keys, err := cancelreader.NewReader(c.keys)
	if err != nil {
		return err
	}
	defer keys.Close()
	var typing sync.WaitGroup
	defer typing.Wait()
	defer keys.Cancel()
	typing.Go(func() {
		for buffer := make([]byte, 1024); ; {
			n, err := keys.Read(buffer)
			if err != nil {
				return
			}
			c.run.Type(protocol.Keys{Terminal: c.start.Terminal, Rank: c.start.Rank, Input: buffer[:n]})
		}
	})
	for screen.Found && !screen.Ended {
		screen = c.run.Type(sized(protocol.Keys{Terminal: c.start.Terminal, Rank: c.start.Rank, Read: true, HangUp: c.ctx.Err() != nil}))
		_, _ = os.Stdout.Write(screen.Output) // a terminal that is gone sends SIGHUP
	}
	return nil // the agent also goes when the program has run the job to its end
}

func sized(keys protocol.Keys) protocol.Keys {
	keys.Columns, keys.Rows, _ = term.GetSize(int(os.Stdout.Fd()))
	return keys
}
