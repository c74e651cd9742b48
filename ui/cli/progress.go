package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"unhang/internal/store"
	"unhang/internal/wording"
	"unhang/session"
)

// showProgress tells a terminal, less and less often, that work on a session goes on. It says nothing once done has returned.
func showProgress(s *session.Session, doing string) (done func()) {
	return showProgressUnless(func() bool { return false }, s, doing)
}

func showProgressUnless(isQuiet func() bool, s *session.Session, doing string) (done func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	return repeatUntilDone(2*time.Second, func(elapsed time.Duration) {
		if !isQuiet() {
			say("%s: %s so far, %s read", doing, elapsed.Round(time.Second), amountRead(store.SessionOf(s)))
		}
	})
}

// watchedWriter tells when output waits for its reader. That may be a pager, whose screen progress would spoil.
type watchedWriter struct {
	io.Writer
	isWriting atomic.Bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.isWriting.Store(true)
	defer w.isWriting.Store(false)
	return w.Writer.Write(data)
}

func amountRead(s *store.Session) string {
	if part, underWay := s.PassDone(); underWay {
		return fmt.Sprintf("%.0f%% of the journal", 100*part)
	}
	return wording.Size(s.BytesRead())
}

func withProgress[Result any](s *session.Session, doing string, work func() (Result, error)) (Result, error) {
	defer showProgress(s, doing)()
	return work()
}

func repeatUntilDone(pause time.Duration, tell func(elapsed time.Duration)) (done func()) {
	const longestPause = 30 * time.Second
	start, ended := time.Now(), make(chan struct{})
	var telling sync.WaitGroup
	telling.Go(func() {
		for ; ; pause = min(pause+pause/2, longestPause) {
			select {
			case <-ended:
				return
			case <-time.After(pause):
				tell(time.Since(start))
			}
		}
	})
	return func() {
		close(ended)
		telling.Wait()
	}
}
