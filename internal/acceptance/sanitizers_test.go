//go:build applications

package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestShimUnderSanitizers(t *testing.T) {
	const sanitize = "-fsanitize=address,undefined"
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		if mpi.Name != OpenMPI.Name && mpi.Name != MPICH.Name {
			t.Skip("AddressSanitizer stops MPICH 5.0 in its own MPI_Init, and crashes Open MPI 5's launcher")
		}
		// MPI itself leaks.
		u.Env = append(u.Env, "UNHANG_CFLAGS="+sanitize+" -fno-sanitize-recover=all", "ASAN_OPTIONS=detect_leaks=0")
		launches := [][]string{mpi.Launch(4, mpi.Build(t, "particles.c", sanitize), 50)}
		for _, name := range strings.Fields("improbe clocks waitsome testall cancel persistent") {
			launches = append(launches, mpi.Launch(4, mpi.Build(t, "orders.c", sanitize), name))
		}
		for seed := range 3 {
			launches = append(launches, mpi.Launch(4, mpi.Build(t, "random_program.c", sanitize), seed+1))
		}
		for _, launch := range launches {
			recorded := resultOf(t, u.Unhang("run", "--checksum", "--call-paths", "--", launch))
			if replayed := resultOf(t, u.Unhang("replay", "--yes")); replayed != recorded {
				t.Errorf("%s: recorded %s, replayed %s", launch, recorded, replayed)
			}
		}
	})
}
