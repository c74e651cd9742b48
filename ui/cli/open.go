package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"unhang/controller/protocol"
	"unhang/controller/visit"
	"unhang/session"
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
		joined, err := visit.Join(s)
		if err != nil {
			if !errors.Is(err, visit.ErrNotLive) {
				say("%v", err)
			}
			return browse(s, *job, false, false)
		}
		defer joined.Close()
		if hasTerminal() {
			return exitWith(tui.Run(tui.Start{Open: s, Join: joined, Demo: demoNamed}))
		}
		return glance(joined)
	})
}

// glance prints the report on a live job, as it is now.
func glance(joined *visit.Visit) error {
	joined.Do(protocol.Sample{})
	for snapshot := range joined.Snapshots() {
		if snapshot.Handled == 0 && snapshot.Stage != protocol.Ended {
			continue
		}
		if snapshot.Diagnosis != nil {
			fmt.Print(reportText(snapshot))
		}
		if snapshot.Stage != protocol.Ended {
			say("the job is %s, and was left so; in a terminal, `unhang open` stays with it", snapshot.Stage)
		}
		return snapshot.Err
	}
	return nil
}

// browse opens the TUI, or without a terminal prints the report.
func browse(s *session.Session, job int, batch, asJSON bool) error {
	if !batch && !asJSON && hasTerminal() {
		return exitWith(tui.Run(tui.Start{Open: s, Job: job, Demo: demoNamed}))
	}
	result, err := withProgress(s, "diagnosing", func() (report.Report, error) { return report.Of(s, job, report.Options{}) })
	if err != nil {
		return err
	}
	return show(result, asJSON)
}
