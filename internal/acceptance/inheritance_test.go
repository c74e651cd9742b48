package acceptance

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestJobInheritsWhatUnhangDid(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	const setUp = `ulimit -Sn 500; umask 027; exec 3>three 9>nine 12>twelve 200>many
trap '' USR1 ALRM TERM XCPU RTMIN+2
env -u PWD --ignore-signal=HUP,INT,TSTP,RTMIN --block-signal=USR2,RTMIN+1 "$@"
exit`
	for _, look := range [][]string{
		{"grep", "-E", "^(Sig(Ign|Blk)|Umask)", "/proc/self/status", "-h"},
		{"cat", "/proc/self/limits"},
		{"ls", "/proc/self/fd"},
		{"readlink", "/proc/self/fd/3", "/proc/self/fd/9", "/proc/self/fd/12", "/proc/self/fd/200"},
		{"printenv", "PWD"},
	} {
		plain := u.Exec("bash", "-c", setUp, "bash", look)
		watched := u.Exec("bash", "-c", setUp, "bash", Binary(t), "run", "--", look)
		if difference := cmp.Diff(plain.Stdout, watched.Stdout); difference != "" {
			t.Errorf("%s differs under unhang:\n%s", look, difference)
		}
	}
}

func TestOneLogKeepsTheOrderOfOutputAndErrors(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	var want strings.Builder
	for i := range 200 {
		fmt.Fprintf(&want, "output %d\nerror %[1]d\n", i)
	}
	run := startUntil(u, "", "run", "--", "sh", "-c", "for i in $(seq 0 199); do echo output $i; echo error $i >&2; done")
	run.ends(0, want.String())
}

func TestBackgroundWorkPrintsAfterUnhangHasReturned(t *testing.T) {
	t.Parallel()
	const script = "(until [ -e go ]; do sleep 0.01; done; echo late output; echo late error >&2; echo lives) &"
	for redirection, want := range map[string]string{
		">log 2>&1":     "late output\nlate error\nlives\n",
		">log 2>errors": "late output\nlives\n",
	} {
		u := NewUser(t)
		u.Exec("sh", "-c", `"$@" `+redirection, "sh", Binary(t), "run", "--", "sh", "-c", script).Exits(0)
		u.Write("go", "")
		Eventually(t, "the end of the background work", func() bool { return len(u.Processes()) == 0 })
		u.Exec("cat", "log", "errors").Says(want, "late error")
	}
}

var ourVariable = regexp.MustCompile(`^(UNHANG_\w+|LD_PRELOAD|ASAN_OPTIONS|PMIX_MCA_pmdl_ompi_include_envars)=`)

// launchIDs have values that name one launch: its ports, keys, process ids and directories.
var launchIDs = regexp.MustCompile(`^(PMIX_(ID|NAMESPACE|SERVER_\w+|DSTORE_\w+)|PMI_(FD|PORT|KVSNAME)|HYDI_CONTROL_FD|OMPI_FILE_LOCATION|` +
	`OMPI_MCA_(ess_base_jobid|orte_(ess_jobid|\w+_uri|precondition_transports|jobfam_session_dir))|PRTE_MCA_(ess_base_nspace|prte_\w+_uri))=`)

// checkEnvironments compares the variables of each rank with those of a plain run. launch puts a launcher before a command.
func checkEnvironments(u *User, launch func(command ...any) []string, wanted ...string) {
	u.T.Helper()
	const dump = `cat /proc/$$/environ >"$0.${PMI_RANK:-$OMPI_COMM_WORLD_RANK}"`
	read := func(rank int) (theirs, ours []string) {
		for variable := range strings.SplitSeq(u.Exec("cat", fmt.Sprint("variables.", rank)).Exits(0).Stdout, "\x00") {
			if ourVariable.MatchString(variable) {
				ours = append(ours, variable)
			} else if id := launchIDs.FindString(variable); id != "" {
				theirs = append(theirs, id)
			} else {
				theirs = append(theirs, variable)
			}
		}
		slices.Sort(theirs)
		return theirs, ours
	}
	line := launch("sh", "-c", dump, u.Path("variables"))
	inShell := []string{"bash", "-c", `"$@"; exit`, "bash"} // which sets _
	u.Exec(inShell, line).Exits(0)
	var plain [2][]string
	for rank := range plain {
		plain[rank], _ = read(rank)
	}
	u.Exec(inShell, Binary(u.T), "run", "--", line).Exits(0)
	for rank := range plain {
		theirs, ours := read(rank)
		if difference := cmp.Diff(plain[rank], theirs); difference != "" {
			u.T.Errorf("%s: rank %d's variables differ under unhang:\n%s", line, rank, difference)
		}
		all := strings.Join(slices.Concat(theirs, ours), "\n")
		for _, text := range append(wanted, "UNHANG_AGENT=", "/libunhang-") {
			if !strings.Contains(all, text) {
				u.T.Errorf("%s: rank %d lacks %s among %q", line, rank, text, ours)
			}
		}
	}
}

// checkWaysToSetVariables tries each way in which a library's users set a variable. launch must start two ranks.
func checkWaysToSetVariables(u *User, mpi Library, launch func(arguments ...any) []string) {
	with := func(options ...string) func(...any) []string {
		return func(command ...any) []string { return launch(options, Words(command...)) }
	}
	checkEnvironments(u, with())
	if !strings.HasPrefix(mpi.Name, "openmpi") {
		checkEnvironments(u, with("-genv", "MINE", "line"), "MINE=line")
		return
	}
	checkEnvironments(u, with("-x", "MINE=line"), "MINE=line")
	checkEnvironments(u, with("--tune", u.Write("tune", "-x MINE=tune\n")), "MINE=tune")
	checkEnvironments(u, with("--mca", "mca_base_env_list", "MINE=list;OTHER=too"), "MINE=list", "OTHER=too")
	if mpi.Name != OpenMPI.Name {
		return
	}
	checkEnvironments(u, with("--tune", u.Write("tune", "-x LD_PRELOAD=libm.so.6\n"), "-x", "MINE=line"), "LD_PRELOAD=libm.so.6:", "MINE=line")
	u.Exec("mkdir", ".openmpi").Exits(0)
	u.Env = append(u.Env, "HOME="+u.Dir)
	for _, line := range []string{"-x MINE=file", "mca_base_env_list = MINE=file"} {
		u.Write(".openmpi/mca-params.conf", line+"\n")
		checkEnvironments(u, with(), "MINE=file")
	}
}

func TestRanksGetOnlyOurVariablesMore(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		checkWaysToSetVariables(u, mpi, func(arguments ...any) []string { return mpi.Launch(2, arguments...) })
	})
}
