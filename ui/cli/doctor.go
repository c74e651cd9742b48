package cli

import (
	"cmp"
	"context"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"unhang/controller/doctor"
	"unhang/controller/protocol"
	"unhang/ui/report"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [flags] [-- LAUNCHER...]",
		Short: "Check compiler, MPI, launcher, ptrace and nodes with a two-rank job",
		Long: `Build a small MPI program, run it without unhang and with it, and give the remedy for whatever fails.
LAUNCHER is your launch line without its program; the default is mpirun -n 2.`,
		Example: "  unhang doctor\n  unhang doctor -- srun -N 2\n  unhang doctor --mpicc mpicc.mpich -- mpirun.mpich -hosts a,b",
	}
	options, flags := doctor.Options{Say: func(text string) { say("%s", text) }}, command.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false)
	flags.StringVar(&options.MPICC, "mpicc", "", "the `compiler` of the MPI to check (default: mpicc)")
	flags.VarP(durationValue(&options.Timeout), "timeout", "t", "give up on a run after this long, with its wait in a queue (default: 1m)")
	flags.StringVar(&options.Listen, "listen", "", "the interface or `address` at which other hosts reach this one, as for run")
	flags.StringVar(&options.Spool, "spool", "", "the `directory` on each host through which records pass, as for run")
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, launcher []string) error {
		const interrupted = 130
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		options.Launcher, options.Timeout = launcher, cmp.Or(options.Timeout, time.Minute)
		result, err := doctor.Examine(ctx, options)
		if err != nil {
			return exitStatus(interrupted)
		}
		if err := show(report.Doctor{Result: result}, *asJSON); err != nil || result.OK {
			return err
		}
		return exitStatus(protocol.ExitFailed)
	}
	return command
}
