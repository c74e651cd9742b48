package controller

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"unhang/internal/process"
	"unhang/internal/signals"
)

// launchedJob is the user's launch line, running.
type launchedJob struct {
	command *exec.Cmd
	process process.Process
	exited  chan struct{}
	socket  string // in the environment of all that it starts, if it is recorded
}

func (r *Run) launch(s shim) error {
	command := exec.Command(r.options.Launch[0], withPreload(r.options.Launch, s.preload)[1:]...)
	if errors.Is(command.Err, exec.ErrDot) {
		command.Err = nil
	}
	// Ctrl-C must reach unhang alone, which samples the job before it ends it.
	command.Dir, command.Env, command.SysProcAttr = r.options.Directory, r.environment(s), &syscall.SysProcAttr{Setpgid: true}
	stdout := r.output.jobsEnds[0]
	stderr := cmp.Or(r.output.jobsEnds[1], stdout)
	defer stdout.Close()
	defer stderr.Close()
	command.Stdout, command.Stderr, command.ExtraFiles = stdout, stderr, inheritedFiles()
	stdin, release, err := r.provideInput()
	if err != nil {
		return err
	}
	defer release()
	if stdin != nil {
		command.Stdin = stdin
	}
	if err := signals.Start(command); errors.Is(err, syscall.ENOEXEC) {
		return fmt.Errorf("%s is no program for this machine; if it is a script, give it a #! line or put its interpreter in front", r.options.Launch[0])
	} else if err != nil {
		return fmt.Errorf("%s cannot be started: %w", r.options.Launch[0], err)
	}
	job := &launchedJob{command: command, exited: make(chan struct{})}
	job.process, _ = process.Find(command.Process.Pid)
	if r.recording() {
		job.socket = r.network.socket
	}
	go func() {
		job.process.Wait()
		close(job.exited)
	}()
	r.job = job
	return nil
}

// members finds the job's processes, also those whose parent has died.
func (j *launchedJob) members() []process.Process {
	members := process.Descendants(j.process.PID)
	if j.process.Alive() {
		members = append(members, j.process)
	}
	for _, p := range process.All() {
		if p.Started >= j.process.Started && !slices.ContainsFunc(members, p.Is) && j.hasStarted(p) {
			members = append(members, p)
		}
	}
	return members
}

func (j *launchedJob) hasStarted(p process.Process) bool {
	if group, err := syscall.Getpgid(p.PID); err == nil && group == j.process.PID {
		return true
	}
	return j.socket != "" && p.Environment()["UNHANG_AGENT"] == j.socket
}

func (j *launchedJob) signalGroup(signal syscall.Signal) {
	_ = syscall.Kill(-j.command.Process.Pid, signal) // it may have ended
}

// kill lets launchers remove their files. Ranks that are known to be stuck get no time to react.
func (j *launchedJob) kill(stuck bool) {
	const grace, giveUp = 5 * time.Second, 15 * time.Second
	members := j.members()
	for _, p := range slices.Backward(members) {
		p.Signal(syscall.SIGTERM)
		p.Signal(syscall.SIGCONT)
	}
	for _, p := range members {
		if _, isRank := p.LaunchedAs(); isRank && stuck && !p.Is(j.process) {
			p.Signal(syscall.SIGKILL)
		}
	}
	for start := time.Now(); len(members) > 0 && time.Since(start) < giveUp; time.Sleep(5 * time.Millisecond) {
		if members = slices.DeleteFunc(members, func(p process.Process) bool { return !p.Alive() }); len(members) == 0 {
			members = j.members() // a script may have started something meanwhile
			for _, p := range members {
				p.Signal(syscall.SIGKILL)
			}
		}
		for _, p := range members {
			if time.Since(start) > grace {
				p.Signal(syscall.SIGKILL)
			}
		}
	}
}

// wait returns the launcher's exit status, as a shell would give it.
func (j *launchedJob) wait() int {
	_ = j.command.Wait()
	if status, ok := j.command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return j.command.ProcessState.ExitCode()
}

// wasKilled is true, after wait, for a launcher that had no chance to end its ranks.
func (j *launchedJob) wasKilled() bool { return j.diedOf(syscall.SIGKILL) }

func (j *launchedJob) diedOf(signal syscall.Signal) bool {
	status, ok := j.command.ProcessState.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == signal
}
