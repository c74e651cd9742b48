package controller

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

// drain runs all that the loop has, once every other goroutine waits.
func drain(l *loop) {
	synctest.Wait()
	for f := l.next(); f != nil; f = l.next() {
		f()
		synctest.Wait()
	}
}

func TestOnlyWhatNeedsAnIdleLoopWaitsForATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, answer := newLoop(), make(chan struct{})
		var ran []string
		note := func(name string) func() { return func() { ran = append(ran, name) } }
		l.start(func(context.Context) func() {
			<-answer
			return note("result")
		})
		l.whenIdle(note("first command"))
		l.whenIdle(note("second command"))
		l.post(note("Ctrl-C"))
		drain(l)
		close(answer)
		drain(l)
		if want := []string{"Ctrl-C", "result", "first command", "second command"}; !slices.Equal(ran, want) {
			t.Errorf("ran %q, want %q", ran, want)
		}
	})
}

func TestAbandonedTaskIsCancelledAndHasNoEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, answer := newLoop(), make(chan struct{})
		l.start(func(ctx context.Context) func() {
			<-ctx.Done()
			return func() { t.Error("the result of an abandoned task has run") }
		})
		l.abandon()
		l.start(func(context.Context) func() {
			<-answer
			return func() {}
		})
		if drain(l); l.idle() {
			t.Error("the abandoned task has ended the next one")
		}
		close(answer)
		if drain(l); !l.idle() {
			t.Error("the loop is busy after its task")
		}
	})
}
