package cli

import (
	"bufio"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"unhang/ui/report"
)

func traceCommands() []*cobra.Command {
	return []*cobra.Command{traceCommand(), extrapolateCommand(), benchgenCommand()}
}

func traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "trace [SESSION|TRACE] [-o FILE]",
		Short:   "Compress a job's calls into loops and lists of ranks, and print them",
		Example: "  unhang trace\n  unhang trace run16 -o 16.trace\n  unhang trace 16.trace --expand",
		Args:    atMostOne("session or trace"),
	}
	var output traceOutput
	output.addFlags(command, "write the trace to this `file`, for extrapolate, benchgen and stats")
	expand := command.Flags().Bool("expand", false, "print every call of every rank instead of the pseudo-code")
	number, asJSON := jobFlag(command), jsonFlag(command)
	command.MarkFlagsMutuallyExclusive("expand", "json")
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		t, err := loadTrace(firstOf(arguments), *number)
		if err != nil {
			return err
		}
		counts, err := output.save(t)
		if err != nil {
			return err
		}
		if *expand {
			buffered := bufio.NewWriter(os.Stdout)
			return errors.Join(report.WriteCalls(buffered, t), buffered.Flush())
		}
		return show(report.Trace{Trace: counts, File: output.path, Code: report.PseudoCode(t)}, *asJSON)
	}
	return command
}
