package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// fault is what injector.c does. The zero value is none.
type fault struct {
	Kind             string
	Rank, Call, Size int
}

// launchWithFault runs a program on Open MPI with the injector.
func launchWithFault(u *User, ranks int, f fault, program ...any) []string {
	return launchWithFaultOn(OpenMPI, u, ranks, f, program...)
}

func launchWithFaultOn(mpi Library, u *User, ranks int, f fault, program ...any) []string {
	injector := mpi.Build(u.T, "injector.c", "-shared", "-fPIC")
	script := fmt.Sprintf(`FAULT='%s %d %d %d' LD_PRELOAD="$LD_PRELOAD:$0" exec "$@"`, f.Kind, f.Rank, f.Call, f.Size)
	return mpi.Launch(ranks, "sh", "-c", script, injector, Words(program...))
}

// faultySite returns the site of the call before which the fault struck, or nothing if the rank made too few calls.
func faultySite(u *User) string {
	var module string
	var address uint64
	log, _ := os.ReadFile(u.Path("fault.log"))
	if _, err := fmt.Sscan(string(log), &module, &address); err != nil {
		return ""
	}
	module, _ = filepath.EvalSymlinks(module)
	line := u.Exec("addr2line", "-s", "-e", module, fmt.Sprintf("%#x", address-1)).Exits(0).Stdout
	if site := regexp.MustCompile(`^[^?]+:[1-9]\d*`).FindString(line); site != "" {
		return site
	}
	return fmt.Sprintf("%s+%#x", filepath.Base(module), address)
}

type oddRanks struct {
	Outliers []struct {
		Rank          int
		Score         float64
		Sites         []string
		Kind, Summary string
	}
	Unjudged string
	Notes    []string
}

func outliersOf(u *User, arguments ...any) (found oddRanks) {
	u.T.Helper()
	u.Unhang(append([]any{"outliers", "--json"}, arguments...)...).JSON(&found)
	return found
}

func (o oddRanks) String() string {
	var lines []string
	for _, outlier := range o.Outliers {
		lines = append(lines, fmt.Sprintf("%.1f %s %s", outlier.Score, outlier.Kind, outlier.Summary))
	}
	return "[" + strings.Join(lines, " | ") + "]" + o.Unjudged
}
