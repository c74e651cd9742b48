package agent

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"

	"unhang/controller/protocol"
)

// Home is the agent on the controller's host, which the controller starts itself.
type Home struct {
	process *exec.Cmd
	// Lost is closed once it has ended.
	Lost <-chan struct{}
}

// StartHome adds it to a root. from has the reading ends of the job's two outputs, and to the user's. Any of them may be nil.
func (t *Tree) StartHome(config protocol.Config, from, to [2]*os.File) (_ *Home, err error) {
	defer func() {
		if err != nil && !errors.As(err, new(refusal)) {
			err = fmt.Errorf("starting the agent: %w", err)
		}
	}()
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: "@" + config.Socket})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(pair[0]), "agent")
	defer ours.Close()
	files := []*os.File{nil, os.NewFile(uintptr(pair[1]), "controller"), nil, nil, to[0], to[1]}
	files[0], err = listener.File()
	for i := range from {
		// Opened anew, or handing it over would make the controller's end block.
		if from[i] != nil {
			files[2+i], _ = os.OpenFile(fmt.Sprint("/proc/self/fd/", descriptorOf(from[i])), os.O_RDONLY, 0)
		}
	}
	null, nullErr := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if nullErr == nil {
		defer null.Close()
	}
	for i, file := range files {
		if file == nil {
			files[i] = null
		} else if i < 4 {
			defer file.Close()
		}
	}
	var input bytes.Buffer
	if err := errors.Join(err, nullErr, gob.NewEncoder(&input).Encode(config)); err != nil {
		return nil, err
	}
	// In a session of its own and without the terminal, no key and no hang-up reaches it.
	process := &exec.Cmd{Path: "/proc/self/exe", Args: []string{os.Args[0], Command}, Stdin: &input, ExtraFiles: files, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if log, err := config.Session.CreateAgentLog(); err == nil {
		defer log.Close()
		process.Stderr = log
	}
	complaints, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	home := &Home{process: process}
	complaint, _ := io.ReadAll(complaints)
	connection, err := net.FileConn(ours)
	if len(complaint) > 0 {
		err = refusal(complaint)
	}
	if err != nil {
		home.Close()
		return nil, err
	}
	home.Lost = t.adopt(connection, 0).lost
	return home, nil
}

// refusal is the agent's own word on why it cannot work.
type refusal string

func (r refusal) Error() string { return string(r) }

func descriptorOf(file *os.File) (descriptor uintptr) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(own uintptr) { descriptor = own })
	}
	return descriptor
}

// Wake resumes an agent that someone has suspended.
func (h *Home) Wake() { _ = h.process.Process.Signal(syscall.SIGCONT) }

// Close ends the agent. It has nothing more to write by now, or never will.
func (h *Home) Close() {
	_ = h.process.Process.Kill()
	_ = h.process.Wait()
}
