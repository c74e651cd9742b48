package stat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	// Nothing in these is the user's. Other directories of /usr may be: /usr/src/app, /usr/workspace.
	systemDirectory = regexp.MustCompile(
		`^(/usr(/local)?)?/(s?bin|lib(32|64|exec)?|include|share)/|^/usr/src/debug/|^/(nix|gnu)/store/|/(site|dist)-packages/`)

	// This matches up to the end of one package's directory.
	packageDirectory = regexp.MustCompile(`^.*/(` +
		`(opt|usr/local|cvmfs|snap|_deps|third[-_]?party|3rd[-_]?party|extern(al)?s?|vendor|subprojects|externalpackages)/[^/]+|` +
		`\.?(ana|mini|bio)?conda\d*|(mini|mamba)forge\d*|\.?micromamba|\.pixi|spack|spack-(stage|src)[^/]*|` +
		`easybuild|\.conan\d*|vcpkg(_installed)?|\.cargo|\.julia)/`)

	// People build these in their home directories, and keep the source there.
	wellKnownLibraries = strings.Fields(`libpetsc libslepc libHYPRE libhdf5 libnetcdf libpnetcdf libadios libscalapack libblacs
		libfftw libopenblas liblapack libblas. libblis libmkl_ libparmetis libptscotch libsuperlu libsundials_ libp4est libboost_
		libdmumps libzmumps libkokkos libtpetra libepetra libteuchos libdeal_II libdeal.ii libmfem libtorch`)
)

func isWellKnown(module string) bool { return isOneOf(wellKnownLibraries, filepath.Base(module)) }

// What conda and Spack leave in each prefix, whatever that is called.
var packageRecords = []string{"conda-meta", ".spack/spec.json"}

// disk answers each question about a path once. A job may hang because its file system does, so it gives up on a slow one.
type disk struct {
	exists   sync.Map // path to bool
	packages sync.Map // directory to string
	stalled  atomic.Bool
}

// hasFile is false for a relative path, whose directory is not known.
func (d *disk) hasFile(path string) bool { return filepath.IsAbs(path) && d.has(path, true) }

func (d *disk) has(path string, ifStalled bool) bool {
	const patience = 2 * time.Second
	if known, found := d.exists.Load(path); found {
		return known.(bool)
	}
	if d.stalled.Load() {
		return ifStalled
	}
	answer := make(chan bool, 1)
	go func() {
		_, err := os.Stat(path)
		d.exists.Store(path, err == nil)
		d.stalled.Store(false)
		answer <- err == nil
	}()
	select {
	case exists := <-answer:
		return exists
	case <-time.After(patience):
		d.stalled.Store(true)
		return ifStalled
	}
}

const ofSystem = "/"

// packageOf returns the directory of the package that a file belongs to, with a final slash, or ofSystem, or nothing.
func (d *disk) packageOf(file string) string {
	directory, _ := filepath.Split(file)
	if known, found := d.packages.Load(directory); found {
		return known.(string)
	}
	root := packageDirectory.FindString(directory)
	if systemDirectory.MatchString(directory) {
		root = ofSystem
	}
	for above := filepath.Dir(file); root == "" && filepath.IsAbs(above) && above != "/"; above = filepath.Dir(above) {
		if slices.ContainsFunc(packageRecords, func(name string) bool { return d.has(filepath.Join(above, name), false) }) {
			root = above + "/"
		}
	}
	d.packages.Store(directory, root)
	return root
}
