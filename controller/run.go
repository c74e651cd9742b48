package controller

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unhang/controller/agent"
	"unhang/internal/signals"
	"unhang/session"
	"unhang/watchdog"
)

// Run is a job under unhang's control.
type Run struct {
	options   Options
	dir       session.Dir
	temporary bool
	manifest  session.Manifest
	network   network
	job       *launchedJob
	output    *output
	watchdog  *watchdog.Watchdog
	intruders intruders
	bare      bareSampler
	saved     atomic.Bool // by the action

	forwarding forwarding

	inputChecksum atomic.Pointer[session.Checksum]

	snapshots      chan *Snapshot
	latest         atomic.Pointer[edition]
	visits, knocks atomic.Int64
	wake           chan struct{}
	done           chan struct{}
	mutex          sync.Mutex
	queue          []func()

	// The rest belongs to the loop.
	view    Snapshot
	status  status
	absent  absence
	notes   []session.HostNotes // once the record is closed
	heardAt time.Time           // when the agents last answered
	heard   map[string]bool     // their notices
	told    struct{ unreachable, failedAgent bool }
	looks   uint64
	holding holding
	stale   bool // the status on its way was asked for before the stops moved
	watch   watchState
	steps   stepState
	ending  *ending

	termination *termination // nil until SIGTERM
}

// Start launches the job. Nothing is left behind if it fails.
func Start(options Options) (_ *Run, err error) {
	r := &Run{options: options, snapshots: make(chan *Snapshot, 1), wake: make(chan struct{}, 1), done: make(chan struct{})}
	r.heard = map[string]bool{}
	clearLeftovers()
	replay, err := r.prepareReplay()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(r.checkLaunch(), r.options.Watchdog.Check()); err != nil {
		return nil, err
	}
	for _, warning := range r.options.Watchdog.Warnings {
		r.notify(warning)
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
			r.network.disconnect()
			r.output.abandon()
			r.discardSession()
		}
	}()
	if err := r.captureOutput(); err != nil {
		return nil, err
	}
	r.view.Session, r.view.Launch = string(r.dir), r.options.Launch
	r.publish()
	if err := r.connect(shim, replay); err != nil {
		return nil, err
	}
	r.watchdog = watchdog.New(r.options.Timeout, r.options.Watchdog.IOTimeout, time.Now())
	r.setIntrudersAside()
	r.forwarding.arrivals = make(chan arrival, 64)
	r.forwarding.witness = signals.StartWitness()
	if err := r.launch(shim); err != nil {
		r.forwarding.witness.Close()
		r.intruders.putBack(false)
		return nil, err
	}
	r.heardAt = time.Now()
	r.relayOutput()
	go r.answerKnocks()
	go r.forwardSignals()
	go r.loop()
	return r, nil
}

// Temporary reports whether Close removes the session.
func (r *Run) Temporary() bool { return r.temporary }

// Snapshots delivers the latest state. It is closed after the one whose Phase is Ended.
func (r *Run) Snapshots() <-chan *Snapshot { return r.snapshots }

// Done is closed once the run has ended.
func (r *Run) Done() <-chan struct{} { return r.done }

// Do queues a command.
func (r *Run) Do(command Command) {
	r.enqueue(func() {
		switch command := command.(type) {
		case End:
			r.endOnRequest()
		case Sample:
			r.sampleOnRequest()
		case RunTo:
			r.runTo(command.Position)
		case Continue:
			r.resume()
		case Pause:
			r.pause()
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
	snapshot := r.snapshot()
	offer(r.snapshots, snapshot)
	if earlier := r.latest.Swap(&edition{snapshot, make(chan struct{})}); earlier != nil {
		close(earlier.outdated)
	}
}

// offer replaces a snapshot that nobody has taken.
func offer(snapshots chan *Snapshot, snapshot *Snapshot) {
	select {
	case <-snapshots:
	default:
	}
	snapshots <- snapshot
}

func (r *Run) loop() {
	var answers <-chan agent.Status
	const idleTick = 250 * time.Millisecond
	ticker := time.NewTicker(idleTick)
	defer ticker.Stop()
	var jobEnded <-chan struct{} = r.job.exited
	for r.ending == nil {
		if answers == nil && r.recording() {
			answers, r.stale = r.askStatus(), false
		}
		exited := jobEnded
		if r.view.Phase == Ending {
			exited = nil // an action has killed the job, and the actions after it still run
		}
		var homeLost <-chan struct{}
		if r.recording() && !r.watch.homeLost {
			homeLost = r.network.home.Lost
		}
		select {
		case answer := <-answers:
			answers = nil
			r.takeStatus(answer)
			ticker.Reset(2 * idleTick)
		case <-homeLost:
			r.loseHome()
		case <-ticker.C:
		case <-r.wake:
			r.runQueue()
		case <-exited:
			if jobEnded = r.awaitOrphans(); jobEnded == nil && r.ending == nil {
				r.ending = &ending{outcome: session.Running}
			}
			continue
		}
		r.followQueue()
		if r.termination == nil && !r.forwarding.suspended.Load() {
			r.judge()
		}
		r.publish()
	}
	r.finish()
}

// recording is false where no shim could be built, or none is wanted.
func (r *Run) recording() bool { return r.network.home != nil && r.watch.unrecorded == "" }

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

func (r *Run) fail(err error) {
	r.view.Err = err
	r.ending = &ending{session.Interrupted, ExitFailed, err.Error()}
}
