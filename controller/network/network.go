// Package network is the controller's side of the tree of agents. It lets agents and visitors find the controller,
// starts the agent of its own host, and makes the calls. All its methods are safe for concurrent use.
package network

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"unhang/controller/agent"
	"unhang/controller/protocol"
	"unhang/controller/slurm"
	"unhang/controller/staging"
	"unhang/controller/transport"
	"unhang/internal/diskfault"
)

// Options say what to serve, and where.
type Options struct {
	Config protocol.Config
	// Listen is the interface or address at which other hosts reach this one; empty is all.
	Listen string
	// Warn takes what the user should hear of staging. It may be called from any goroutine.
	Warn func(text string)
	Log  *slog.Logger
}

// Network is a run's ties to its agents, and to those who join it.
type Network struct {
	options Options
	tree    *agent.Tree
	board   transport.Board
	server  *transport.Server
	home    *agent.Home     // nil if nothing is recorded or staged
	reader  *staging.Reader // nil if nothing is staged

	openPort func() error  // once
	serial   atomic.Uint64 // counts the times that all hosts were asked to store a moment
}

// New returns a network without agents, whose calls get empty answers.
func New(options Options) *Network {
	n := &Network{options: options, tree: agent.NewTree(options.Config), board: transport.BoardOf(string(options.Config.Session))}
	n.openPort = sync.OnceValue(n.listen)
	return n
}

// Open posts the board, and serves these handlers beside the agents'. Close must follow, also if it fails.
func (n *Network) Open(others transport.Handlers) (err error) {
	config, secret := &n.options.Config, transport.NewSecret()
	handlers := n.tree.Handlers(*config)
	maps.Copy(handlers, others)
	n.startReader(handlers)
	if n.server, err = transport.NewServer(secret, handlers); err != nil {
		return err
	}
	local, err := n.server.ListenLocally(config.Socket + "-controller")
	if err != nil {
		return err
	}
	if err := errors.Join(n.board.Post(secret, *config), n.board.AddAddresses(local)); err != nil {
		return fmt.Errorf("cannot write the session: %w", diskfault.InSession(err))
	}
	if slurm.Scheduled() {
		_ = n.openPort() // a host that needs it reports the failure
	}
	if listen := n.options.Listen; listen != "" {
		if err := n.openPort(); err != nil {
			return fmt.Errorf("--listen %s: %w; give an interface or an address of this host, as `ip -brief address` lists them", listen, err)
		}
	}
	return nil
}

// startReader adds the job's one reader of staged files to the handlers. Where it has no cache, nothing is staged.
func (n *Network) startReader(handlers transport.Handlers) {
	config := &n.options.Config.Staging
	if len(config.Areas) == 0 {
		return
	}
	reader, err := staging.NewReader(*config, func() { _ = n.tree.ForgetStaged(struct{}{}, nil) }, n.options.Warn)
	if err != nil {
		n.options.Warn(err.Error())
		config.Areas = nil
		return
	}
	n.reader = reader
	handlers[staging.Protocol] = reader.Serve
}

// Stages reports whether libraries come through the agents.
func (n *Network) Stages() bool { return n.reader != nil }

// Socket is the name on which ranks find their agent.
func (n *Network) Socket() string { return n.options.Config.Socket }

// StartHome starts this host's agent. It takes over the job's pipes, and the user's streams, if the controller is killed.
func (n *Network) StartHome(pipes, users [2]*os.File) (err error) {
	n.home, err = n.tree.StartHome(n.options.Config, pipes, users)
	return err
}

// HomeLost is closed once this host's agent has ended.
func (n *Network) HomeLost() <-chan struct{} { return n.home.Lost }

// WakeHome resumes this host's agent, in case someone has suspended it.
func (n *Network) WakeHome() { n.home.Wake() }

func (n *Network) listen() error {
	addresses, err := n.server.Listen(n.options.Listen)
	if err != nil {
		return err
	}
	n.options.Log.Info("listening", "addresses", addresses)
	return n.board.AddAddresses(addresses...)
}

// AnswerRequests opens a port only once another host asks for it, and passes on what such hosts complain of. It returns when done is closed.
func (n *Network) AnswerRequests(done <-chan struct{}, complain func([]transport.Request)) {
	seen := 0
	for pause := 20 * time.Millisecond; ; pause = min(pause+time.Millisecond, 200*time.Millisecond) {
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
		requests := n.Requests()
		if len(requests) <= seen {
			continue
		}
		seen = len(requests)
		if err := n.openPort(); err != nil {
			complaint := fmt.Sprintf("the agent on another host cannot reach this one, which can open no port (%v)", err)
			requests = append(requests, transport.Request{Trouble: transport.Unreachable, Complaint: complaint})
		}
		complain(requests)
	}
}

// Requests returns all that other hosts have posted on the board.
func (n *Network) Requests() []transport.Request { return n.board.Requests() }

// Close lets no new agent start, and ends those that there are.
func (n *Network) Close() {
	if n.reader != nil {
		defer n.reader.Close()
	}
	if n.server == nil {
		return
	}
	n.board.Remove()
	n.quit()
	n.server.Close()
	if n.home != nil {
		n.home.Close()
	}
}
