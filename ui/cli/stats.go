package cli

import (
	"github.com/spf13/cobra"

	"unhang/analysis/stats"
	"unhang/session"
	"unhang/ui/report"
)

func statsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "stats [SESSION|TRACE]",
		Short:   "Print counts, and the size after each stage of the codec",
		Example: "  unhang stats\n  unhang stats hang.unhang --json\n  unhang stats 16.trace",
	}
	number, asJSON := jobFlag(command), jsonFlag(command)
	ofSession := onSession(command, func(s *session.Session) error {
		job, err := s.Job(*number)
		if err != nil {
			return err
		}
		measured, err := withProgress(s, "measuring the record", func() (stats.Stats, error) { return stats.Of(job) })
		if err != nil {
			return err
		}
		return show(report.Stats{Stats: measured}, *asJSON)
	}).RunE
	command.RunE = func(command *cobra.Command, arguments []string) error {
		if !isTraceFile(firstOf(arguments)) {
			return ofSession(command, arguments)
		}
		t, err := loadTrace(arguments[0], 0)
		if err != nil {
			return err
		}
		counts, err := new(traceOutput).save(t)
		if err != nil {
			return err
		}
		return show(report.TraceStats{Trace: counts}, *asJSON)
	}
	return command
}
