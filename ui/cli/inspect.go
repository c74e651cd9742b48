package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"unhang/internal/catalog"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/report"
)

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
	command.Flags().BoolVar(&options.Internals, "internals", false, "also show the frames inside libraries, MPI and the system")
	command.Flags().Var(ranksValue(&options.Queues), "rank", "show the queues and last calls of these ranks (default: the suspects)")
	return onSession(command, func(s *session.Session) error {
		result, err := withProgress(s, "diagnosing", func() (report.Report, error) { return report.Of(s, *job, options) })
		if err != nil {
			return err
		}
		if !options.Queues.Empty() && options.Queues.Intersect(rankset.Range(0, result.Ranks-1)).Empty() {
			say("--rank %s is not in the job, which has %d ranks, numbered from 0", options.Queues, result.Ranks)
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
		out := &watchedWriter{Writer: os.Stdout}
		defer showProgressUnless(out.isWriting.Load, s, "listing the receives")()
		if *asJSON {
			return report.WriteOrderJSON(out, job, *rank)
		}
		return report.WriteOrder(out, job, *rank)
	})
}

func listCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List your sessions, the latest first", Example: "  unhang list", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error { return show(report.ListOf(catalog.List()), *asJSON) }
	return command
}
