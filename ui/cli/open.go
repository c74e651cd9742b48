package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"unhang/controller"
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
