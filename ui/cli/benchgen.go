package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"unhang/analysis/scaling/benchgen"
	"unhang/ui/report"
)

func benchgenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "benchgen [TRACE|SESSION] -o FILE.c",
		Short:   "Write an MPI program that communicates and takes its time as a trace does",
		Example: "  unhang benchgen 16.trace -o bench.c && mpicc bench.c && mpirun -n 16 ./a.out\n  unhang benchgen 16.trace --compute-scale 0.5 -o faster.c",
		Args:    atMostOne("trace or session"),
	}
	var output traceOutput
	var options benchgen.Options
	output.addFlags(command, "the C `file` to write (default: standard output)")
	command.Flags().Float64Var(&options.ComputeScale, "compute-scale", 1, "multiply the times between calls by this `factor`; 0.5 is a processor twice as fast")
	command.Flags().BoolVar(&options.KeepWildcards, "keep-wildcards", false, "leave wildcards open instead of naming the recorded senders and tags")
	number, asJSON := jobFlag(command), jsonFlag(command)
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		toStdout := output.path == "" || output.path == "-"
		if scale := options.ComputeScale; scale < 0 || math.IsNaN(scale) || math.IsInf(scale, 0) {
			return fmt.Errorf("--compute-scale %v is no factor for times; give 0 or more, such as 0.5", scale)
		} else if toStdout && *asJSON {
			return errors.New("with --json the program needs a file of its own; add -o FILE.c")
		}
		t, err := loadTrace(firstOf(arguments), *number)
		if err != nil {
			return err
		}
		program, err := benchgen.Generate(t, options)
		if err != nil {
			return err
		}
		if toStdout {
			report.Benchmark{Program: program}.WriteText(os.Stderr)
			_, err := os.Stdout.WriteString(program.Source)
			return err
		}
		if err := output.write([]byte(program.Source)); err != nil {
			return err
		}
		return show(report.Benchmark{Program: program, File: output.path, Ranks: t.Ranks, Lines: strings.Count(program.Source, "\n")}, *asJSON)
	}
	return command
}
