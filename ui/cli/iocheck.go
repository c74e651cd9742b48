package cli

import (
	"github.com/spf13/cobra"

	"unhang/analysis/iocheck"
	"unhang/session"
	"unhang/ui/report"
)

const exitUnsynchronized = 1

func ioCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:   "iocheck [SESSION]",
		Short: "Find file accesses that conflict without synchronization",
		Long: `Find file accesses that conflict without synchronization, in a session recorded with --trace-io.
The exit status is 1 if there are any.

--model says what the file system needs between a write and another rank's access to the same bytes:
  posix    order alone, from a message or a collective
  commit   a sync by the writer, then order
  session  close by the writer, order, then open by the other rank
  mpi-io   sync, order, then sync by the other rank`,
		Example: "  unhang run --trace-io -- mpirun -n 4 ./app\n  unhang iocheck\n  unhang iocheck --model session --json",
	}
	number, asJSON, model := jobFlag(command), jsonFlag(command), iocheck.POSIX
	command.Flags().Var(parsed[iocheck.Model]{&model, "model", iocheck.ParseModel}, "model", "posix, commit, session or mpi-io (default posix)")
	return []*cobra.Command{onSession(command, func(s *session.Session) error {
		job, err := s.Job(*number)
		if err != nil {
			return err
		}
		result, err := withProgress(s, "checking the file accesses", func() (*iocheck.Result, error) { return iocheck.Of(s, job, model) })
		if err != nil {
			return err
		}
		if err := show(report.IOCheck{Result: result}, *asJSON); err != nil || len(result.Unsynchronized) == 0 {
			return err
		}
		return exitStatus(exitUnsynchronized)
	})}
}
