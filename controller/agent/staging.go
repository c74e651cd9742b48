package agent

import (
	"net"
	"sync/atomic"

	"unhang/controller/staging"
	"unhang/controller/transport"
)

// stage is an agent's part in --stage-libs. Its host is nil without that.
type stage struct {
	host   *staging.Host
	parent atomic.Pointer[[]string] // its addresses; nil for the controller
}

func (a *agent) startStaging() {
	if len(a.Staging.Areas) > 0 {
		a.stage.host = staging.NewHost(a.Staging, staging.Ties{
			Dial:   a.dialForStaging,
			InTree: func() bool { return a.linked.Load() && !a.tree.parentIsSilent() },
			Warn:   func(text string) { a.do(func() { a.warn(text) }) },
		})
	}
}

func (a *agent) dialForStaging() (net.Conn, error) {
	board := transport.BoardOf(string(a.Session))
	secret, err := board.Read(nil)
	if err != nil {
		return nil, err
	}
	if parent := a.stage.parent.Load(); parent != nil {
		if connection, err := transport.Dial(secret, *parent, staging.Protocol); err == nil {
			return connection, nil
		}
	}
	connection, _, err := board.Reach(secret, staging.Protocol)
	return connection, err
}

func (s *stage) serve(child net.Conn) {
	if s.host == nil {
		child.Close()
		return
	}
	s.host.Serve(child)
}

func (s *stage) answer(process net.Conn, pid int, request string) {
	if s.host != nil {
		s.host.Answer(process, pid, request)
	}
}

func (s *stage) close() {
	if s.host != nil {
		s.host.Close()
	}
}

// loseStagingParent also tells the children, which may miss a change while this agent is out of the tree.
func (a *agent) loseStagingParent() {
	if a.stage.host != nil {
		a.stage.parent.Store(nil)
		a.stage.host.LoseParent()
		go func() { _ = a.tree.ForgetStaged(struct{}{}, nil) }()
	}
}

// ForgetStaged drops what is known of the staged directories. A parent goes first, or its children could learn the same again.
func (t *Tree) ForgetStaged(nothing struct{}, _ *struct{}) error {
	if t.agent != nil && t.agent.stage.host != nil {
		t.agent.stage.host.Forget()
	}
	return broadcast(t, "ForgetStaged", nothing, func(*agent, struct{}) {})
}
