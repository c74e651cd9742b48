package mpi

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The file names of the libraries that belong to an MPI, without ".so" and versions. A final * matches anything.
// Names are whole wherever they can be: libmpi_utils.so and libpsmile.so are the user's.
var (
	// Libraries implement MPI, or carry its messages.
	Libraries = strings.Fields(`libmpi libmpi_abi libmpi_mt libmpi_dbg libmpi_cray libmpi_gnu libmpi_gnu_* libmpi_intel
		libmpi_nvidia libmpi_aocc libmpi_amd libmpi_pgi libmpi_ibm libmpi_gtl_* libmpich libmpich_cray libmpich_gnu_*
		libmpich_intel libmpl libopen-pal libopen-rte libprrte mca_* libmca_common_* libopen_mca_common_* libpmi libpmi2
		libpmix libucp libucs libucs_signal libuct libuct_* libucm libucm_* libucc libucc_* libfabric libpsm2
		libpsm_infinipath libhcoll libibverbs librdmacm libmlx5 libxpmem libcxi`)
	// Bindings pass the calls of another language on to C.
	Bindings = strings.Fields(`libmpi_mpifh libmpi_usempi* libmpi_cxx libmpi_java libmpi_f77 libmpi_f90 libmpi_ibm_*
		libmpichfort libmpichf90* libmpichcxx* libmpifort libmpifort_* libmpicxx libmpicxx_* libmpi++ libfmpich`)
)

// A version follows ".so", or a dash as in libevent_core-2.1.so. Python wheels put a hash there.
var libraryVersion = regexp.MustCompile(`(-[0-9a-f.]+)?\.so.*$`)

// IsLibrary reports whether a shared library is one of Libraries or Bindings.
func IsLibrary(path string) bool {
	file := filepath.Base(path)
	name := libraryVersion.ReplaceAllString(file, "")
	matches := func(pattern string) bool {
		start, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, start)
	}
	return name != file && (slices.ContainsFunc(Libraries, matches) || slices.ContainsFunc(Bindings, matches))
}
