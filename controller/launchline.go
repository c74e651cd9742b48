package controller

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/plain"
	"unhang/internal/process"
)

var launcherName = regexp.MustCompile(`^(mpirun|mpiexec|srun|orterun|prterun|salloc|sbatch|aprun|jsrun|lrun|ibrun|flux$|qsub|bsub)`)

var assignment = regexp.MustCompile(`^\w+=`)

func within(directory, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(directory, path)
}

func (r *Run) checkLaunch() (err error) {
	o := &r.options
	if len(o.Launch) == 0 {
		return errors.New("there is nothing to run; put your launch line after --, as in `unhang run -- mpirun -n 4 ./app`")
	}
	if o.Directory, err = filepath.Abs(o.Directory); err != nil {
		return err
	}
	name := o.Launch[0]
	if filepath.Base(name) == "sbatch" && !slices.Contains(o.Launch, "--wait") && !slices.Contains(o.Launch, "-W") {
		return errors.New("sbatch returns before its job starts; put `unhang run --` before the srun or mpirun inside the script")
	}
	path := name
	if strings.Contains(name, "/") {
		path = within(o.Directory, name)
	}
	_, err = exec.LookPath(path)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s cannot be run; make it executable with chmod +x, or put its interpreter in front", name)
	case assignment.MatchString(name):
		return fmt.Errorf("%s sets a variable, which only a shell does; put it before unhang, or write `unhang run -- env %[1]s ...`", plain.Command(name))
	case len(o.Launch) == 1 && strings.Contains(name, " "):
		return fmt.Errorf("%s is taken for the name of one program, which was not found; leave out the quotes around the launch line", plain.Command(name))
	case launcherName.MatchString(name):
		return fmt.Errorf("%s was not found, so there is no MPI on PATH; load your MPI module or install one (on Debian: apt install openmpi-bin libopenmpi-dev)", name)
	}
	return fmt.Errorf("%s was not found; check the name, and write ./%s for a program in this directory", name, filepath.Base(name))
}

// programOf guesses the user's program in a launch line, to name the session.
func programOf(launch []string, directory string) string {
	for i := 1; i < len(launch); i++ {
		word := launch[i]
		if strings.HasPrefix(word, "-") {
			i += hostOptions[strings.TrimLeft(word, "-")]
		} else if info, err := os.Stat(within(directory, word)); err == nil && info.Mode().IsRegular() &&
			(info.Mode()&0o111 != 0 && !strings.HasPrefix(filepath.Base(word), "python") || filepath.Ext(word) == ".py" || filepath.Ext(word) == ".sh") {
			return word
		}
	}
	return launch[0]
}

// explainMissingMPI says why a launch line ended without any rank having reported.
func (r *Run) explainMissingMPI(status int) {
	o := &r.options
	for _, word := range o.Launch {
		if linksMPIStatically(within(o.Directory, word)) {
			r.warn(word + " is linked statically, so its MPI calls cannot be recorded; link it with the shared MPI library (without -static)")
			return
		}
	}
	if program := launchedProgram(o.Launch); status != 0 && program != "" {
		_, notOnPath := exec.LookPath(program)
		if _, err := os.Stat(within(o.Directory, program)); err != nil && notOnPath != nil {
			r.fail(fmt.Errorf("the program %s was not found in %s; check its name, or build it first", program, o.Directory))
			return
		}
	}
	if status != 0 {
		r.warn(fmt.Sprintf("the launch line failed with status %d before any process had called MPI_Init, so nothing was recorded; check that it works without unhang", status))
		return
	}
	r.warn("no process called MPI_Init, so nothing was recorded; check that this is an MPI program, that its hosts see unhang, its cache and the session, and that nothing in the launch line clears LD_PRELOAD")
}

// launchedProgram returns the program of a launch line that has no options but the simplest, else "".
func launchedProgram(launch []string) string {
	if !launcherName.MatchString(filepath.Base(launch[0])) {
		return ""
	}
	for i := 1; i < len(launch); i++ {
		switch word := launch[i]; {
		case slices.Contains([]string{"-n", "-np", "--np", "-N", "--bind-to", "--map-by", "-x"}, word):
			i++
		case word == "--mca" || word == "-mca":
			i += 2
		case slices.Contains([]string{"--oversubscribe", "-oversubscribe", "--allow-run-as-root"}, word):
		case strings.HasPrefix(word, "-"):
			return ""
		default:
			return word
		}
	}
	return ""
}

func linksMPIStatically(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	libraries, _ := file.ImportedLibraries()
	return len(libraries) == 0 || slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Init" && s.Section != elf.SHN_UNDEF })
}

func isLauncher(p process.Process) bool {
	return launcherName.MatchString(filepath.Base(p.Arguments()[0])) || launcherName.MatchString(filepath.Base(p.Program()))
}
