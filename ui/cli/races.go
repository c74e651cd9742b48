package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"unhang/analysis/races"
	"unhang/controller"
	"unhang/controller/hunt"
	"unhang/controller/protocol"
	"unhang/session"
	"unhang/ui/report"
)

func raceCommands() []*cobra.Command { return []*cobra.Command{huntCommand(), racesCommand()} }

func flipFlag(command *cobra.Command, replay *controller.Replay) {
	command.Flags().StringVar(&replay.Flip.Text, "flip", "", "give receive `RANK:N=SENDER` that sender's message, run free from there, and record a new session")
}

func racesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "races [SESSION]",
		Short:   "List the receives that could have matched another message",
		Example: "  unhang run -- mpirun -n 4 ./app\n  unhang races\n  unhang replay --flip 1:1=0",
	}
	number, asJSON := jobFlag(command), jsonFlag(command)
	all := command.Flags().Bool("all", false, "show every race, not only the first of each call site")
	return onSession(command, func(s *session.Session) error {
		stored, err := s.Job(*number)
		if err != nil {
			return err
		}
		job, err := races.Read(stored)
		if err != nil {
			return err
		}
		kept := 2
		if *all || *asJSON {
			kept = races.All
		}
		survey, err := withProgress(s, "looking for races", func() (*races.Survey, error) { return job.Survey(kept) })
		if err != nil {
			return err
		}
		defer survey.Close()
		if *asJSON {
			return report.RacesOf(s, job, survey).WriteJSON(os.Stdout)
		}
		return report.RacesOf(s, job, survey).WriteText(os.Stdout)
	})
}

func huntCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "hunt [SESSION] [flags] [-- LAUNCH...]",
		Short: "Provoke a rare hang or crash, and name the receive behind it",
		Long: `Run the job again and again, in orders that MPI allows, until it hangs, crashes or fails --check.
Then narrow the failure to one match. With a session, start from that: one that has failed is explained.`,
		Example: `  unhang hunt -- mpirun -n 4 ./app
  unhang hunt --runs 50 --check 'grep -q "sum 42"' -o bad -- mpirun -n 4 ./app
  unhang hunt hang.unhang`,
	}
	options, flags := hunt.Options{Say: func(text string) { say("%s", text) }}, command.Flags()
	flags.SortFlags = false
	flags.IntVar(&options.Runs, "runs", 20, "give up after this many runs; those that confirm and narrow a failure come on top")
	flags.VarP(durationValue(&options.Job.Timeout), "timeout", "t", "a run hangs when it is silent for this long (default: ten times the longest silence of a good run, at least 3s)")
	flags.StringVarP(&options.Job.Output, "output", "o", "", "keep the failing session in this new `directory`"+patternHelp+" (default: among those of unhang list)")
	flags.StringVar(&options.Check, "check", "", "a run also fails if this shell `command` does; it gets the job's standard output as its input")
	flags.Uint64Var(&options.Seed, "seed", 1, "choose other delays and flips")
	flags.StringVar(&options.Workdir, "workdir", "", "run in this `directory`, with the inputs, and leave your files alone")
	flags.BoolVarP(&options.Consent, "yes", "y", false, "overwrite files that were there before the hunt, and run a launch line from elsewhere, without asking")
	flags.BoolVar(&options.Job.CallPaths, "call-paths", true, "record whole call paths; with =false, only the calling lines")
	flags.StringVar(&options.Job.MPICC, "mpicc", "", "the `compiler` of the job's MPI (default: found from the library that the ranks load)")
	flags.Var(sizeValue(&options.Job.JournalLimit), "journal-limit", "keep only the last this much of a job's journal (default: 1G)")
	stagingFlags(command, &options.Job.Staging)
	flags.Bool("batch", false, "accepted as for run; a hunt has no TUI")
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			arguments, options.Job.Launch = arguments[:dash], arguments[dash:]
		}
		switch {
		case options.Runs < 1:
			return fmt.Errorf("--runs %d leaves nothing to do; give at least 1", options.Runs)
		case len(arguments) > 1:
			return fmt.Errorf("`unhang hunt` takes one session, not %d; a launch line goes after --", len(arguments))
		case len(arguments) == 1 || len(options.Job.Launch) == 0:
			s, err := openSession(firstOf(arguments))
			if err != nil {
				return fmt.Errorf("%w; or put a launch line after --, as in `unhang hunt -- mpirun -n 4 ./app`", err)
			}
			defer s.Close()
			if options.Job.Replay = (&controller.Replay{Session: s}); len(options.Job.Launch) > 0 {
				options.Job.Replay.Directory = "."
			}
		}
		if !isTerminal(os.Stdin) {
			options.Job.Stdin = os.Stdin
		}
		release := reserveDirectory(&options.Job.Output)
		defer release()
		return runHunt(options, *asJSON)
	}
	return command
}

// seriesInterrupted ends a command that runs a job many times, once a signal has stopped it.
const seriesInterrupted = exitStatus(128 + syscall.SIGINT)

// untilSignalled leaves SIGHUP alone under nohup.
func untilSignalled() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

func runHunt(options hunt.Options, asJSON bool) error {
	ctx, stop := untilSignalled()
	defer stop()
	result, err := hunt.Run(ctx, options)
	if errors.Is(err, context.Canceled) {
		say("the hunt was interrupted in run %d, and had found nothing", result.Runs)
		return seriesInterrupted
	}
	if err != nil {
		return err
	}
	if result.Session == "" {
		return show(report.Hunt{Result: result}, asJSON)
	}
	s, err := session.Open(result.Session)
	if err != nil {
		return err
	}
	defer s.Close()
	number := 0
	if culprit := s.Provocation.Culprit; culprit != nil {
		number = culprit.Job
	}
	failure, err := withProgress(s, "diagnosing", func() (report.Report, error) { return report.Of(s, number, report.Options{}) })
	if err != nil {
		return err
	}
	return exitWith(protocol.ExitHung, show(report.Hunt{Found: true, Result: result, Report: &failure}, asJSON))
}
