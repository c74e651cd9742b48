//go:build applications

package acceptance

import (
	"regexp"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestStagingRunsLAMMPSUnchanged(t *testing.T) {
	u := stagingUser(t)
	u.Exec("sh", "-c", "cat "+melt+" >in.melt; echo 'shell sh copies' >>in.melt").Exits(0)
	u.Write("copies", "grep -h unhang-staged /proc/$PPID/maps /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/maps")
	launch, steps := OpenMPI.Launch(4, "lmp", "-in", "in.melt", "-log", "none"), regexp.MustCompile(`(?s)Step .*Loop time`)
	staged := u.Unhang("run", "--stage-libs=/usr", "--", launch).Exits(0).Says("Loop time", "/liblammps.so", "/libmpi.so").Stdout
	if plain := u.Exec(launch).Exits(0).Stdout; steps.FindString(plain) != steps.FindString(staged) {
		t.Errorf("plain:\n%s\nstaged:\n%s", plain, staged)
	}
}
