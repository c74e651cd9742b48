package controller

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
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
	pipes, jobsEnds [2]*os.File // those for errors are nil if the two share a pipe
	hungUp          atomic.Bool
	readers         sync.WaitGroup
	pieces          atomic.Uint64
	passing         atomic.Int32 // writes under way to whoever reads unhang's output
	muted           atomic.Bool
	closing         atomic.Bool
	hurried         atomic.Bool // by a signal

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
		// Only one pipe keeps the order of the two.
		if i == 1 && areOneFile(r.options.Stdout, r.options.Stderr) {
			continue
		}
		var err error
		if o.pipes[i], o.jobsEnds[i], err = os.Pipe(); err != nil {
			return err
		}
	}
	return nil
}

// areOneFile is true after `>log 2>&1`, and in a terminal.
func areOneFile(stdout, stderr io.Writer) bool {
	first, second := fileInfo(stdout), fileInfo(stderr)
	null, _ := os.Stat(os.DevNull)
	return os.SameFile(first, second) && !os.SameFile(first, null)
}

func fileInfo(stream io.Writer) (info os.FileInfo) {
	if file, isFile := stream.(*os.File); isFile {
		info, _ = file.Stat()
	}
	return info
}

func (r *Run) relayOutput() {
	o := r.output
	for i, to := range []io.Writer{r.options.Stdout, r.options.Stderr} {
		if o.pipes[i] == nil {
			continue
		}
		o.readers.Go(func() {
			stream := session.Stdout + session.Stream(i)
			if stillOpen := o.relay(stream, o.pipes[i], to); stillOpen && !o.muted.Load() {
				relayAfterExit(o.pipes[i], to)
			}
			// If the user's reader goes away, the job learns of it as it would have.
			o.pipes[i].Close()
			if !o.closing.Load() {
				go ask(patienceWithAgents, r.network.agents.LetGo, stream)
			}
		})
	}
}

// relayAfterExit leaves a pipe to a cat, which outlives unhang for as long as a script's background work holds the other end.
func relayAfterExit(pipe *os.File, to io.Writer) {
	cat := exec.Command("/bin/sh", "-c", "PATH=$PATH:/bin:/usr/bin; exec cat")
	cat.Stdin, cat.Dir = pipe, "/"
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no key and no hang-up may end it before that work
	if file, isFile := to.(*os.File); isFile {
		cat.Stdout = file
	}
	if cat.Start() == nil {
		go func() { _ = cat.Wait() }()
	}
}

func (o *output) abandon() {
	for i := range o.pipes {
		o.pipes[i].Close()
		o.jobsEnds[i].Close()
	}
}

// relay returns when the pipe or the user's reader is closed, or soon after the job has ended.
func (o *output) relay(stream session.Stream, from *os.File, to io.Writer) (stillOpen bool) {
	// Background work that the job left behind may keep the pipe open for ever.
	const straggle = 200 * time.Millisecond
	buffer := make([]byte, pipeCapacity)
	var closedAt time.Time
	for afterClosing := 0; afterClosing <= 16*pipeCapacity; {
		n, err := from.Read(buffer)
		if n > 0 && !o.muted.Load() && !o.take(stream, buffer[:n], to) {
			return false
		}
		if err != nil && (!errors.Is(err, os.ErrDeadlineExceeded) || !closedAt.IsZero()) {
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
		if o.closing.Load() && (err != nil || !closedAt.IsZero()) {
			closedAt, afterClosing = time.Now(), afterClosing+n+pipeCapacity/4
			_ = from.SetReadDeadline(closedAt.Add(straggle))
		}
	}
	return true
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
	drained := make(chan struct{})
	go func() {
		o.readers.Wait()
		close(drained)
	}()
	for {
		select {
		case <-drained:
			return errors.Join(o.storeErr, o.stored.Close())
		case <-time.After(100 * time.Millisecond):
		}
		askedToEnd := o.muted.Load() || o.hurried.Load()
		if askedToEnd && o.passing.Load() > 0 {
			return nil // the user's reader is stuck
		}
	}
}
