package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"unhang/controller/launch"
	"unhang/controller/slurm"
	"unhang/internal/process"
)

func inSlurmJob(job slurm.Job) *exec.Cmd {
	words := job.OnEachNode()
	command := exec.Command(words[0], words[1:]...)
	// The variables of an allocation that unhang itself runs in would be taken for options.
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SLURM_") && !strings.HasPrefix(v, "SLURM_CONF") })
	return command
}

// hostList puts together what Hydra has cut up in place, at its commas and colons. It leaves out the counts.
func hostList(words []string, directory string) string {
	var hosts []string
	for _, word := range words {
		_, notAFile := os.Stat(launch.Within(directory, word))
		if _, notAProgram := exec.LookPath(word); strings.HasPrefix(word, "-") || len(hosts) > 0 && (notAFile == nil || notAProgram == nil) {
			break
		}
		if _, notACount := strconv.Atoi(word); notACount != nil {
			hosts = append(hosts, word)
		}
	}
	return strings.Join(hosts, ",")
}

// slurmJobOf returns the id of the job that a launcher runs in or has asked for, or "".
func slurmJobOf(launcher process.Process) string {
	id := launcher.Environment()["SLURM_JOB_ID"]
	if id == "" && filepath.Base(launcher.Arguments()[0]) == "srun" {
		return slurm.JobOfSrun(launcher.PID)
	}
	return id
}

// onEachHostOf returns the start of a launch line that reaches a launcher's hosts as it did.
func onEachHostOf(launcher process.Process) (*exec.Cmd, error) {
	arguments, variables := launcher.Arguments(), launcher.Environment()
	if id := slurmJobOf(launcher); id != "" {
		job, err := slurm.Find(id)
		return inSlurmJob(job), err
	}
	command := &exec.Cmd{Path: launcher.Program(), Args: arguments[:1:1], Dir: launcher.Directory()}
	for i, word := range arguments {
		if values, known := launch.HostOptions[strings.TrimLeft(word, "-")]; known && strings.HasPrefix(word, "-") && i+values < len(arguments) {
			command.Args = append(command.Args, arguments[i:i+1+values]...)
			if strings.HasSuffix(word, "-hosts") {
				command.Args[len(command.Args)-1] = hostList(arguments[i+1:], command.Dir)
			}
		}
	}
	switch name := filepath.Base(command.Path); {
	case strings.Contains(name, "hydra"):
		command.Args = append(command.Args, "-ppn", "1")
	case strings.Contains(name, "rte") || launch.NamesLauncher(name) && name != "srun":
		command.Args = append(command.Args, "--map-by", "ppr:1:node", "--bind-to", "none")
	default:
		return nil, fmt.Errorf("unhang cannot reach other hosts through %s", name)
	}
	for name, value := range variables {
		if name != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	return command, nil
}
