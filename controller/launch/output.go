package launch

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

	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
)

const (
	keptLines    = 5000
	pipeCapacity = 64 << 10
)

// Output passes the job's two streams on, and keeps their end.
type Output struct {
	users           [2]io.Writer
	pipes, jobsEnds [2]*os.File // those for errors are nil if the two share a pipe
	hungUp          atomic.Bool
	readers         sync.WaitGroup
	pieces          atomic.Uint64
	passing         atomic.Int32 // writes under way to whoever reads unhang's output
	muted           atomic.Bool
	closing         atomic.Bool
	hurried         atomic.Bool // by a signal

	mutex    sync.Mutex
	stored   *store.OutputWriter
	storeErr error
	passErr  atomic.Pointer[error] // the first that lost output which someone wanted
	splitter record.Splitter
	lines    []session.Line // only ever appended to or replaced, so snapshots can share it
	count    uint64
	arrivals []lineArrival
	shown    []session.Line
	shownAt  uint64
}

// NewOutput makes the pipes. stdout and stderr are the user's, or nil.
func NewOutput(dir store.Dir, stdout, stderr io.Writer) (_ *Output, err error) {
	o := &Output{users: [2]io.Writer{stdout, stderr}}
	o.stored, o.storeErr = dir.CreateOutput(store.KeptOutput)
	for i := range o.pipes {
		// Only one pipe keeps the order of the two.
		if i == 1 && areOneFile(stdout, stderr) {
			continue
		}
		if o.pipes[i], o.jobsEnds[i], err = os.Pipe(); err != nil {
			o.Abandon()
			return nil, err
		}
	}
	return o, nil
}

// Files returns the reading ends of the pipes, and the user's streams, for an agent to take over. Any may be nil.
func (o *Output) Files() (pipes, users [2]*os.File) {
	for i, user := range o.users {
		users[i], _ = user.(*os.File)
	}
	return o.pipes, users
}

// Pieces grows with the job's output.
func (o *Output) Pieces() uint64 { return o.pieces.Load() }

// Blocked is true while the user's reader keeps the job waiting.
func (o *Output) Blocked() bool { return o.passing.Load() > 0 }

// HangUp says that the terminal has gone. The output is then only stored.
func (o *Output) HangUp() { o.hungUp.Store(true) }

// Hurry keeps Finish from waiting for a reader that is stuck.
func (o *Output) Hurry() { o.hurried.Store(true) }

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

// Relay starts to pass the output on. readerGone is called for a stream that nobody reads any more.
func (o *Output) Relay(readerGone func(session.Stream)) {
	for i, to := range o.users {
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
				go readerGone(stream)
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

// Abandon is for a job that did not start.
func (o *Output) Abandon() {
	for i := range o.pipes {
		o.pipes[i].Close()
		o.jobsEnds[i].Close()
	}
}

// relay returns when the pipe or the user's reader is closed, or soon after the job has ended.
func (o *Output) relay(stream session.Stream, from *os.File, to io.Writer) (stillOpen bool) {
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

func (o *Output) take(stream session.Stream, data []byte, to io.Writer) bool {
	o.mutex.Lock()
	if o.storeErr == nil {
		o.storeErr = o.stored.Append(stream, data)
	}
	o.noteArrival(time.Now())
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
	if readerHasGone := errors.Is(err, unix.EPIPE) || o.hungUp.Load(); err != nil && !readerHasGone {
		o.passErr.CompareAndSwap(nil, &err)
	}
	// A terminal that has gone, or a disk that is full, must not end the job.
	return !errors.Is(err, unix.EPIPE) || o.hungUp.Load()
}

// Tail returns the last lines, and how many there have been.
func (o *Output) Tail() ([]session.Line, uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	unfinished := o.splitter.Unfinished()
	if pieces := o.pieces.Load(); pieces != o.shownAt {
		o.shown, o.shownAt = append(slices.Clip(o.lines[max(0, len(o.lines)-keptLines):]), unfinished...), pieces
	}
	return o.shown, o.count + uint64(len(unfinished))
}

// Lost says why some output did not reach the user's own streams, or is nil.
func (o *Output) Lost() error {
	if err := o.passErr.Load(); err != nil {
		return *err
	}
	return nil
}

// Mute drops what a launcher says about being killed.
func (o *Output) Mute() { o.muted.Store(true) }

// Finish waits for what is left in the pipes.
func (o *Output) Finish() error {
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
		if askedToEnd && o.Blocked() {
			return nil // the user's reader is stuck
		}
	}
}
