package controller

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"unhang/controller/agent"
	"unhang/controller/slurm"
	"unhang/controller/staging"
	"unhang/controller/transport"
	"unhang/internal/diskfault"
)

// network is a run's ties to its agents, and to those who join it.
type network struct {
	agents *agent.Tree
	home   *agent.Home     // nil if nothing is recorded or staged
	reader *staging.Reader // nil if nothing is staged
	socket string          // on which ranks find their agent
	board  transport.Board
	server *transport.Server

	opening sync.Once
	openErr error

	unreachable string // the first such complaint; it belongs to the loop
}

// connect posts the board and starts this host's agent.
func (r *Run) connect(s shim, replay *agent.Replay) (err error) {
	n, config, secret := &r.network, r.agentConfig(s, replay), transport.NewSecret()
	n.agents, n.socket, n.board = agent.NewTree(), config.Socket, transport.BoardOf(string(r.dir))
	handlers := n.agents.Handlers(config)
	maps.Copy(handlers, transport.Handlers{visitorProtocol: r.serveVisitor, flushProtocol: transport.RPC("Flusher", Flusher{r})})
	r.startReader(&config.Staging, handlers)
	if n.server, err = transport.NewServer(secret, handlers); err != nil {
		return err
	}
	local, err := n.server.ListenLocally(config.Socket + "-controller")
	if err != nil {
		return err
	}
	if err := errors.Join(n.board.Post(secret, config), n.board.AddAddresses(local)); err != nil {
		return fmt.Errorf("cannot write the session: %w", diskfault.InSession(err))
	}
	if r.options.Listen != "" || slurm.Scheduled() {
		if err := r.openPort(); err != nil && r.options.Listen != "" {
			return fmt.Errorf("--listen %s: %w; give an interface or an address of this host, as `ip -brief address` lists them", r.options.Listen, err)
		}
	}
	if s.preload == "" {
		return nil
	}
	var users [2]*os.File
	users[0], _ = r.options.Stdout.(*os.File)
	users[1], _ = r.options.Stderr.(*os.File)
	n.home, err = n.agents.StartHome(config, r.output.pipes, users)
	return err
}

func (r *Run) openPort() error {
	n := &r.network
	n.opening.Do(func() {
		var addresses []string
		if addresses, n.openErr = n.server.Listen(r.options.Listen); n.openErr == nil {
			n.openErr = n.board.AddAddresses(addresses...)
		}
	})
	return n.openErr
}

// answerKnocks opens a port only once another host asks for it.
func (r *Run) answerKnocks() {
	for pause := 20 * time.Millisecond; ; pause = min(pause+time.Millisecond, 200*time.Millisecond) {
		select {
		case <-r.done:
			return
		case <-time.After(pause):
		}
		if knocks := r.network.board.Knocks(); len(knocks) > int(r.knocks.Load()) {
			r.knocks.Store(int64(len(knocks)))
			err := r.openPort()
			r.enqueue(func() { r.hearComplaints(knocks, err) })
		}
	}
}

// hearComplaints tells the user of the first of each kind: a thousand hosts have the same trouble.
func (r *Run) hearComplaints(knocks []transport.Knock, portErr error) {
	for _, knock := range knocks {
		switch knock.Trouble {
		case transport.NoAgent:
			r.reportNoAgent(knock.Complaint)
		case transport.Unreachable:
			r.reportUnreachable(knock.Complaint)
		}
	}
	if portErr != nil {
		r.reportUnreachable(fmt.Sprintf("the agent on another host cannot reach this one, which can open no port (%v)", portErr))
	}
}

func (r *Run) reportNoAgent(complaint string) {
	if r.told.failedAgent {
		return
	}
	r.told.failedAgent = true
	if r.options.Replay != nil {
		r.fail(fmt.Errorf("%s; a replay needs the session on a file system that all hosts share", complaint))
		return
	}
	r.warn(complaint)
}

func (r *Run) reportUnreachable(complaint string) {
	if r.told.unreachable {
		return
	}
	r.told.unreachable = true
	r.network.unreachable = complaint
	if r.steps.stopAt != nil {
		r.fail(fmt.Errorf("%s, so the replay cannot be stepped; choose another network with --listen, or run unhang inside the allocation", complaint))
		return
	}
	r.warn(complaint + ", so its ranks show as unknown and a hang goes unnoticed; the job runs and is recorded all the same. " +
		"Choose another network with --listen, or run unhang inside the allocation")
}

// Unreachable waits for the end of the run, and says which agent could not reach this host. It is empty if all could.
func (r *Run) Unreachable() string {
	<-r.done
	return r.network.unreachable
}

// A call may have to wait while an agent reads the debug information of a huge program.
const patienceWithAgents = 2 * time.Minute

// ask calls a method of the tree, and gives up on an agent of this host that is suspended. Those of others are dropped by the tree.
func ask[Question, Answer any](patience time.Duration, method func(Question, *Answer) error, question Question) (answer Answer, answered bool) {
	answers := make(chan Answer, 1)
	go func() {
		var own Answer
		_ = method(question, &own) // the error is only there for net/rpc
		answers <- own
	}()
	select {
	case answer = <-answers:
		return answer, true
	case <-time.After(patience):
		return answer, false
	}
}

// disconnect lets no new agent start, and ends those that there are.
func (n *network) disconnect() {
	if n.reader != nil {
		defer n.reader.Close()
	}
	if n.server == nil {
		return
	}
	n.board.Remove()
	ask(2*time.Second, n.agents.Quit, struct{}{})
	if n.server.Close(); n.home != nil {
		n.home.Close()
	}
}

func (r *Run) agentConfig(s shim, replay *agent.Replay) agent.Config {
	o := &r.options
	return agent.Config{
		Session: r.dir, Started: r.manifest.Started, Socket: "unhang-" + rand.Text(), Spool: o.Spool,
		Cache: s.Cache, MPICC: s.MPICC, Flags: s.Flags, Checksums: o.Checksums, JournalLimit: cmp.Or(o.JournalLimit, DefaultJournalLimit),
		CallPaths: o.CallPaths, TraceIO: o.TraceIO, Delays: o.Delays, Guard: o.Guard,
		Writers: o.Watchdog.Ranks, AnyWriter: r.anyWriteCounts(), Replay: replay, Staging: s.staging,
	}
}

// Type takes a turn with a debugger on a rank's host.
func (r *Run) Type(keys agent.Keys) agent.Screen {
	screen, _ := ask(patienceWithAgents, r.network.agents.Type, keys)
	return screen
}
