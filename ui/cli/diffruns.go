package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"unhang/controller/hunt"
	"unhang/controller/protocol"
	"unhang/internal/plain"
)

// runSeries is the runs of `unhang diff --runs`.
type runSeries struct{ hunt.Options }

func newRunSeries(command *cobra.Command) *runSeries {
	s, flags := &runSeries{}, command.Flags()
	flags.IntVar(&s.Runs, "runs", 5, "record the launch line this many times")
	flags.BoolVar(&s.Job.Checksums, "checksum", false, "also hash messages and collectives, to find the first data that differ")
	flags.StringVarP(&s.Job.Output, "output", "o", "", "write the sessions to 1, 2, ... in this new `directory`"+patternHelp+" (default: among those of unhang list)")
	flags.VarP(durationValue(&s.Job.Timeout), "timeout", "t", "a run hangs when it has not communicated or written output for this long")
	flags.StringVar(&s.Workdir, "workdir", "", "run in 1, 2, ... in this `directory`, with the inputs; that keeps each run's results and leaves your files alone")
	flags.BoolVarP(&s.Consent, "yes", "y", false, "overwrite files that were there before the first run, without asking")
	flags.BoolVar(&s.Job.CallPaths, "call-paths", true, "record whole call paths; with =false, only the calling lines")
	flags.StringVar(&s.Job.MPICC, "mpicc", "", "the `compiler` of the job's MPI (default: found from the library that the ranks load)")
	flags.Var(sizeValue(&s.Job.JournalLimit), "journal-limit", "the most that a run's journal may take; it must fit whole (default: 1G)")
	flags.Bool("batch", false, "accepted as for run; these runs have no TUI")
	return s
}

func (s *runSeries) check(command *cobra.Command, sessions int) error {
	if len(s.Job.Launch) > 0 {
		if s.Runs < 1 || s.Runs+sessions < 2 {
			return fmt.Errorf("--runs %d leaves nothing to compare; ask for 2 or more", s.Runs)
		}
		return nil
	}
	for _, name := range []string{"runs", "checksum", "output", "timeout", "workdir", "yes", "call-paths", "mpicc", "journal-limit"} {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--%s is for new runs, and needs a launch line after --; see `%s --help`", name, command.CommandPath())
		}
	}
	return nil
}

// record returns the paths of the new sessions.
func (s *runSeries) record() ([]string, error) {
	if len(s.Job.Launch) == 0 {
		return nil, nil
	}
	ctx, stop := untilSignalled()
	defer stop()
	if s.Job.Stderr = os.Stderr; !isTerminal(os.Stdin) {
		s.Job.Stdin = os.Stdin
	}
	release := reserveDirectory(&s.Job.Output)
	defer release()
	var current console
	paths, err := hunt.Repeat(ctx, s.Options, func(number int, snapshot *protocol.Snapshot) {
		if current.follow(snapshot); snapshot.Stage != protocol.Ended {
			return
		}
		if current = (console{}); snapshot.Err == nil {
			say("run %d of %d: %s, status %d, %.1f s; the session is in %s",
				number, s.Runs, snapshot.Outcome, snapshot.ExitStatus, snapshot.Elapsed.Seconds(), plain.Command(snapshot.Session))
		}
	})
	if errors.Is(err, context.Canceled) {
		say("interrupted in run %d; `unhang list` shows the runs so far", len(paths)+1)
		return nil, seriesInterrupted
	}
	return paths, err
}
