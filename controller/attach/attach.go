// Package attach samples jobs that have no shim: those that unhang did not start, and those that it cannot record.
package attach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"unhang/controller/launch"
	"unhang/controller/slurm"
	"unhang/controller/transport"
	"unhang/internal/catalog"
	"unhang/internal/plain"
	"unhang/internal/process"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/spool"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// SampleCommand is the hidden argument with which this package runs the binary on a job's other hosts.
const SampleCommand = "__sample"

// ToProcess samples a job that unhang did not start, and leaves it running. It returns the new session's directory.
func ToProcess(pid int, output string) (string, error) {
	launcher, found := process.Find(pid)
	if !found || !launcher.Alive() {
		return "", fmt.Errorf("there is no process %d on this host; give the id of the job's mpirun, which `pgrep -a mpirun` shows, or with --job that of a Slurm job", pid)
	}
	manifest := session.Manifest{Launch: launcher.Arguments(), Directory: launcher.Directory()}
	// A job script may be what the user has named.
	starter := launcher
	for _, p := range process.Descendants(pid) {
		if !launch.IsLauncher(starter) && launch.IsLauncher(p) {
			starter = p
		}
	}
	clue := process.Clue{Ports: starter.ListeningPorts()}
	ranks := process.Ranks(launcher)
	if launch.IsLauncher(starter) {
		// What it has started here may only be its helpers, and Slurm's ranks never descend from it.
		maps.DeleteFunc(ranks, func(_ int, p process.Process) bool {
			_, numbered := p.LaunchedAs()
			return !numbered && !p.HasMPI() || !p.SharesHost(launcher) || p.IsDaemon() || launch.IsLauncher(p)
		})
	}
	if len(ranks) == 0 {
		ranks = clue.Ranks(launcher)
	}
	return attach(manifest, output, ranks, clue, func() (*exec.Cmd, error) { return onEachHostOf(starter) })
}

// ToJob is ToProcess for a job of Slurm's. Of several MPI programs in it, it takes the latest.
func ToJob(id, output string) (string, error) {
	job, err := slurm.Find(id)
	if err != nil {
		return "", err
	}
	manifest, clue := session.Manifest{Launch: []string{job.Name}, Directory: job.Directory}, process.Clue{SlurmJob: job.ID}
	return attach(manifest, output, clue.Ranks(process.Self()), clue, func() (*exec.Cmd, error) { return inSlurmJob(job), nil })
}

func attach(manifest session.Manifest, output string, local map[int]process.Process, clue process.Clue, onEachHost func() (*exec.Cmd, error)) (_ string, err error) {
	manifest.Started, manifest.Outcome, manifest.Owner = time.Now(), session.Stopped, record.ThisProcess()
	manifest.Cause = "sampled by `unhang attach`; the job was left running"
	dir, err := catalog.Create(output, catalog.NewName(launch.Program(manifest.Launch, manifest.Directory)), manifest)
	if err != nil {
		return "", err
	}
	board := transport.BoardOf(string(dir))
	defer board.Remove()
	if err := errors.Join(os.Mkdir(string(board), 0o700), sampleHost(dir, local)); err != nil || len(local) > 0 && len(local) >= sizeOf(local) {
		return string(dir), err
	}
	launchErr := sampleOtherHosts(dir, clue, onEachHost)
	if _, found, _ := dir.FindJob(func(int, session.JobInfo) bool { return true }); !found {
		_ = os.RemoveAll(string(dir))
		return "", errors.Join(errors.New("no rank of the job was found; check that it is in an MPI program, and that its hosts see unhang and the session"), launchErr)
	}
	if launchErr != nil {
		manifest.Warnings = []string{fmt.Sprintf("the ranks on other hosts were not all sampled: %v", launchErr)}
		err = dir.WriteManifest(manifest)
	}
	return string(dir), err
}

func sampleOtherHosts(dir store.Dir, clue process.Clue, onEachHost func() (*exec.Cmd, error)) error {
	const limit = 3 * time.Minute
	start, err := onEachHost()
	if err != nil {
		return err
	}
	program, _ := os.Executable()
	words := append(start.Args, program, SampleCommand, string(dir), "job="+clue.SlurmJob)
	for _, port := range clue.Ports {
		words = append(words, strconv.Itoa(port))
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	command := exec.CommandContext(ctx, start.Path, words[1:]...)
	command.Args[0], command.Env, command.Dir = words[0], start.Env, start.Dir
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %.500s", plain.Command(start.Args...), err, said)
	}
	return nil
}

// SampleHost is what SampleCommand runs.
func SampleHost(arguments []string) error {
	if len(arguments) < 2 {
		return errors.New("this command is for unhang's own use")
	}
	clue := process.Clue{SlurmJob: strings.TrimPrefix(arguments[1], "job=")}
	for _, word := range arguments[2:] {
		port, _ := strconv.Atoi(word)
		clue.Ports = append(clue.Ports, port)
	}
	return sampleHost(store.Dir(arguments[0]), clue.Ranks(process.Self()))
}

// sampleHost adds this host's ranks to the session, unless another process on it does.
func sampleHost(dir store.Dir, ranks map[int]process.Process) error {
	name, _ := os.Hostname()
	if len(ranks) == 0 || os.Mkdir(filepath.Join(string(transport.BoardOf(string(dir))), name), 0o700) != nil {
		return nil
	}
	info := session.JobInfo{Ranks: sizeOf(ranks)}
	place, err := dir.ClaimJob(info, func(_ int, other session.JobInfo) bool { return other.Ranks == info.Ranks })
	if err != nil {
		return err
	}
	host, err := dir.AddHost(name, spool.Direct(dir))
	if err != nil {
		return err
	}
	writer, err := host.JoinJob(place.Number)
	if err != nil {
		return err
	}
	part, sources := sampleBare(stat.NewSampler(), ranks), session.Sources{}
	part.Outcome, info.Hosts = session.Running, []session.Placement{{Host: name, Ranks: rankset.Of(part.State.Numbers...)}}
	sources.Add(slices.Concat(part.Samples.Stacks...))
	return errors.Join(writer.WriteInfo(info), writer.WritePart(part), host.WriteSources(sources))
}
