package controller

import (
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"unhang/controller/agent"
)

// agentClient is the connection to the agent. A nil one does nothing.
type agentClient struct {
	*rpc.Client
	socket  string
	process *exec.Cmd
	once    sync.Once
}

func startAgent(config agent.Config) (*agentClient, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("starting the agent: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "agent"), os.NewFile(uintptr(pair[1]), "controller")
	defer theirs.Close()
	// In a session of its own and without the terminal, no key and no hang-up reaches it.
	process := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{os.Args[0], agent.Command},
		ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if log, err := config.Session.CreateAgentLog(); err == nil {
		defer log.Close()
		process.Stderr = log
	}
	if err := process.Start(); err != nil {
		ours.Close()
		return nil, fmt.Errorf("starting the agent: %w", err)
	}
	client := &agentClient{Client: rpc.NewClient(ours), socket: config.Socket, process: process}
	if err := client.call("Start", config, nil); err != nil {
		client.close()
		return nil, err
	}
	return client, nil
}

var errAgentSilent = errors.New("it does not answer")

func (c *agentClient) call(method string, argument, reply any) error {
	const patience = 2 * time.Minute // reading the debug information of a huge program is slow
	if c == nil {
		return nil
	}
	select {
	case answer := <-c.Go("Service."+method, argument, reply, nil).Done:
		return answer.Error
	case <-time.After(patience):
		return errAgentSilent
	}
}

func (c *agentClient) askStatus(wait time.Duration) chan *rpc.Call {
	return c.Go("Service.Status", wait, &agent.Status{}, nil).Done
}

// wake resumes an agent that someone has suspended.
func (c *agentClient) wake() { _ = c.process.Process.Signal(syscall.SIGCONT) }

// close ends the agent. It has nothing more to write by now, or never will.
func (c *agentClient) close() {
	if c == nil {
		return
	}
	c.once.Do(func() {
		_ = c.process.Process.Kill()
		_ = c.process.Wait()
		c.Close()
	})
}
