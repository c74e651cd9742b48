package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"unhang/controller"
	"unhang/internal/plain"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/report"
	"unhang/ui/tui"
)

func openCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "open [SESSION]",
		Short:   "Browse a session, running nothing; join it if it is still live",
		Example: "  unhang open hang.unhang",
	}
	job := jobFlag(command)
	return onSession(command, func(s *session.Session) error {
		visit, err := controller.Join(s)
		if err != nil {
			if !errors.Is(err, controller.ErrNotLive) {
				say("%v", err)
			}
			return browse(s, *job, false, false)
		}
		defer visit.Close()
		if hasTerminal() {
			return exitWith(tui.Run(tui.Start{Open: s, Join: visit, Demo: defaultDemo}))
		}
		return glance(visit)
	})
}

// glance prints the report on a live job, as it is now.
func glance(visit *controller.Visit) error {
	visit.Do(controller.Sample{})
	for snapshot := range visit.Snapshots() {
		if snapshot.Handled == 0 && snapshot.Phase != controller.Ended {
			continue
		}
		if snapshot.Sight != nil {
			fmt.Print(reportText(snapshot))
		}
		if snapshot.Phase != controller.Ended {
			say("the job is %s, and was left so; in a terminal, `unhang open` stays with it", snapshot.Phase)
		}
		return snapshot.Err
	}
	return nil
}

// browse opens the TUI, or without a terminal prints the report.
func browse(s *session.Session, job int, batch, asJSON bool) error {
	if !batch && !asJSON && hasTerminal() {
		return exitWith(tui.Run(tui.Start{Open: s, Job: job, Demo: defaultDemo}))
	}
	result, err := withProgress(s, "diagnosing", func() (report.Report, error) { return report.Of(s, job, report.Options{}) })
	if err != nil {
		return err
	}
	return show(result, asJSON)
}

func treeFlags(command *cobra.Command, options *stat.Options) {
	command.Flags().BoolVar(&options.ByFunction, "by-function", false, "merge all lines of a function")
	command.Flags().BoolVar(&options.AllThreads, "all-threads", false, "also show the threads of MPI and of runtimes")
}

func reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "report [SESSION]",
		Short:   "Print the outcome, the findings and the merged call tree",
		Example: "  unhang report\n  unhang report hang.unhang --rank 3",
	}
	var options report.Options
	job, asJSON := jobFlag(command), jsonFlag(command)
	treeFlags(command, &options.Options)
	command.Flags().BoolVar(&options.Internals, "internals", false, "also show the frames inside MPI and the system")
	command.Flags().Var(ranksValue(&options.Queues), "rank", "show the queues and last calls of these ranks (default: the suspects)")
	return onSession(command, func(s *session.Session) error {
		result, err := withProgress(s, "diagnosing", func() (report.Report, error) { return report.Of(s, *job, options) })
		if err != nil {
			return err
		}
		return show(result, *asJSON)
	})
}

func orderCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "order [SESSION] --rank R",
		Short:   "List a rank's receives in matching order",
		Example: "  unhang order --rank 1",
	}
	number, asJSON := jobFlag(command), jsonFlag(command)
	rank := command.Flags().Int("rank", 0, "the rank, in MPI_COMM_WORLD")
	return onSession(command, func(s *session.Session) error {
		job, err := s.Job(*number)
		if err != nil {
			return err
		}
		if *rank < 0 || *rank >= job.Ranks {
			return fmt.Errorf("there is no rank %d; the job has ranks 0 to %d", *rank, job.Ranks-1)
		}
		history, err := withProgress(s, "matching messages", job.History)
		if err != nil {
			return err
		}
		if *asJSON {
			return report.WriteOrderJSON(os.Stdout, history, *rank)
		}
		return report.WriteOrder(os.Stdout, history, *rank)
	})
}

func listCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List your sessions, the latest first", Example: "  unhang list", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error { return show(report.ListOf(session.List()), *asJSON) }
	return command
}

func saveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "save [SESSION] -o FILE",
		Short:   "Pack a session into one file",
		Example: "  unhang save -o hang.unhang",
	}
	options := session.SaveOptions{Notify: func(note string) { say("%s", note) }}
	target := command.Flags().StringP("output", "o", "", "the `file` to write (default: the session's name with .unhang, here)")
	command.Flags().BoolVar(&options.OrderOnly, "order-only", false, "keep what replay needs; leave out the journal, source lines and output")
	command.Flags().Var(parsed[session.Codec]{&options.Codec, "codec", session.ParseCodec}, "codec", "senders, clock-delta, or auto for the smaller of the two per rank (default auto)")
	command.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "replace the file if it exists")
	return onSession(command, func(s *session.Session) error {
		if *target == "" {
			*target = strings.TrimSuffix(filepath.Base(s.Path), ".unhang") + ".unhang"
		}
		done := showProgress(s, "saving")
		err := s.Save(*target, options)
		if done(); err != nil {
			return explainExisting(*target, err)
		}
		info, err := os.Stat(*target)
		if err == nil {
			say("saved %s (%s) with %s", plain.Command(*target), session.Size(info.Size()), contentsOf(s, options.OrderOnly || s.OrderOnly))
		}
		return err
	})
}

// contentsOf tells the user what they give away with a saved file.
func contentsOf(s *session.Session, orderOnly bool) string {
	contents := "launch line, standard input, host and file names, order, stacks"
	if !orderOnly {
		contents += ", journal, source lines and the end of the output"
	}
	var names []string
	for _, variable := range s.Environment {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	if slices.Sort(names); len(names) == 0 {
		return contents + "; it has nothing of the environment"
	}
	return contents + "; of the environment it has only " + strings.Join(slices.Compact(names), ", ")
}

func explainExisting(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists and was left as it is; choose another name, or add --force", path)
	}
	return err
}
