package process

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
)

// LaunchedAs returns the rank that a launcher gave the process or one of its ancestors.
func (p Process) LaunchedAs() (rank int, found bool) {
	variables := p.Environment()
	for _, name := range []string{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID"} {
		if rank, err := strconv.Atoi(variables[name]); err == nil && rank >= 0 {
			return rank, true
		}
	}
	// A batch script has SLURM_PROCID too, but belongs to no step.
	rank, err := strconv.Atoi(variables["SLURM_PROCID"])
	return rank, err == nil && rank >= 0 && variables["SLURM_STEP_ID"] != ""
}

// LaunchKey is the same for the ranks of one launch on this host. It is empty if the launcher gives no clue.
func (p Process) LaunchKey() string {
	variables := p.Environment()
	if key := cmp.Or(variables["PMIX_NAMESPACE"], variables["OMPI_MCA_ess_base_jobid"]); key != "" {
		return key
	}
	// Hydra's proxy is the nearest ancestor that is no rank itself.
	for _, launched := p.LaunchedAs(); launched; _, launched = p.LaunchedAs() {
		parent, found := Find(p.Parent)
		if !found {
			return ""
		}
		p = parent
	}
	return fmt.Sprint(p.PID, "/", p.Started)
}

var mpiLibrary = regexp.MustCompile(`/libmpi(ch)?(_\w+)?\.so`)

func (p Process) hasMPI() bool {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.PID))
	return mpiLibrary.Match(maps)
}

// Ranks finds the ranks of a job among root and its descendants, without their help.
// Of the processes that inherited one rank, it takes the first that has loaded MPI, else the last.
// If the launcher numbers nothing, the processes that have loaded MPI are numbered, else all that have no child.
func Ranks(root Process) map[int]Process {
	all := append([]Process{root}, Descendants(root.PID)...)
	ranks, settled := map[int]Process{}, map[int]bool{}
	for _, p := range all {
		if rank, launched := p.LaunchedAs(); launched && !settled[rank] {
			ranks[rank], settled[rank] = p, p.hasMPI()
		}
	}
	if len(ranks) > 0 {
		return ranks
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(p Process) bool { return !p.hasMPI() })
	if len(chosen) == 0 {
		chosen = slices.DeleteFunc(slices.Clone(all), func(p Process) bool {
			return slices.ContainsFunc(all, func(other Process) bool { return other.Parent == p.PID })
		})
	}
	for rank, p := range chosen {
		ranks[rank] = p
	}
	return ranks
}
