package controller

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"unhang/internal/version"
)

// The diagnostic log says what the controller saw and decided, for a bug report.
// It has the launch line, and nothing else of the job's: no output, no input and no variables.
const (
	logName     = "unhang.log"
	logVariable = "UNHANG_LOG" // names another file, which outlasts a temporary session
	longestLog  = 1 << 20
)

func newLog(to io.Writer) *slog.Logger {
	log := slog.New(slog.NewTextHandler(to, nil))
	var system unix.Utsname
	_ = unix.Uname(&system)
	log.Info("unhang", "version", version.String(), "kernel", unix.ByteSliceToString(system.Release[:]), "pid", os.Getpid())
	return log
}

// logFile keeps the lines that come before there is a session to put them in. It never fails.
type logFile struct {
	mutex   sync.Mutex
	file    *os.File
	early   []byte
	written int
}

func newLogFile() *logFile {
	l := &logFile{}
	if path := os.Getenv(logVariable); path != "" {
		l.open(path)
	}
	return l
}

func (l *logFile) open(path string) {
	l.file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600) // a run does without its log
}

func (l *logFile) moveTo(session string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.file == nil {
		l.open(filepath.Join(session, logName))
		_, _ = l.file.Write(l.early)
	}
}

func (l *logFile) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.written > longestLog {
		l.startOver()
	}
	l.written += len(line)
	if l.file == nil {
		l.early = append(l.early, line...)
	} else {
		_, _ = l.file.Write(line)
	}
	return len(line), nil
}

// startOver keeps the log's start and makes room for its end, which are what tells most.
func (l *logFile) startOver() {
	const cut = "\n[the middle of the log is left out]\n"
	l.early = nil
	l.written = longestLog / 2
	if info, err := l.file.Stat(); err == nil && l.file.Truncate(max(0, info.Size()-longestLog/2)) == nil {
		_, _ = l.file.WriteString(cut)
	}
}

func (l *logFile) close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.file.Close()
}
