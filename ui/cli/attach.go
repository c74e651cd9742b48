package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"unhang/controller/attach"
	"unhang/session"
)

func attachCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "attach PID | --job ID",
		Short:   "Sample a job that unhang did not start, and leave it running",
		Example: "  unhang attach $(pgrep -n mpirun)\n  unhang attach --job 4711",
		Args:    atMostOne("process id"),
	}
	output := command.Flags().StringP("output", "o", "", "write the session to this new `directory`"+patternHelp)
	job := command.Flags().String("job", "", "sample the Slurm job with this `id`")
	batch := command.Flags().Bool("batch", false, "no TUI: print the report")
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		release := reserveDirectory(output)
		defer release()
		path, err := attachTo(firstOf(arguments), *job, *output)
		if err != nil {
			return err
		}
		s, err := session.Open(path)
		if err != nil {
			return err
		}
		defer s.Close()
		defer say("the job runs on; its stacks are in %s", path)
		return browse(s, 0, *batch, *asJSON)
	}
	return command
}

func attachTo(process, job, output string) (string, error) {
	if job != "" && process != "" {
		return "", errors.New("`unhang attach` takes a process id or --job, not both")
	}
	if job != "" {
		return attach.ToJob(job, output)
	}
	pid, err := strconv.Atoi(process)
	if err != nil || pid <= 0 {
		return "", fmt.Errorf("`unhang attach` needs the process id of the job's launcher, not %q; `pgrep -a mpirun` shows it, and --job takes a Slurm job", process)
	}
	return attach.ToProcess(pid, output)
}
