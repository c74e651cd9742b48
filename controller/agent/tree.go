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
	// A child that is not asked for its status answers Changed this often. It counts as lost after mostSilence.
	heartbeat   = 2 * time.Second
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
	// Both timers start again whenever the parent asks, so that neither wakes an agent whose link is sound.
	beat, parentSilence *time.Timer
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
	patience   time.Duration // 0 never gives up
}

// ask gives the child more time whenever it has answered.
func (c *child) ask(method string, question, answer any) error {
	err := c.Call(treeService+"."+method, question, answer)
	if err == nil {
		c.extendDeadline()
	}
	return err
}

func (c *child) extendDeadline() {
	if c.patience > 0 {
		_ = c.connection.SetDeadline(time.Now().Add(c.patience))
	}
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
	c := &child{rpc.NewClient(connection), connection, make(chan struct{}), patience}
	c.extendDeadline()
	t.mutex.Lock()
	t.children = append(slices.Clip(t.children), c)
	t.mutex.Unlock()
	go func() {
		for news := true; ; {
			if news {
				t.changed.raise()
			}
			if c.ask("Changed", heartbeat, &news) != nil {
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
			if reply := new(Answer); c.ask(method, question, reply) == nil {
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

// Changed answers after wait, and earlier when something notable happens.
// An agent's status shows as well that it lives, so there each puts the answer off for another heartbeat.
func (t *Tree) Changed(wait time.Duration, news *bool) error {
	t.parentAsked()
	timer := time.NewTimer(wait)
	defer timer.Stop()
	if t.agent != nil {
		t.mutex.Lock()
		t.beat = timer
		t.mutex.Unlock()
	}
	select {
	case <-t.changed:
		*news = true
	case <-timer.C:
	}
	if t.agent != nil {
		t.agent.do(func() {}) // an agent that is stuck must fall silent
	}
	return nil
}

// parentPatience lets the parent give up first.
const parentPatience = mostSilence + time.Second

func (t *Tree) parentAsked() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.askedAt = time.Now()
	if t.beat != nil && t.beat.Stop() {
		t.beat.Reset(heartbeat)
	}
	if t.parentSilence != nil && t.parentSilence.Stop() {
		t.parentSilence.Reset(parentPatience)
	}
}

func (t *Tree) parentIsSilent() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return time.Since(t.askedAt) > parentPatience
}

func (t *Tree) whenParentIsSilent(giveUp func()) *time.Timer {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.parentSilence = time.AfterFunc(parentPatience, giveUp)
	return t.parentSilence
}
