package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unhang/analysis/scaling/trace"
	"unhang/analysis/stats"
	"unhang/internal/newfile"
)

// isTraceFile goes by how a file starts, so that a trace may have any name.
func isTraceFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(trace.Magic))
	n, _ := io.ReadFull(file, start)
	return n > 0 && strings.HasPrefix(trace.Magic, string(start[:n]))
}

// loadTrace reads a trace file, or compresses a job of a session.
func loadTrace(name string, job int) (*trace.Trace, error) {
	if isTraceFile(name) {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		t, err := trace.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
		return t, nil
	}
	s, err := openSession(name)
	if info, statErr := os.Stat(name); err != nil && statErr == nil && info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w. Nor does it start as a trace does; if it was one, it is damaged, and `unhang trace SESSION -o FILE` writes it again", err)
	} else if err != nil {
		return nil, err
	}
	defer s.Close()
	chosen, err := s.Job(job)
	if err != nil {
		return nil, err
	}
	if job == 0 && len(s.Jobs) > 1 {
		say("this is job %d of %d; `unhang trace --job N` compresses another", chosen.Number, len(s.Jobs))
	}
	for _, warning := range chosen.Warnings {
		say("the record has a warning: %s", warning)
	}
	if !chosen.Missing.Empty() {
		say("the trace lacks the calls of %s, which never reported", chosen.Missing.Phrase())
	}
	defer showProgress(s, "compressing")()
	return trace.Of(chosen, rankProgress("compressed", chosen.Ranks))
}

// rankProgress says every few seconds how many ranks are done.
func rankProgress(verb string, ranks int) func(done int) {
	said := time.Now()
	return func(done int) {
		if time.Since(said) > 2*time.Second {
			say("%s %d of %d ranks", verb, done, ranks)
			said = time.Now()
		}
	}
}

// traceOutput is the file that one of these commands writes.
type traceOutput struct {
	path  string
	force bool
}

func (o *traceOutput) addFlags(command *cobra.Command, usage string) {
	command.Flags().StringVarP(&o.path, "output", "o", "", usage)
	command.Flags().BoolVarP(&o.force, "force", "f", false, "replace the file if it exists")
}

func (o *traceOutput) write(data []byte) error {
	return explainExisting(o.path, newfile.Write(o.path, o.force, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
}

// save writes a trace if a file was named, and counts it.
func (o *traceOutput) save(t *trace.Trace) (stats.Trace, error) {
	if o.path == "-" {
		return stats.Trace{}, errors.New("a trace is a binary file and does not go to standard output; name a file with -o")
	}
	data, err := t.Encode()
	if err == nil && o.path != "" {
		err = o.write(data)
	}
	return stats.OfTrace(t, len(data)), err
}
