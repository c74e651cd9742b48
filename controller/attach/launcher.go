package attach

import (
	"maps"
	"slices"
	"strconv"

	"unhang/controller/launch"
	"unhang/internal/process"
)

// launcherWithin returns the launcher that a job script runs, or else the process itself.
func launcherWithin(p process.Process) process.Process {
	all := append([]process.Process{p}, process.Descendants(p.PID)...)
	if at := slices.IndexFunc(all, launch.IsLauncher); at >= 0 {
		return all[at]
	}
	return p
}

// isTopLauncher is false for a launcher's daemon, which may be the same program.
func isTopLauncher(p process.Process) bool { return launch.IsLauncher(p) && !p.IsDaemon() }

// rankOf returns the process if a launcher has started it, and for a launcher's daemon the first of its ranks.
func rankOf(p process.Process) (rank process.Process, found bool) {
	candidates := []process.Process{p}
	if p.IsDaemon() {
		candidates = process.Descendants(p.PID)
	}
	for _, candidate := range candidates {
		if _, launched := candidate.LaunchedAs(); launched {
			return candidate, true
		}
	}
	return p, p.IsDaemon()
}

// launcherOf finds the launcher of a rank on the rank's own host.
func launcherOf(rank process.Process) (launcher process.Process, found bool) {
	for p, exists := process.Find(rank.Parent); exists && p.SharesHost(rank); p, exists = process.Find(p.Parent) {
		if isTopLauncher(p) {
			return p, true
		}
	}
	// Slurm's ranks do not descend from srun, but know its port. Another host's srun may have the same one.
	variables := rank.Environment()
	port, _ := strconv.Atoi(variables["SLURM_SRUN_COMM_PORT"])
	for _, p := range process.All() {
		if port != 0 && isTopLauncher(p) && p.SharesHost(rank) && slices.Contains(p.ListeningPorts(), port) && slurmJobOf(p) == variables["SLURM_JOB_ID"] {
			return p, true
		}
	}
	return launcher, false
}

// ranksBelow returns the ranks on this host that descend from root, which is the launcher or a script around it.
func ranksBelow(root, launcher process.Process) map[int]process.Process {
	ranks := process.Ranks(root)
	if launch.IsLauncher(launcher) {
		// What it has started here may only be its helpers, and Slurm's ranks never descend from it.
		maps.DeleteFunc(ranks, func(_ int, p process.Process) bool {
			_, numbered := p.LaunchedAs()
			return !numbered && !p.HasMPI() || !p.SharesHost(root) || p.IsDaemon() || launch.IsLauncher(p)
		})
	}
	return ranks
}
