package acceptance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// The live state of a large job reaches the controller as a summary. With this setting, so does that of any job.
const summarizeAll = "UNHANG_DETAIL_LIMIT=1"

const summaryNotice = "its live state is a summary"

// hangCase is a story of a program, and the ranks to blame for it. Its lines are marked "here: NAME".
type hangCase struct {
	program, name string
	suspects      string
	byProof       bool // else a timeout ends it
}

const faultsProgram = "../../analysis/diagnosis/testdata/faults.c"

var commonHangs = []hangCase{
	{"hangs.c", "send_cycle", "0-1", true},
	{"hangs.c", "recv_ring", "0-3", true},
	{"hangs.c", "skipped_collective", "3", true},
	{"hangs.c", "early_finalize", "0", true},
	{"hangs.c", "wrapped_tag", "0-1", false},
	{"hangs.c", "endless_loop", "2", false},
	{"hangs.c", "split_subset", "0,3", false},
	{"hangs.c", "polling", "3", false},
	{"hangs.c", "file_subset", "3", false},
	{faultsProgram, "stopped", "2", false},
	{"runs_ahead.c", "never_joins", "0,3", false},
	{"runs_ahead.c", "falls_behind", "0,3", false},
}

var rarerHangs = []hangCase{
	{faultsProgram, "halo", "2-3", true},
	{faultsProgram, "sub_cycle", "1,3", false},
	{faultsProgram, "sub_skipped", "2", false},
	{faultsProgram, "inter_tag", "0,3", false},
	{faultsProgram, "waitany", "0-2", false},
	{faultsProgram, "wrong_way", "0-3", false},
	{faultsProgram, "probe_comm", "1-2", false},
	{faultsProgram, "taken_earlier", "0-1", false},
	{faultsProgram, "poll_cycle", "0-1", false},
	{faultsProgram, "wrong_comm", "1", false},
	{faultsProgram, "held_lock", "2", false},
	{faultsProgram, "skipped_fence", "1", false},
	{faultsProgram, "own_mutex", "1", false},
	{faultsProgram, "chain_to_reader", "3", false},
	{faultsProgram, "thread_listens", "0-1", false},
	{faultsProgram, "thread_spins", "3", false},
}

func (c hangCase) command(t *testing.T, mpi Library) []string {
	if c.program == faultsProgram {
		// Its tail calls could not be told from each other.
		return Words(mpi.Build(t, c.program, "-fno-optimize-sibling-calls"), c.name)
	}
	return Words(mpi.Build(t, c.program), c.name)
}

// check runs the case. What `unhang run` prints comes from the live state, and what `unhang report` prints
// from the stored one, which is always whole. Both must have the same findings, and those must be right.
func (c hangCase) check(u *User, launch []string) {
	u.T.Helper()
	arguments := Words("run", "-o", c.name)
	if !c.byProof {
		arguments = Words(arguments, "-t", 1)
	}
	printed := u.Unhang(arguments, "--", launch).Exits(124).Stderr
	if strings.Contains(printed, summaryNotice) != slices.Contains(u.Env, summarizeAll) {
		u.T.Errorf("want %q from a summary, and only from that:\n%s", summaryNotice, printed)
	}
	live := findingsIn(printed)
	stored := findingsIn(u.Unhang("report", c.name).Exits(0).Stdout)
	if live == "" || live != stored {
		u.T.Errorf("the live findings are\n%s\nbut the stored ones\n%s", live, stored)
	}
	for _, site := range Sites(u.T, c.program, "here: "+c.name+" ") {
		checkFirstFinding(u, c.name, c.suspects, site)
	}
}

var (
	findingsPart = regexp.MustCompile(`(?s)\n1\. .*\nWhere the ranks are:`)
	timeSpan     = regexp.MustCompile(`[\d.]+ (s|ms|µs|min)\b`)
)

// findingsIn cuts the findings out of a report. It leaves out their times, of which a summary keeps only the latest.
func findingsIn(report string) string {
	return timeSpan.ReplaceAllString(findingsPart.FindString(report), "TIME")
}

// summaryLibraries is one library, and all in `make test-all`.
func summaryLibraries() []Library {
	all := Libraries()
	return all[:ThoroughOr(len(all), 1)]
}

func TestSummaryHasTheFindingsOfTheWholeState(t *testing.T) {
	t.Parallel()
	for _, mpi := range summaryLibraries() {
		for _, c := range slices.Concat(commonHangs, rarerHangs) {
			t.Run(mpi.Name+"/"+c.name, func(t *testing.T) {
				if slices.Contains(rarerHangs, c) {
					Thorough(t)
				}
				t.Parallel()
				u := NewUser(t)
				u.Env = append(u.Env, summarizeAll)
				c.check(u, mpi.Launch(4, c.command(t, mpi)))
			})
		}
	}
}

func TestDetailedStateHasTheFindingsOfTheStoredOne(t *testing.T) {
	Thorough(t)
	t.Parallel()
	EachLibrary(t, func(t *testing.T, _ *User, mpi Library) {
		for _, c := range commonHangs {
			t.Run(c.name, func(t *testing.T) { c.check(NewUser(t), mpi.Launch(4, c.command(t, mpi))) })
		}
	})
}

func TestSummaryEndsNoHealthyJob(t *testing.T) {
	Thorough(t)
	t.Parallel()
	for _, mpi := range summaryLibraries() {
		for name, launch := range lookalikesOfDeadlocks(t, mpi) {
			t.Run(mpi.Name+"/"+name, func(t *testing.T) {
				t.Parallel()
				u := NewUser(t)
				u.Env = append(u.Env, summarizeAll)
				u.Unhang("run", "--", launch).Exits(0).Says("done")
			})
		}
	}
}

func TestDetailLimitMustBeAPositiveNumber(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	for _, value := range []string{"0", "-1", "2k", "1.5", "99999999999999999999"} {
		u.Exec("env", "UNHANG_DETAIL_LIMIT="+value, Binary(t), "run", "-o", "s", "--", "touch", "ran").
			Exits(125).Says("UNHANG_DETAIL_LIMIT", value, "not a positive number", "unset it")
	}
	if left := u.Exec("ls").Stdout; left != "" {
		t.Errorf("the refused runs have left %q", left)
	}
}
