package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"unhang/analysis/scaling/extrapolate"
	"unhang/analysis/scaling/trace"
	"unhang/ui/report"
)

func extrapolateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "extrapolate TRACE... --ranks N -o FILE",
		Short:   "Predict a job's trace at another size from its traces at a few sizes",
		Example: "  unhang extrapolate 16.trace 25.trace 36.trace 49.trace --ranks 100 -o 100.trace\n  unhang extrapolate *.trace --ranks 128 --grid 8x16 -o 128.trace",
	}
	var output traceOutput
	var target extrapolate.Target
	output.addFlags(command, "write the predicted trace to this `file`")
	command.Flags().IntVarP(&target.Ranks, "ranks", "n", 0, "the `number` of ranks to predict")
	grid := command.Flags().String("grid", "", "their `sides`, such as 8x16, where the traces leave those open; ranks count up along the first")
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, names []string) (err error) {
		if len(names) == 0 || !command.Flags().Changed("ranks") {
			return errors.New("name the traces and, with --ranks, the size to predict; see `unhang extrapolate --help`")
		}
		if *grid != "" {
			if target.Grid, err = extrapolate.ParseGrid(*grid); err != nil {
				return err
			}
		}
		traces := make([]*trace.Trace, len(names))
		for i, name := range names {
			if traces[i], err = loadTrace(name, 0); err != nil {
				return err
			}
		}
		t, prediction, err := extrapolate.To(target, traces, rankProgress("predicted", target.Ranks))
		if err != nil {
			return err
		}
		counts, err := output.save(t)
		if err != nil {
			return err
		}
		return show(report.Prediction{Trace: counts, Prediction: prediction, File: output.path}, *asJSON)
	}
	return command
}
