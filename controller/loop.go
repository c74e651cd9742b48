package controller

import (
	"context"
	"sync"
)

// loop is the mailbox of the one goroutine that owns a run's state.
//
// That goroutine never waits for anything but the next event. What takes time, such as a call to the agents,
// is a task: it runs beside the loop, and hands back a function that the loop then runs.
// There is one task at a time, so that steps and samples keep their order.
type loop struct {
	wake chan struct{}
	done chan struct{} // closed once the run has ended

	// patient ends when the user will wait for the agents no longer.
	patient      context.Context
	losePatience context.CancelFunc

	mutex  sync.Mutex
	posted []func()

	// The rest belongs to the loop's goroutine.
	cancelTask context.CancelFunc // nil while there is no task
	waiting    []func()           // for the task to end
}

func newLoop() *loop {
	l := &loop{wake: make(chan struct{}, 1), done: make(chan struct{})}
	l.patient, l.losePatience = context.WithCancel(context.Background())
	return l
}

// post has the loop run f. It may be called from any goroutine, and never waits.
func (l *loop) post(f func()) {
	l.mutex.Lock()
	l.posted = append(l.posted, f)
	l.mutex.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// next returns what is to run now, or nil: first what waited for a task, then what was posted.
func (l *loop) next() (f func()) {
	if len(l.waiting) > 0 && l.idle() {
		f, l.waiting = l.waiting[0], l.waiting[1:]
		return f
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.posted) > 0 {
		f, l.posted = l.posted[0], l.posted[1:]
	}
	return f
}

func (l *loop) idle() bool { return l.cancelTask == nil }

// whenIdle has the loop run f once there is no task.
func (l *loop) whenIdle(f func()) { l.waiting = append(l.waiting, f) }

// start begins a task in an idle loop. work must not touch what belongs to the loop; its result may.
func (l *loop) start(work func(context.Context) (then func())) {
	ctx, cancel := context.WithCancel(l.patient)
	l.cancelTask = cancel
	go func() {
		then := work(ctx)
		l.post(func() {
			if ctx.Err() != nil {
				return // it was abandoned
			}
			l.abandon()
			then()
		})
	}()
}

// abandon gives up the task, if there is one. Its result is dropped.
func (l *loop) abandon() {
	if !l.idle() {
		l.cancelTask()
		l.cancelTask = nil
	}
}
