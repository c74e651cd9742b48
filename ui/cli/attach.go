package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"unhang/controller/attach"
	"unhang/session"
	"unhang/ui/tui"
)

func attachCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "attach PID | --job ID",
		Short:   "Look into a job that unhang did not start, and leave it running",
		Example: "  unhang attach $(pgrep -n mpirun)\n  unhang attach $(pgrep -n solver)\n  unhang attach --job 4711",
		Args:    atMostOne("process id"),
	}
	output := command.Flags().StringP("output", "o", "", "write the session to this new `directory`"+patternHelp)
	job := command.Flags().String("job", "", "sample the Slurm job with this `id`")
	batch := command.Flags().Bool("batch", false, "no TUI: print the report")
	listen := command.Flags().String("listen", "", "the interface or `address` at which other hosts reach this one, as for run")
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		release := reserveDirectory(output)
		defer release()
		attached, err := attachTo(firstOf(arguments), *job, *output)
		if err != nil {
			return err
		}
		s, err := session.Open(attached.Session())
		if err != nil {
			return err
		}
		defer s.Close()
		if *batch || *asJSON || !hasTerminal() {
			defer say("the job runs on; its stacks are in %s", attached.Session())
			return browse(s, 0, *batch, *asJSON)
		}
		live, err := attached.Follow(s, *listen)
		if err != nil {
			return err
		}
		defer live.Close()
		return exitWith(tui.Run(tui.Start{Open: s, Attached: live, Demo: demoNamed}))
	}
	return command
}

func attachTo(process, job, output string) (*attach.Job, error) {
	if job != "" && process != "" {
		return nil, errors.New("`unhang attach` takes a process id or --job, not both")
	}
	if job != "" {
		return attach.ToJob(job, output)
	}
	pid, err := strconv.Atoi(process)
	if err != nil || pid <= 0 {
		return nil, fmt.Errorf("`unhang attach` needs the process id of the job's launcher or of a rank, not %q; `pgrep -a mpirun` shows it, and --job takes a Slurm job", process)
	}
	return attach.ToProcess(pid, output)
}
