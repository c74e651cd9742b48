package watchdog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"unhang/internal/plain"
)

const (
	// How long output is still read after a script ends but its children do not.
	outputGrace = stopGrace / 2
	maxLine     = 64 << 10
)

// runCommand gives a shell command the variables of io-watchdog, in its formats.
func runCommand(ctx context.Context, command string, e Event, output io.Writer) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Env = append(os.Environ(),
		fmt.Sprintf("IO_WATCHDOG_TIMEOUT=%.3f", e.Timeout.Seconds()),
		fmt.Sprintf("IO_WATCHDOG_PID=%d", e.PID),
		"IO_WATCHDOG_TARGET="+e.Target,
		"UNHANG_SESSION="+e.Session)
	return runProcess(cmd, output)
}

// runProcess runs cmd in a session of its own, which keeps it from the terminal
// and lets the end of its context kill its children too.
func runProcess(cmd *exec.Cmd, output io.Writer) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = outputGrace
	if output != nil {
		lines := &lineWriter{output: output}
		cmd.Stdout, cmd.Stderr = lines, lines
		defer lines.finish()
	}
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	// The script succeeded and chose to leave something running.
	return nil
}

// lineWriter passes on whole lines, with control characters spelled out.
type lineWriter struct {
	output io.Writer
	line   []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for _, b := range p {
		if b != '\n' {
			w.line = append(w.line, b)
		}
		if b == '\n' || len(w.line) >= maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	// An action must do its work even if nobody reads what it prints.
	_, _ = io.WriteString(w.output, plain.Text(string(w.line))+"\n")
	w.line = w.line[:0]
}

func (w *lineWriter) finish() {
	if len(w.line) > 0 {
		w.flush()
	}
}
