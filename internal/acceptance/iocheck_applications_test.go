//go:build applications

package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestIOCheckNamesTheCallsOfHDF5(t *testing.T) {
	t.Parallel()
	const program, headers = "hdf5_races.c", "-I/usr/include/hdf5/openmpi"
	for linked, flags := range map[string][]string{"shared": {headers, "-lhdf5_openmpi"}, "static": {headers, "-l:libhdf5_openmpi.a", "-lcrypto", "-lcurl", "-lsz", "-lz", "-lm"}} {
		t.Run(linked, func(t *testing.T) {
			u := NewUser(t)
			for between, satisfied := range map[string]string{"nothing": "", "barrier": "posix", "flush+barrier": "posix mpi-io"} {
				u.Unhang("run", "-t", "60", "--trace-io", "--", OpenMPI.Launch(3, OpenMPI.Build(t, program, flags...), between)).Exits(0)
				for _, model := range []string{"posix", "mpi-io"} {
					f := ioReportOf(u, "--model", model).about("rows.h5")
					if (f.Pairs == 0) != strings.Contains(satisfied, model) || f.Pairs > 0 && f.Example[0].HDF5+f.Example[1].HDF5 != "H5DwriteH5Dread" {
						t.Errorf("with %s under %s: %+v", between, model, f)
					} else if f.Pairs > 0 {
						checkSites(t, f, program, "H5Dwrite", "H5Dread")
					}
				}
			}
		})
	}
}

func TestIOCheckOnTheDumpsOfLAMMPS(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	dumps := `dump 1 all atom 50 dump.one\ndump 2 all atom 50 dump.own.%\ndump 3 all atom/mpiio 50 dump.mpiio\nrestart 100 restart.*.mpiio\n`
	u.Exec("sh", "-c", `sed 's|^run.*|`+dumps+`run 100|' `+melt+" >in.dumps").Exits(0)
	u.Unhang("run", "-t", "60", "--trace-io", "--", OpenMPI.Launch(4, "lmp", "-in", "in.dumps")).Exits(0)
	u.Unhang("iocheck", "--json").Exits(0).Says("dump.one", "dump.own.3", "dump.mpiio", "restart.100.mpiio")

	// Two partitions run one script, and so write one dump.
	u.Exec("sh", "-c", `sed 's|^run.*|dump 1 all atom 50 dump.one\nrun 50|' `+melt+" >in.clash").Exits(0)
	u.Unhang("run", "-t", "60", "--trace-io", "--", OpenMPI.Launch(4, "lmp", "-partition", "2x2", "-in", "in.clash")).Exits(0)
	if f := ioReportOf(u).about("dump.one"); f.Kind != "write-write" || f.Ranks != "0,2" {
		t.Errorf("found %+v", f)
	}
}
