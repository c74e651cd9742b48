package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"unhang/analysis/outliers"
	"unhang/session"
	"unhang/ui/report"
)

func outlierCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:   "outliers [SESSION]",
		Short: "Name the ranks that behave unlike their peers, with the code and the time",
		Long: `Finds a rank that is slow, stalls, takes another path or holds up a hung job, and not the
ranks that wait for it. The session may still be running. A healthy run has no outliers.`,
		Example: "  unhang outliers\n  unhang outliers slow.unhang --baseline good.unhang --json",
	}
	number, asJSON := jobFlag(command), jsonFlag(command)
	good := command.Flags().String("baseline", "", "a `SESSION` of a good run of the same program, to compare with")
	return []*cobra.Command{onSession(command, func(s *session.Session) error {
		job, err := s.Job(*number)
		if err != nil {
			return err
		}
		var baseline *session.Job
		if command.Flags().Changed("baseline") {
			if *good == "" {
				return fmt.Errorf("--baseline needs a session; see `%s --help`", command.CommandPath())
			}
			other, err := openSession(*good)
			if err != nil {
				return err
			}
			defer other.Close()
			// The same launch of the same job script, if it has that many.
			if baseline, err = other.Job(min(job.Number, len(other.Jobs))); err != nil {
				return err
			}
		}
		result, err := outliers.Of(s, job, baseline)
		if err != nil {
			return err
		}
		if *asJSON && result.Unjudged != "" {
			say("%s", result.Unjudged) // an empty list alone would pass for a healthy run
		}
		return show(report.Outliers{Result: result}, *asJSON)
	})}
}
