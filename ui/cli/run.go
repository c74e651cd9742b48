package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"unhang/controller"
	"unhang/demo"
	"unhang/session"
	"unhang/ui/tui"
	"unhang/watchdog"
)

// jobFlags are the flags of the commands that launch a job.
type jobFlags struct {
	options  controller.Options
	config   string
	watchdog watchdog.Config
}

func newJobFlags(command *cobra.Command, outputDefault string) *jobFlags {
	f, flags := &jobFlags{}, command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.options.Output, "output", "o", "", "write the session to this new `directory` (default: "+outputDefault+")")
	flags.VarP(durationValue(&f.options.Timeout), "timeout", "t", "the job hangs when it has not communicated or written output for this long, as in 30s or 20m")
	flags.BoolVar(&f.options.Batch, "batch", false, "no TUI: pass input and output through; on a hang, report and end the job")
	flags.StringVar(&f.options.MPICC, "mpicc", "", "the `compiler` of the job's MPI (default: found from the library that the ranks load)")
	flags.Var(durationValue(&f.watchdog.IOTimeout), "io-timeout", "the job hangs when it has written nothing for this long, even if messages flow")
	flags.StringVar(&f.watchdog.Target, "target", "", "for --io-timeout, count only programs or files that match this `glob`")
	flags.Var(ranksValue(&f.watchdog.Ranks), "rank", "for --io-timeout, count only these ranks, as in 0 or 0-3,7")
	flags.StringSliceVar(&f.watchdog.Actions, "action", nil, "on a hang run these `names` in order: stat, save, kill, hold, email, or your scripts")
	flags.StringVar(&f.config, "config", "", "read this io-watchdog `file` (default: ~/.io-watchdogrc)")
	flags.BoolVar(&f.options.CallPaths, "call-paths", false, "record the whole call path of each MPI call, for codes that wrap MPI in helpers")
	flags.BoolVar(&f.options.TraceIO, "trace-io", false, "also record file accesses, for unhang iocheck")
	flags.StringVar(&f.options.Spool, "spool", "", "the `directory` on each host through which records pass, and for staged libraries; variables in it are expanded there (default: $TMPDIR)")
	flags.StringVar(&f.options.Listen, "listen", "", "the interface or `address`, perhaps with a port, at which other hosts reach this one (default: all)")
	flags.Var(sizeValue(&f.options.JournalLimit), "journal-limit", "keep only the last this much of a job's journal (default: 1G)")
	stagingFlags(command, &f.options.Staging)
	return f
}

// start runs the job in the TUI or in batch mode.
func (f *jobFlags) start() error {
	options := f.options
	launch := options.Launch
	if len(launch) == 0 && options.Replay != nil {
		launch = options.Replay.Session.Launch
	}
	config, err := watchdog.Load(f.config, launch)
	if err != nil {
		return err
	}
	config.IOTimeout, config.Target = cmp.Or(f.watchdog.IOTimeout, config.IOTimeout), cmp.Or(f.watchdog.Target, config.Target)
	if !f.watchdog.Ranks.Empty() {
		config.Ranks = f.watchdog.Ranks
	}
	if len(f.watchdog.Actions) > 0 {
		config.Actions = strings.Fields(strings.Join(f.watchdog.Actions, " "))
	}
	options.Watchdog, options.Report, options.Stdin = config, reportText, os.Stdin
	if options.Batch || !hasTerminal() {
		return runBatch(options)
	}
	if options.Replay != nil {
		options.Replay.Step = true
	}
	if isTerminal(os.Stdin) {
		options.Stdin = nil
	}
	return exitWith(tui.Run(tui.Start{Run: &options, Demo: defaultDemo}))
}

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run [flags] -- LAUNCH...",
		Short:   "Record and watch a job",
		Example: "  unhang run -t 5m -- mpirun -n 64 ./app input.dat\n  unhang run --stage-libs --no-record -- srun python3 model.py",
	}
	f := newJobFlags(command, "among those of `unhang list`")
	command.Flags().BoolVar(&f.options.Checksums, "checksum", false, "also hash messages and collectives, so that a replay names the first with other contents")
	command.Flags().BoolVar(&f.options.NoRecord, "no-record", false, "record no MPI calls; only output and stacks are watched, and --stage-libs still works")
	command.Flags().SetInterspersed(false)
	command.RunE = func(_ *cobra.Command, launch []string) error {
		for _, name := range []string{"checksum", "call-paths", "trace-io", "io-timeout"} {
			if f.options.NoRecord && command.Flags().Changed(name) {
				return fmt.Errorf("--%s needs the record that --no-record turns off; leave one of them out", name)
			}
		}
		if f.options.Staging.On && command.ArgsLenAtDash() < 0 && len(launch) > 1 && launch[1] == "--" {
			return fmt.Errorf("%s is taken for the launch line; write --stage-libs=%[1]s", launch[0])
		}
		f.options.Launch = launch
		return f.start()
	}
	return command
}

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "demo [NAME]",
		Short:   "Build an example program and run it, by default one that hangs by a race",
		Example: "  unhang demo\n  unhang demo skipped_collective",
		Args:    atMostOne("name"),
	}
	command.Long = command.Short + ".\n\nNames:"
	for _, each := range demo.All {
		command.Long += fmt.Sprintf("\n  %-20s %s", each.Name, each.Shows)
		command.ValidArgs = append(command.ValidArgs, each.Name)
	}
	f := newJobFlags(command, "among those of `unhang list`")
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		if err := prepareDemo(firstOf(arguments), &f.options); err != nil {
			return err
		}
		return f.start()
	}
	return command
}

