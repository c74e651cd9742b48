//go:build applications

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestWhyLooksThroughPETSc(t *testing.T) {
	t.Parallel()
	for argument, c := range map[string]whyCase{
		"-none":   {cause: "branch", site: "petsc_norm.c:4", suspects: "0", variable: "rank"},
		"-asmbug": {cause: "branch", site: "petsc_norm.c:30", suspects: "3"},
	} {
		t.Run(argument, func(t *testing.T) {
			u := NewUser(t)
			u.Unhang("run", "-t", 10, "-o", "s", "--", OpenMPI.Launch(4, buildWithPETSc(u, "blame/petsc_norm.c"), argument))
			c.check(u)
		})
	}
}

func TestWhyLooksThroughH5py(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Python(), Source("blame/one_dataset.py"))).Exits(124)
	askWhy(u, "s", "--workdir", "elsewhere")
	whyCase{cause: "branch", site: "one_dataset.py:7", suspects: "0", variable: "step"}.check(u)
}
