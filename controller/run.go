package controller

import (
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unhang/controller/agent"
	"unhang/session"
	"unhang/watchdog"
)

// Run is a job under unhang's control.
type Run struct {
	options   Options
	dir       session.Dir
	temporary bool
	manifest  session.Manifest
	agent     *agentClient // nil if nothing is recorded
	job       *launchedJob
	output    *output
	watchdog  *watchdog.Watchdog
	intruders intruders
	bare      bareSampler
	saved     atomic.Bool // by the action

	snapshots chan *Snapshot
	wake      chan struct{}
	done      chan struct{}
	mutex     sync.Mutex
	queue     []func()

	// The rest belongs to the loop.
	view    Snapshot
	status  agent.Status
	summary *agent.Summary // once the record is closed
	heardAt time.Time      // when the agent last answered
	heard   int            // notices of the agent's
	stale   bool           // the status on its way was asked for before the stops moved
	watch   watchState
	steps   stepState
	ending  *ending
}

// Start launches the job. Nothing is left behind if it fails.
func Start(options Options) (_ *Run, err error) {
	r := &Run{options: options, snapshots: make(chan *Snapshot, 1), wake: make(chan struct{}, 1), done: make(chan struct{})}
	replay, err := r.prepareReplay()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(r.checkLaunch(), r.options.Watchdog.Check()); err != nil {
		return nil, err
	}
	shim, err := r.buildShim()
	if err != nil {
		return nil, err
	}
	if err := r.createSession(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.agent.close()
			r.discardSession()
		}
	}()
	if shim.preload != "" {
		if r.agent, err = startAgent(r.agentConfig(shim, replay)); err != nil {
			return nil, err
		}
	}
	r.watchdog = watchdog.New(r.options.Timeout, r.options.Watchdog.IOTimeout, time.Now())
	r.intruders.setAside()
	if err := r.launch(shim); err != nil {
		r.intruders.putBack(false)
		return nil, err
	}
	r.view.Session, r.view.Launch = string(r.dir), r.options.Launch
	r.heardAt = time.Now()
	go r.loop()
	return r, nil
}

func (r *Run) createSession() (err error) {
	o := &r.options
	r.manifest = session.Manifest{
		Launch: o.Launch, ReplayLaunch: o.ReplayLaunch, Directory: o.Directory, Environment: steeringVariables(slices.Concat(os.Environ(), o.Env)), Timeout: o.Timeout,
		CallPaths: o.CallPaths, TraceIO: o.TraceIO, Provocation: r.provocation(),
		Checksums: o.Checksums, MPICC: o.MPICC, Started: time.Now(), Outcome: session.Running, Owner: session.ThisProcess(),
	}
	name := session.NewName(programOf(o.Launch, o.Directory))
	if o.Replay != nil {
		r.manifest.ReplayOf = o.Replay.Session.Path
	}
	if r.watch.unrecorded != "" {
		r.manifest.Warnings = []string{r.watch.unrecorded}
	}
	if o.Unlisted {
		r.dir, err = session.Create(o.Output, r.manifest)
		return err
	}
	if o.Output != "" || o.Replay == nil || o.Flips() {
		if r.dir, err = session.CreateListed(o.Output, name, r.manifest); err == nil || o.Output != "" {
			return err
		}
		r.notify(fmt.Sprintf("%s cannot be written, so the session goes under %s; choose a place with -o or UNHANG_HOME", session.Home(), os.TempDir()))
	}
	path, err := os.MkdirTemp("", "unhang-"+name+"-")
	if err != nil {
		return fmt.Errorf("cannot create the session: %w; name a directory that you can write with -o", err)
	}
	r.temporary = o.Replay != nil && !o.Flips()
	r.dir, err = session.Create(path, r.manifest)
	return err
}

// discardSession removes what createSession made. The directory was new or empty.
func (r *Run) discardSession() {
	_ = os.RemoveAll(string(r.dir))
}

// Snapshots delivers the latest state. It is closed after the one whose Phase is Ended.
func (r *Run) Snapshots() <-chan *Snapshot { return r.snapshots }

