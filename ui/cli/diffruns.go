package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"unhang/controller"
	"unhang/internal/plain"
	"unhang/session"
)

// runSeries records the runs of `unhang diff --runs`.
type runSeries struct {
	count           int
	options         controller.Options
	output, workdir string
	consent         bool
}

func newRunSeries(command *cobra.Command) *runSeries {
	s, flags := &runSeries{}, command.Flags()
	flags.IntVar(&s.count, "runs", 5, "record the launch line this `many` times")
	flags.BoolVar(&s.options.Checksums, "checksum", false, "also hash messages and collectives, to find the first data that differ")
	flags.BoolVar(&s.options.CallPaths, "call-paths", true, "record the whole call path of each MPI call")
	flags.StringVarP(&s.output, "output", "o", "", "write the sessions to 1, 2, ... in this new `directory` (default: among those of unhang list)")
	flags.VarP(durationValue(&s.options.Timeout), "timeout", "t", "a run hangs when it has not communicated or written output for this long")
	flags.StringVar(&s.workdir, "workdir", "", "run in 1, 2, ... in this `directory`, with links to the inputs; a launch line's first run ever stays here, to learn its files")
	flags.BoolVarP(&s.consent, "yes", "y", false, "let each run overwrite the results of the one before")
	flags.StringVar(&s.options.MPICC, "mpicc", "", "the `compiler` of the job's MPI (default: found from the library that the ranks load)")
	flags.Var(sizeValue(&s.options.JournalLimit), "journal-limit", "the most that a run's journal may take; it must fit whole (default: 1G)")
	flags.BoolVar(&s.options.Batch, "batch", true, "the runs never have a TUI")
	_ = flags.MarkHidden("batch")
	return s
}

func (s *runSeries) check(command *cobra.Command, sessions int) error {
	if len(s.options.Launch) == 0 {
		s.count = 0
		for _, name := range []string{"runs", "checksum", "call-paths", "output", "timeout", "workdir", "yes", "mpicc", "journal-limit"} {
			if command.Flags().Changed(name) {
				return fmt.Errorf("--%s is for new runs, and needs a launch line after --; see `%s --help`", name, command.CommandPath())
			}
		}
		return nil
	}
	if s.count < 1 || s.count+sessions < 2 {
		return fmt.Errorf("--runs %d leaves nothing to compare; ask for 2 or more", s.count)
	}
	if entries, _ := os.ReadDir(s.output); len(entries) > 0 {
		return fmt.Errorf("%s is in use, and nothing in it was touched; name a new or empty directory with -o", s.output)
	}
	return nil
}

// record returns the paths of the new sessions.
func (s *runSeries) record() (paths []string, err error) {
	interrupted, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	for number := 1; number <= s.count; number++ {
		model := firstOf(paths)
		if number == 1 {
			model = s.earlierRun()
		}
		last, err := s.recordOne(interrupted, number, model)
		switch {
		case errors.Is(err, controller.ErrNeedsConsent) && number > 1:
			return nil, fmt.Errorf("the job writes files, so after run %d %w", number-1, err)
		case err != nil:
			return nil, err
		case interrupted.Err() != nil:
			say("interrupted; `unhang list` shows the runs so far")
			return nil, exitStatus(128 + syscall.SIGINT)
		case last.Job == 0:
			return nil, fmt.Errorf("run %d recorded no MPI job, so there is nothing to compare", number)
		}
		say("run %d of %d: %s, status %d, %.1f s; the session is in %s", number, s.count, last.Outcome, last.ExitStatus, last.Elapsed.Seconds(), plain.Command(last.Session))
		paths = append(paths, last.Session)
	}
	return paths, nil
}

// earlierRun returns the latest session that knows which files the first run will use here, or "".
func (s *runSeries) earlierRun() string {
	here, _ := os.Getwd()
	if s.consent && s.workdir == "" {
		return ""
	}
	for _, summary := range session.List() {
		if summary.Directory == here && slices.Equal(summary.Launch, s.options.Launch) && summary.Outcome == session.Finished && summary.Ranks > 0 {
			return summary.Path
		}
	}
	return ""
}

func numbered(dir string, number int) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, strconv.Itoa(number))
}

// recordOne treats the user's files as a replay of the session at model would. After the first run, that also has the input.
func (s *runSeries) recordOne(interrupted context.Context, number int, model string) (last *controller.Snapshot, err error) {
	options := s.options
	options.Output, options.Batch, options.Stdin, options.Stderr = numbered(s.output, number), true, os.Stdin, os.Stderr
	if model == "" {
		if s.workdir != "" {
			say("run 1 runs in this directory, because no session says yet which files the launch line needs")
		}
		return runToEnd(interrupted, options)
	}
	recorded, err := session.Open(model)
	if err != nil {
		return nil, err
	}
	defer recorded.Close()
	if number > 1 {
		if options.Stdin, err = controller.RecordedInput(recorded); err != nil {
			return nil, err
		}
		defer options.Stdin.Close()
	}
	repetition, err := controller.PrepareRepetition(options, controller.Replay{Session: recorded, Consent: s.consent, Workdir: numbered(s.workdir, number), Directory: "."})
	if err != nil {
		return nil, err
	}
	for _, notice := range repetition.Notices {
		if number > 1 {
			say("%s", notice.Text)
		}
	}
	last, err = runToEnd(interrupted, repetition.Options)
	repetition.Done(last.Outcome)
	return last, err
}

// runToEnd returns the last snapshot, which is empty if the job did not start.
func runToEnd(interrupted context.Context, options controller.Options) (last *controller.Snapshot, err error) {
	run, err := controller.Start(options)
	if err != nil {
		return &controller.Snapshot{}, err
	}
	defer run.Close()
	defer context.AfterFunc(interrupted, func() { run.Do(controller.End{}) })()
	var console console
	for last = range run.Snapshots() {
		console.follow(last)
	}
	return last, last.Err
}
