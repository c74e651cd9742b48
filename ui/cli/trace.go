package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unhang/analysis/scaling/benchgen"
	"unhang/analysis/scaling/trace"
	"unhang/analysis/stats"
	"unhang/internal/newfile"
	"unhang/ui/report"
)

func traceCommands() []*cobra.Command {
	return []*cobra.Command{traceCommand(), extrapolateCommand(), benchgenCommand()}
}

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
	for _, warning := range chosen.Warnings {
		say("the record has a warning: %s", warning)
	}
	if !chosen.Missing.Empty() {
		say("the trace lacks the calls of %s, which never reported", chosen.Missing.Phrase())
	}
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

func traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "trace [SESSION|TRACE] [-o FILE]",
		Short:   "Compress a job's calls into loops and lists of ranks, and print them",
		Example: "  unhang trace\n  unhang trace run16 -o 16.trace\n  unhang trace 16.trace --expand",
		Args:    atMostOne("session or trace"),
	}
	var output traceOutput
	output.addFlags(command, "write the trace to this `file`, for extrapolate, benchgen and stats")
	expand := command.Flags().Bool("expand", false, "print every call of every rank instead of the pseudo-code")
	number, asJSON := jobFlag(command), jsonFlag(command)
	command.MarkFlagsMutuallyExclusive("expand", "json")
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		t, err := loadTrace(firstOf(arguments), *number)
		if err != nil {
			return err
		}
		counts, err := output.save(t)
		if err != nil {
			return err
		}
		if *expand {
			buffered := bufio.NewWriter(os.Stdout)
			return errors.Join(report.WriteCalls(buffered, t), buffered.Flush())
		}
		return show(report.Trace{Trace: counts, File: output.path, Code: report.PseudoCode(t)}, *asJSON)
	}
	return command
}

func benchgenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "benchgen [TRACE|SESSION] -o FILE.c",
		Short:   "Write an MPI program that communicates and takes its time as a trace does",
		Example: "  unhang benchgen 16.trace -o bench.c && mpicc bench.c && mpirun -n 16 ./a.out\n  unhang benchgen 16.trace --compute-scale 0.5 -o faster.c",
		Args:    atMostOne("trace or session"),
	}
	var output traceOutput
	var options benchgen.Options
	output.addFlags(command, "the C `file` to write (default: standard output)")
	command.Flags().Float64Var(&options.ComputeScale, "compute-scale", 1, "multiply the times between calls by this `factor`; 0.5 is a processor twice as fast")
	command.Flags().BoolVar(&options.KeepWildcards, "keep-wildcards", false, "leave wildcards open instead of naming the recorded senders and tags")
	number, asJSON := jobFlag(command), jsonFlag(command)
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		toStdout := output.path == "" || output.path == "-"
		if scale := options.ComputeScale; scale < 0 || math.IsNaN(scale) || math.IsInf(scale, 0) {
			return fmt.Errorf("--compute-scale %v is no factor for times; give 0 or more, such as 0.5", scale)
		} else if toStdout && *asJSON {
			return errors.New("with --json the program needs a file of its own; add -o FILE.c")
		}
		t, err := loadTrace(firstOf(arguments), *number)
		if err != nil {
			return err
		}
		program, err := benchgen.Generate(t, options)
		if err != nil {
			return err
		}
		if toStdout {
			report.Benchmark{Program: program}.WriteText(os.Stderr)
			_, err := os.Stdout.WriteString(program.Source)
			return err
		}
		if err := output.write([]byte(program.Source)); err != nil {
			return err
		}
		return show(report.Benchmark{Program: program, File: output.path, Ranks: t.Ranks, Lines: strings.Count(program.Source, "\n")}, *asJSON)
	}
	return command
}