// Do queues a command.
func (r *Run) Do(command Command) {
	r.enqueue(func() {
		switch command := command.(type) {
		case End:
			r.endOnRequest()
		case Sample:
			r.sample(r.outcomeNow(), "sampled on request")
		case RunTo:
			r.runTo(command.Position)
		case Continue:
			r.resume()
		case Pause:
			r.pause()
		case Signal:
			r.job.process.Signal(command.Number)
		}
		r.view.Handled++
	})
}

func (r *Run) enqueue(f func()) {
	r.mutex.Lock()
	r.queue = append(r.queue, f)
	r.mutex.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Flush brings the session on disk up to date.
func (r *Run) Flush() error {
	select {
	case <-r.done:
		return nil
	default:
		return r.agent.call("Flush", struct{}{}, nil)
	}
}

// Close ends the job if it still runs, and waits until nothing of it is left.
func (r *Run) Close() {
	r.Do(End{})
	<-r.done
	if r.temporary {
		r.discardSession()
	}
}

func (r *Run) notify(text string) {
	var elapsed time.Duration
	if !r.manifest.Started.IsZero() {
		elapsed = time.Since(r.manifest.Started)
	}
	r.view.Notices = append(r.view.Notices, Notice{elapsed, text})
}

func (r *Run) warn(text string) {
	r.manifest.Warnings = append(r.manifest.Warnings, text)
	r.notify(text)
}

func (r *Run) snapshot() *Snapshot {
	view := r.view
	view.Elapsed, view.Notices = time.Since(r.manifest.Started), slices.Clip(view.Notices)
	view.Job, view.Ranks, view.Replaying = r.status.Job, r.status.Ranks, r.status.Replaying
	view.Output, view.OutputLines = r.output.tail()
	return &view
}

func (r *Run) publish() {
	select {
	case <-r.snapshots:
	default:
	}
	r.snapshots <- r.snapshot()
}

func (r *Run) loop() {
	var answers chan *rpc.Call
	const idleTick = 250 * time.Millisecond
	ticker := time.NewTicker(idleTick)
	defer ticker.Stop()
	for r.ending == nil {
		if answers == nil && r.agent != nil && !r.watch.agentLost {
			answers, r.stale = r.agent.askStatus(r.statusInterval()), false
		}
		exited := r.job.exited
		if r.view.Phase == Ending {
			exited = nil // an action has killed the job, and the actions after it still run
		}
		select {
		case answer := <-answers:
			answers = nil
			r.takeStatus(answer)
			ticker.Reset(2 * idleTick)
		case <-ticker.C:
		case <-r.wake:
			r.runQueue()
		case <-exited:
			r.ending = &ending{outcome: session.Running}
			continue
		}
		r.judge()
		r.publish()
	}
	r.finish()
}

func (r *Run) runQueue() {
	r.mutex.Lock()
	queue := r.queue
	r.queue = nil
	r.mutex.Unlock()
	for _, f := range queue {
		if r.ending == nil {
			f()
		}
	}
}

func (r *Run) statusInterval() time.Duration {
	switch {
	case r.view.Phase == Stepping && time.Since(r.steps.movedAt) < 10*time.Millisecond:
		return time.Millisecond // most steps are over at once
	case r.view.Phase == Stepping:
		return 5 * time.Millisecond
	case r.view.Phase == Stopped && time.Since(r.watch.activeAt) > time.Second:
		return 400 * time.Millisecond
	}
	return 100 * time.Millisecond
}

func (r *Run) takeStatus(answer *rpc.Call) {
	if answer.Error != nil {
		r.loseAgent(answer.Error)
		return
	}
	status := answer.Reply.(*agent.Status)
	r.heardAt = time.Now()
	r.passOn(status.Notices)
	if !r.stale && r.view.Phase != Ending {
		r.observe(*status)
	}
}

// passOn takes all that the agent has said so far.
func (r *Run) passOn(notices []string) {
	for ; r.heard < len(notices); r.heard++ {
		r.notify(notices[r.heard])
	}
}

func (r *Run) loseAgent(err error) {
	r.watch.agentLost = true
	if r.options.Replay != nil {
		r.fail(fmt.Errorf("the agent that feeds the replay has died (%w); start the replay again", err))
		return
	}
	r.warn("the agent has died, so the record ends here and hangs go unnoticed; the job runs on")
}

func (r *Run) fail(err error) {
	r.view.Err = err
	r.ending = &ending{session.Interrupted, ExitFailed, err.Error()}
}
