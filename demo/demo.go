// Package demo builds the embedded example programs.
package demo

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"unhang/internal/spool"
)

//go:embed programs
var programs embed.FS

// Demo is one thing to try.
type Demo struct {
	Name, Shows string
	source      string
	arguments   []string
	// replayed leaves out the delay that provokes a race: in replay, the record alone must bring the hang back.
	replayed []string
}

func hang(name, shows string) Demo {
	return Demo{Name: name, Shows: shows, source: "hangs.c", arguments: []string{name}}
}

// All lists the demos. The first is the default.
var All = []Demo{
	{"race", "a hang that needs one message to overtake another", "tag_race.c", []string{"5", "200000"}, []string{"5", "0"}},
	{"solver", "a rank that leaves a loop on its local residual", "solver.c", nil, nil},
	{"particles", "a result that differs in every run, and not in replay", "particles.c", []string{"200"}, nil},
	hang("send_cycle", "two large sends that wait for each other"),
	hang("recv_ring", "a cycle of receives"),
	hang("skipped_collective", "a rank that skips one reduction"),
	hang("wrapped_tag", "a message with the wrong tag"),
	hang("endless_loop", "a rank that never stops computing"),
	hang("split_subset", "a split that one rank stays out of"),
	hang("polling", "ranks that poll a barrier for ever"),
	hang("early_finalize", "a rank that finalizes too early"),
	hang("file_subset", "a collective write that one rank skips"),
	hang("crash", "a segmentation fault"),
}

// Find returns the demo with this name, or with none the default.
func Find(name string) (Demo, error) {
	var names []string
	for _, demo := range All {
		if name == "" || name == demo.Name || name == strings.TrimSuffix(demo.source, ".c") {
			return demo, nil
		}
		names = append(names, demo.Name)
	}
	return Demo{}, fmt.Errorf("there is no demo %q; choose one of %s", name, strings.Join(names, ", "))
}

// Job is a demo that is ready to be launched.
type Job struct {
	Launch, ReplayLaunch, Env []string
	Directory                 string
}

// Build compiles the demo under cache, with mpicc or else the first MPI that it finds.
func (d Demo) Build(cache, mpicc string) (Job, error) {
	mpicc, mpirun, err := FindMPI(mpicc)
	if err != nil {
		return Job{}, fmt.Errorf("the demo needs an MPI, and %w", err)
	}
	return d.BuildWith(cache, mpicc, mpirun)
}

// Probe is the program with which `unhang doctor` tries an MPI and its hosts.
var Probe = Demo{Name: "probe", source: "probe.c"}

// BuildWith is Build for a compiler, given by its path, and a launcher that need not belong together.
func (d Demo) BuildWith(cache, mpicc, mpirun string) (Job, error) {
	text, _ := programs.ReadFile("programs/" + d.source)
	compiler, _ := filepath.EvalSymlinks(mpicc)
	key := sha256.Sum256(fmt.Append(text, mpicc, compiler))
	job := Job{Directory: filepath.Join(cache, fmt.Sprintf("demo-%x", key[:4])), Env: []string{
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
	}}
	program := strings.TrimSuffix(d.source, ".c")
	if _, err := os.Stat(filepath.Join(job.Directory, program)); err != nil {
		if err := compile(job.Directory, program, text, mpicc); err != nil {
			return Job{}, err
		}
	}
	launch := []string{mpirun, "-n", "4", "./" + program}
	if job.Launch = slices.Concat(launch, d.arguments); d.replayed != nil {
		job.ReplayLaunch = slices.Concat(launch, d.replayed)
	}
	return job, nil
}

// FindMPI returns a compiler and the launcher that lies beside it, with the same suffix.
func FindMPI(named string) (mpicc, mpirun string, err error) {
	candidates := []string{"mpicc.openmpi", "mpicc.mpich"}
	if found, err := exec.LookPath("mpicc"); err == nil && filepath.Dir(found) != "/usr/bin" {
		candidates = []string{"mpicc"} // a module or an environment; Debian's plain names may point to two MPIs
	}
	if candidates = append(candidates, "mpicc"); named != "" {
		candidates = []string{named}
	}
	for _, candidate := range candidates {
		if mpicc, err = exec.LookPath(candidate); err != nil {
			continue
		}
		mpicc, _ = filepath.Abs(mpicc)
		for _, launcher := range []string{"mpirun", "mpiexec"} {
			name := launcher + filepath.Ext(mpicc)
			mpirun = filepath.Join(filepath.Dir(mpicc), name)
			if onPath, _ := exec.LookPath(name); onPath == mpirun {
				return mpicc, name, nil
			} else if _, err := exec.LookPath(mpirun); err == nil {
				return mpicc, mpirun, nil
			}
		}
	}
	return "", "", errors.New("no mpicc with an mpirun beside it was found; load your MPI module or install one (on Debian: apt install openmpi-bin libopenmpi-dev)")
}

func compile(dir, program string, text []byte, mpicc string) error {
	if err := errors.Join(os.MkdirAll(dir, 0o700), spool.Direct(dir).Replace(program+".c", text)); err != nil { // another unhang may be compiling it
		return err
	}
	partial := fmt.Sprint(program, ".", os.Getpid())
	var output []byte
	var err error
	// Conda's mpicc names a compiler that is often not installed.
	for _, env := range [][]string{nil, {"OMPI_CC=cc", "MPICH_CC=cc"}} {
		command := exec.Command(mpicc, "-O2", "-g", program+".c", "-o", partial, "-Wl,-rpath,"+filepath.Join(filepath.Dir(mpicc), "..", "lib"))
		command.Dir, command.Env = dir, append(os.Environ(), env...)
		if output, err = command.CombinedOutput(); err == nil {
			return os.Rename(filepath.Join(dir, partial), filepath.Join(dir, program))
		}
	}
	return fmt.Errorf("%s cannot build %s.c; check that a C compiler and MPI's headers are installed:\n%s", mpicc, program, strings.TrimSpace(string(output)))
}