func prepareDemo(name string, options *controller.Options) error {
	const timeout = 2 * time.Second
	chosen, err := demo.Find(name)
	if err != nil {
		return err
	}
	cache, err := controller.CacheDir()
	if err != nil {
		return err
	}
	job, err := chosen.Build(cache, options.MPICC)
	options.Launch, options.ReplayLaunch, options.Env, options.Directory = job.Launch, job.ReplayLaunch, job.Env, job.Directory
	options.Timeout = cmp.Or(options.Timeout, timeout)
	return err
}

func defaultDemo() (options controller.Options, err error) {
	err = prepareDemo("", &options)
	return options, err
}

func replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay [SESSION] [flags] [-- LAUNCH...]",
		Short: "Run a job again in the recorded order",
		Example: `  unhang replay
  unhang replay hang.unhang --batch --until 3:17
  unhang replay hang.unhang -- mpirun -n 4 ./app-with-printing`,
	}
	f, replay := newJobFlags(command, "a temporary one"), &controller.Replay{}
	until := command.Flags().String("until", "", "run to receive `RANK:N`, or with \"hang\" to each rank's last receive")
	command.Flags().StringVar(&replay.Workdir, "workdir", "", "run in this `directory`, with links to the inputs, and leave the recorded run's results alone")
	command.Flags().BoolVarP(&replay.Consent, "yes", "y", false, "overwrite the recorded run's results, and run a launch line from elsewhere, without asking")
	job := jobFlag(command)
	flipFlag(command, replay)
	command.Flags().BoolVar(&replay.Here, "here", false, "replay a job of Slurm's on this host, outside an allocation")
	script := command.Flags().Bool("sbatch", false, "run nothing, and print a script for sbatch that does")
	command.RunE = func(command *cobra.Command, arguments []string) (err error) {
		if dash := command.ArgsLenAtDash(); dash >= 0 && dash < len(arguments) {
			arguments, f.options.Launch, replay.Directory = arguments[:dash], arguments[dash:], "."
		}
		if len(arguments) > 1 {
			return fmt.Errorf("`unhang replay` takes one session, not %d; a launch line goes after --", len(arguments))
		}
		if replay.Session, err = openSession(firstOf(arguments)); err != nil {
			return err
		}
		defer replay.Session.Close()
		if replay.Here = replay.Here || len(f.options.Launch) > 0; *script {
			fmt.Print(controller.BatchScript(replay.Session, flagsForScript(command, f.options.Launch)))
			return nil
		}
		if replay.Until, err = parseUntil(*until, replay.Session, *job); err != nil {
			return err
		}
		replay.Job, f.options.Replay = *job, replay
		return f.start()
	}
	return command
}

// flagsForScript returns the flags as they were typed.
func flagsForScript(command *cobra.Command, launch []string) (words []string) {
	_ = command.Flags().ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
		if flag.Name != "sbatch" && flag.Name != "batch" {
			words = append(words, "--"+flag.Name+"="+value)
		}
		return nil
	})
	if len(launch) > 0 {
		words = append(append(words, "--"), launch...)
	}
	return words
}

func parseUntil(text string, s *session.Session, number int) (controller.Position, error) {
	if text == "" {
		return nil, nil
	}
	if text == "hang" {
		job, err := s.Job(number)
		if err != nil {
			return nil, err
		}
		return controller.LastReceives(job)
	}
	rankText, receiveText, _ := strings.Cut(text, ":")
	rank, rankErr := strconv.ParseUint(rankText, 10, 31)
	receive, receiveErr := strconv.ParseUint(receiveText, 10, 63)
	if rankErr != nil || receiveErr != nil {
		return nil, fmt.Errorf("--until %s names no place; write RANK:N, as in 3:17 for rank 3's 17th receive, or hang", text)
	}
	return controller.Position{int(rank): receive}, nil
}
