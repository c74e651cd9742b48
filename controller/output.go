package controller

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"unhang/session"
)

const (
	keptLines    = 5000
	pipeCapacity = 64 << 10
)

// output passes the job's two streams on, and keeps their end.
type output struct {
	pipes, jobsEnds [2]*os.File
	hungUp          atomic.Bool
	readers         sync.WaitGroup
	pieces          atomic.Uint64
	passing         atomic.Int32 // writes under way to whoever reads unhang's output
	muted           atomic.Bool
	closing         atomic.Bool

	mutex    sync.Mutex
	stored   *session.OutputWriter
	storeErr error
	splitter session.Splitter
	lines    []session.Line // only ever appended to or replaced, so snapshots can share it
	count    uint64
	shown    []session.Line
	shownAt  uint64
}

// captureOutput makes the pipes. The job's ends are in jobsEnds until it has started.
func (r *Run) captureOutput() error {
	o := &output{}
	o.stored, o.storeErr = r.dir.CreateOutput(session.KeptOutput)
	r.output = o
	for i := range o.pipes {
		var err error
		if o.pipes[i], o.jobsEnds[i], err = os.Pipe(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) relayOutput() {
	o := r.output
	for i, to := range []io.Writer{r.options.Stdout, r.options.Stderr} {
		o.readers.Go(func() {
			stream := session.Stdout + session.Stream(i)
			o.relay(stream, o.pipes[i], to)
			// If the user's reader goes away, the job learns of it as it would have.
			if o.pipes[i].Close(); !o.closing.Load() {
				go ask(patienceWithAgents, r.network.agents.LetGo, stream)
			}
		})
	}
}

func (o *output) abandon() {
	for i := range o.pipes {
		o.pipes[i].Close()
		o.jobsEnds[i].Close()
	}
}

func (o *output) relay(stream session.Stream, from *os.File, to io.Writer) {
	// A daemon that the job left behind may keep the pipe open for ever.
	const straggle = 200 * time.Millisecond
	buffer := make([]byte, pipeCapacity)
	var closedAt time.Time
	for afterClosing := 0; afterClosing <= 16*pipeCapacity; {
		n, err := from.Read(buffer)
		if n > 0 && !o.muted.Load() && !o.take(stream, buffer[:n], to) {
			return
		}
		if err != nil && (!errors.Is(err, os.ErrDeadlineExceeded) || !closedAt.IsZero()) {
			return
		}
		if o.closing.Load() && (err != nil || !closedAt.IsZero()) {
			closedAt, afterClosing = time.Now(), afterClosing+n+pipeCapacity/4
			_ = from.SetReadDeadline(closedAt.Add(straggle))
		}
	}
}

func (o *output) take(stream session.Stream, data []byte, to io.Writer) bool {
	o.mutex.Lock()
	if o.storeErr == nil {
		o.storeErr = o.stored.Append(stream, data)
	}
	o.splitter.Add(stream, data, func(line session.Line) {
		if len(o.lines) == 2*keptLines {
			o.lines = append(make([]session.Line, 0, 2*keptLines), o.lines[keptLines:]...)
		}
		o.lines, o.count = append(o.lines, line), o.count+1
	})
	o.pieces.Add(1)
	o.mutex.Unlock()
	if to == nil {
		return true
	}
	o.passing.Add(1)
	defer o.passing.Add(-1)
	_, err := to.Write(data)
	// A terminal that has gone, or a disk that is full, must not end the job.
	return !errors.Is(err, unix.EPIPE) || o.hungUp.Load()
}

// tail returns the last lines, and how many there have been.
func (o *output) tail() ([]session.Line, uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	unfinished := o.splitter.Unfinished()
	if pieces := o.pieces.Load(); pieces != o.shownAt {
		o.shown, o.shownAt = append(slices.Clip(o.lines[max(0, len(o.lines)-keptLines):]), unfinished...), pieces
	}
	return o.shown, o.count + uint64(len(unfinished))
}

// mute drops what a launcher says about being killed.
func (o *output) mute() { o.muted.Store(true) }

// finish waits for what is left in the pipes.
func (o *output) finish() error {
	o.closing.Store(true)
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now())
	}
	if o.muted.Load() && o.passing.Load() > 0 {
		return nil // the user's reader is stuck, and they have asked to end
	}
	o.readers.Wait()
	return errors.Join(o.storeErr, o.stored.Close())
}
