package controller

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"unhang/controller/slurm"
	"unhang/session"
)

// ErrNeedsAllocation is why a job that ran under Slurm is not replayed outside it.
var ErrNeedsAllocation = errors.New("this job ran in a Slurm allocation, and its replay would run here, outside of one")

func checkAllocation(s *session.Session, replay Replay) error {
	if s.Allocation == nil || replay.Here || slurm.Scheduled() {
		return nil
	}
	return fmt.Errorf("%w, so nothing was run. Run `unhang replay` inside salloc, add --here, or submit this script with sbatch (`unhang replay --sbatch` prints it):\n\n%s",
		ErrNeedsAllocation, BatchScript(s, nil))
}

// BatchScript returns a script for sbatch that replays a session with these flags, and then waits for `unhang open`.
func BatchScript(s *session.Session, flags []string) string {
	const slowdown, toLook = 2, time.Hour
	like := s.Allocation
	if job, err := s.Job(0); like == nil && err == nil {
		like = &session.Allocation{Options: []string{fmt.Sprint("--nodes=", max(1, len(job.Hosts))), fmt.Sprint("--ntasks=", job.Ranks)}}
	} else if like == nil {
		like = &session.Allocation{}
	}
	program, _ := os.Executable()
	command := []string{program, "replay", s.Path, "--batch"}
	if len(flags) == 0 && s.Outcome != session.Finished {
		flags = []string{"--until", "hang", "--action", "hold,email"}
	}
	return slurm.Script(like, slowdown*s.Duration+toLook, append(command, flags...))
}

// placementNote is for a replay that blocks: a send that was buffered between two hosts may wait within one, and the reverse.
func (r *Run) placementNote() string {
	job, err := r.options.Replay.Session.Job(r.status.Replaying)
	if err != nil || job.Ranks != len(r.status.Ranks) {
		return ""
	}
	now := map[string]string{} // for each recorded host
	moved := false
	for _, placement := range job.Hosts {
		for rank := range placement.Ranks.All() {
			if rank >= job.Ranks {
				break
			}
			host, seen := now[placement.Host]
			moved, now[placement.Host] = moved || seen && host != r.status.Ranks[rank].Host, r.status.Ranks[rank].Host
		}
	}
	var hosts []string
	for _, rank := range r.status.Ranks {
		hosts = append(hosts, rank.Host)
	}
	slices.Sort(hosts)
	if hosts = slices.Compact(hosts); !moved && len(hosts) == len(now) {
		return ""
	}
	return fmt.Sprintf("; the placement of ranks has changed (hosts: %d in the record, %d now), and with it the eager limit, "+
		"so a send that was buffered may now wait: place the ranks as they were", len(now), len(hosts))
}
