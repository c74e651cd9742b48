package agent

import (
	"fmt"
	"net"
	"net/rpc"
	"slices"
	"sync"
	"time"

	"unhang/controller/protocol"
)

const (
	// A child answers Changed at least this often, and counts as lost after mostSilence.
	heartbeat   = 500 * time.Millisecond
	mostSilence = 8 * time.Second
	treeService = "Tree"
)

// Tree is a place in the tree of agents, with all below it. Its methods are those that a parent
// calls: each asks the agent here and every child at once, and merges the answers of those that live.
type Tree struct {
	agent       *agent // nil at the root, which is the controller's
	changed     signal
	detailLimit int

	mutex    sync.Mutex
	children []*child
	askedAt  time.Time // when the parent last showed itself
}

// signal says that something happened which the controller should not wait to hear.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

type child struct {
	*rpc.Client
	connection net.Conn
	lost       chan struct{}
}

// NewTree returns a root.
func NewTree(config protocol.Config) *Tree {
	return &Tree{changed: make(signal, 1), detailLimit: config.DetailLimit}
}

// Adopt takes the agent at the other end as a child. The channel is closed once that is lost.
func (t *Tree) Adopt(connection net.Conn) <-chan struct{} {
	return t.adopt(connection, mostSilence).lost
}

// adopt never gives up on a silent child if patience is 0.
func (t *Tree) adopt(connection net.Conn, patience time.Duration) *child {
	c := &child{rpc.NewClient(connection), connection, make(chan struct{})}
	t.mutex.Lock()
	t.children = append(slices.Clip(t.children), c)
	t.mutex.Unlock()
	go func() {
		for news := true; ; {
			if news {
				t.changed.raise()
			}
			if patience > 0 {
				_ = connection.SetDeadline(time.Now().Add(patience))
			}
			if c.Call(treeService+".Changed", heartbeat, &news) != nil {
				break
			}
		}
		connection.Close()
		t.mutex.Lock()
		t.children = slices.DeleteFunc(slices.Clone(t.children), func(other *child) bool { return other == c })
		t.mutex.Unlock()
		close(c.lost)
		t.changed.raise()
	}()
	return c
}

func (t *Tree) currentChildren() []*child {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.children
}

// gather returns the answers, that of the agent here first. It suits a question
// about ranks, where those of a child that is lost show as unknown.
func gather[Question, Answer any](t *Tree, method string, question Question, here func(*agent, Question) Answer) []Answer {
	answers, _ := gatherAndCount(t, method, question, here)
	return answers
}

// gatherAndCount also says how many children gave no answer.
func gatherAndCount[Question, Answer any](t *Tree, method string, question Question, here func(*agent, Question) Answer) (answers []Answer, lost int) {
	children := t.currentChildren()
	replies := make([]*Answer, len(children))
	var asking sync.WaitGroup
	for i, c := range children {
		asking.Go(func() {
			if reply := new(Answer); c.Call(treeService+"."+method, question, reply) == nil {
				replies[i] = reply
			}
		})
	}
	if t.agent != nil {
		answers = append(answers, here(t.agent, question))
	}
	asking.Wait()
	for _, reply := range replies {
		if reply == nil {
			lost++
			continue
		}
		answers = append(answers, *reply)
	}
	return answers, lost
}

// broadcast is gather without answers. It fails if the order may not have reached every agent.
func broadcast[Order any](t *Tree, method string, order Order, here func(*agent, Order)) error {
	_, lost := gatherAndCount(t, method, order, func(a *agent, order Order) (nothing struct{}) {
		here(a, order)
		return nothing
	})
	if lost > 0 {
		return fmt.Errorf("%s did not reach every agent", method)
	}
	return nil
}

// Changed answers after at most wait, and earlier when something notable happens.
func (t *Tree) Changed(wait time.Duration, news *bool) error {
	t.mutex.Lock()
	t.askedAt = time.Now()
	t.mutex.Unlock()
	select {
	case <-t.changed:
		*news = true
	case <-time.After(wait):
	}
	if t.agent != nil {
		t.agent.do(func() {}) // an agent that is stuck must fall silent
	}
	return nil
}

func (t *Tree) parentIsSilent() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return time.Since(t.askedAt) > mostSilence+2*heartbeat
}
