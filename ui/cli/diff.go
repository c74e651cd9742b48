package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"unhang/analysis/variance"
	"unhang/internal/catalog"
	"unhang/internal/store"
	"unhang/ui/report"
)

// mostEvents keeps the vertices of a graph within their 32-bit numbers.
const mostEvents = 500_000_000

func diffCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:   "diff [SESSION SESSION...] [--runs N [flags] -- LAUNCH...]",
		Short: "Show where and how much runs differ, and why their data do",
		Long: `Show where and how much runs differ, and why their data do.

Without arguments it compares the latest session with the latest other runs of its launch line.
With a launch line it records the runs first; their standard output is kept in their sessions.`,
		Example: `  unhang diff good bad
  unhang diff --runs 5 --checksum -- mpirun -n 4 ./app input.dat`,
	}
	command.Flags().SortFlags = false
	job, asJSON, series := jobFlag(command), jsonFlag(command), newRunSeries(command)
	events := command.Flags().Int("events", variance.DefaultEvents, "of longer runs, compare about this many events, from where they begin to differ")
	command.RunE = func(command *cobra.Command, names []string) error {
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			names, series.Job.Launch = names[:dash], names[dash:]
		}
		if err := series.check(command, len(names)); err != nil {
			return err
		}
		if *events < 1 || *events > mostEvents {
			return fmt.Errorf("--events %d is out of range; give from 1 to %d", *events, mostEvents)
		}
		paths, err := sessionsToCompare(names, len(series.Job.Launch) > 0)
		if err != nil {
			return err
		}
		recorded, err := series.record()
		if err != nil {
			return err
		}
		paths = append(paths, recorded...)
		result, err := report.DiffOf(paths, *job, *events, readingProgress(len(paths)))
		if err != nil {
			return err
		}
		return show(result, *asJSON)
	}
	return []*cobra.Command{command}
}

// readingProgress speaks less and less often.
func readingProgress(runs int) func(run int, done float64) {
	const longestPause = 30 * time.Second
	spoke, pause := time.Now(), time.Second
	return func(run int, done float64) {
		if time.Since(spoke) > pause {
			say("reading run %d of %d: %.0f%%", run+1, runs, 100*done)
			spoke, pause = time.Now(), min(pause+pause/2, longestPause)
		}
	}
}

func sessionsToCompare(names []string, moreFollow bool) (paths []string, err error) {
	const remedy = "name two or more sessions, or record some with `unhang diff --runs 5 -- LAUNCH...`"
	switch {
	case len(names) == 1 && !moreFollow:
		return nil, errors.New("one session is nothing to compare; " + remedy)
	case len(names) == 0 && !moreFollow:
		latest, err := openSession("")
		if err != nil {
			return nil, err
		}
		defer latest.Close()
		if paths = catalog.OtherRuns(store.SessionOf(latest), catalog.List()); len(paths) == 0 {
			return nil, fmt.Errorf("there is no other run of the launch line of %s; %s", latest.Path, remedy)
		}
		return append([]string{latest.Path}, paths...), nil
	}
	for _, name := range names {
		s, err := openSession(name) // before any run is spent
		if err != nil {
			return nil, err
		}
		paths = append(paths, s.Path)
		s.Close()
	}
	return paths, nil
}
