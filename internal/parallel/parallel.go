// Package parallel runs goroutines whose panics reach the one that waits for them.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// Group is used like a sync.WaitGroup. A panic in one of its goroutines would end the process at once;
// here Wait raises it again, where the command can turn it into an error.
type Group struct {
	running sync.WaitGroup
	first   sync.Once
	fault   *Panic
}

// Panic is what Wait panics with.
type Panic struct {
	Cause any
	Stack []byte // of the goroutine in which it began
}

func (p *Panic) Error() string { return fmt.Sprint(p.Cause) }

// Go runs work in a new goroutine.
func (g *Group) Go(work func()) {
	g.running.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				g.first.Do(func() { g.fault = &Panic{cause, debug.Stack()} })
			}
		}()
		work()
	})
}

// Wait returns when all goroutines have, and panics if one of them did.
func (g *Group) Wait() {
	g.running.Wait()
	if g.fault != nil {
		panic(g.fault)
	}
}
