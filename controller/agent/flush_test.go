package agent

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/transport"
	"unhang/internal/store"
	"unhang/session"
)

func adoptServed(t *testing.T, parent *Tree, service any) {
	near, far := net.Pipe()
	t.Cleanup(func() { near.Close() })
	go transport.RPC(treeService, service)(far)
	parent.Adopt(near)
}

// BrokenChild answers the heartbeat, and fails a Flush.
type BrokenChild struct{ *Tree }

func (BrokenChild) Flush(struct{}, *protocol.Flushed) error { return errors.New("broken") }

func TestFlushBringsFailuresUpTheTree(t *testing.T) {
	dir, err := store.Create(t.TempDir(), session.Manifest{Outcome: session.Running})
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := newAgent(protocol.Config{Session: dir}, "n7", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	root, relay := NewTree(protocol.Config{}), NewTree(protocol.Config{})
	adoptServed(t, root, relay)
	adoptServed(t, relay, leaf.tree)
	adoptServed(t, relay, BrokenChild{NewTree(protocol.Config{})})
	if err := os.RemoveAll(string(dir)); err != nil {
		t.Fatal(err)
	}
	leaf.do(func() { leaf.notify("something to store") })

	var flushed protocol.Flushed
	_ = root.Flush(struct{}{}, &flushed)
	if flushed.Lost != 1 || flushed.Failed != 1 || flushed.Host != "n7" || !strings.Contains(flushed.Problem, "removed") {
		t.Errorf("the flush gave %+v", flushed)
	}
}
