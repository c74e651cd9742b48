package signals

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Witness tells a signal that went to every process of a job, as a scheduler sends it, from one that went to unhang alone.
// It is an idle shell, started as the launcher is, that reports what it gets.
type Witness struct {
	shell *exec.Cmd

	mutex  sync.Mutex
	seenAt map[syscall.Signal]time.Time
}

// A trap interrupts read. The shell ends with its input, and so never outlives this process.
const witnessScript = `for n; do trap "echo $n; again=1" $n; done; again=1; while [ "$again" ]; do again=; read line; done`

// StartWitness does not fail. Without a shell, the witness sees nothing.
func StartWitness() *Witness {
	w := &Witness{shell: exec.Command("/bin/sh", "-c", witnessScript, "signal-witness"), seenAt: map[syscall.Signal]time.Time{}}
	for _, number := range Caught() {
		w.shell.Args = append(w.shell.Args, fmt.Sprint(int(number)))
	}
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := w.shell.StdinPipe(); err != nil {
		return w
	}
	if reports, err := w.shell.StdoutPipe(); err == nil && w.shell.Start() == nil {
		go w.listen(reports)
	}
	return w
}

func (w *Witness) listen(reports io.Reader) {
	for lines := bufio.NewScanner(reports); lines.Scan(); {
		number, _ := strconv.Atoi(lines.Text())
		w.mutex.Lock()
		w.seenAt[syscall.Signal(number)] = time.Now()
		w.mutex.Unlock()
	}
}

// AlsoGot reports whether the witness got a signal at about the time at which this process did. It may wait a moment for that.
func (w *Witness) AlsoGot(number syscall.Signal, at time.Time) bool {
	// The sender goes through the processes one by one, in any order.
	const before, after = time.Second, 200 * time.Millisecond
	for ; ; time.Sleep(5 * time.Millisecond) {
		if w.take(number).After(at.Add(-before)) {
			return true
		}
		if time.Since(at) > after {
			return false
		}
	}
}

// take returns when a signal was last seen, and forgets that.
func (w *Witness) take(number syscall.Signal) time.Time {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	seenAt := w.seenAt[number]
	delete(w.seenAt, number)
	return seenAt
}

// Close ends the shell.
func (w *Witness) Close() {
	if w.shell.Process != nil {
		_ = w.shell.Process.Kill()
		_ = w.shell.Wait()
	}
}
