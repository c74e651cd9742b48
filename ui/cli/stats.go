package cli

import (
	"github.com/spf13/cobra"

	"unhang/analysis/stats"
	"unhang/session"
	"unhang/ui/report"
)

func statsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "stats [SESSION]",
		Short:   "Print counts, and the size after each stage of the codec",
		Example: "  unhang stats\n  unhang stats hang.unhang --json",
	}
	number, asJSON := jobFlag(command), jsonFlag(command)
	return onSession(command, func(s *session.Session) error {
		job, err := s.Job(*number)
		if err != nil {
			return err
		}
		measured, err := stats.Of(job)
		if err != nil {
			return err
		}
		return show(report.Stats{Stats: measured}, *asJSON)
	})
}
