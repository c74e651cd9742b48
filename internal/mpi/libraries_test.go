package mpi

import (
	"strings"
	"testing"
)

func TestLibrariesAreKnownByTheirWholeNames(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "/usr/lib/libmpi.so.40.30.4 libmpich.so.12 libmpi_gnu_123.so.12 libmpi_usempif08.so.40 mca_pml_ob1.so libmpi-5f3a9c1e.so.12 libpmi2.so.0",
		false: "libmpi_utils.so libmpi_fft.so.1 libmpi-tools.so libmpichecker.so libpsmile.so libfabrication.so mca_solver /libmpi.so/app",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsLibrary(name) != want {
				t.Errorf("want IsLibrary(%q) to be %t", name, want)
			}
		}
	}
}
