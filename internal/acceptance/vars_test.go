package acceptance

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"unhang/controller/protocol"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

const comparedInC = "testdata/compared.c"

type mergedVariable struct {
	Name, Type, Function, Site string
	Values                     []struct{ Value, Ranks string }
}

func (v mergedVariable) text() string {
	var values []string
	for _, value := range v.Values {
		values = append(values, value.Value+" ["+value.Ranks+"]")
	}
	return strings.Join(values, "  ")
}

func varsOf(u *User, arguments ...any) []mergedVariable {
	u.T.Helper()
	var answer struct{ Variables []mergedVariable }
	u.Unhang(append([]any{"vars", "--json"}, arguments...)...).JSON(&answer)
	return answer.Variables
}

// checkCompared is for a session of 4 ranks of one of the programs named compared.
func checkCompared(u *User, session, source string) {
	u.T.Helper()
	first := varsOf(u, session)[0]
	isSweeps := strings.HasSuffix(first.Name, "sweeps") && first.text() == "689 [0]  690 [1-3]"
	if !isSweeps || first.Type == "" || !strings.HasSuffix(first.Function, "solve") || first.Site != Sites(u.T, source, "the suspect")[0] {
		u.T.Errorf("the first variable is %+v", first)
	}
	named := varsOf(u, session, "tol", "local", "--frame", "solve")
	if len(named) != 2 || named[0].text() != "0.5 [0]  1.5 [1]  2.5 [2]  3.5 [3]" || named[1].text() != "1e-06 [0-3]" {
		u.T.Errorf("local and tol are %+v", named)
	}
	u.Unhang("vars", session).Exits(0).Says("689 [0]  690 [1-3]", Sites(u.T, source, "the others")[0]+" [1-3]")
}

func TestVariablesAreComparedInEachLanguage(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"testdata/compared.cpp", "testdata/compared.F90", "testdata/compared.py"} {
		t.Run(filepath.Ext(source), func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			launch := OpenMPI.Launch(4, OpenMPI.Python(), Source(source))
			if filepath.Ext(source) != ".py" {
				launch = OpenMPI.Launch(4, OpenMPI.Build(t, source, "-O0"))
			}
			u.Unhang("run", "-o", "s", "--", launch).Exits(protocol.ExitHung)
			checkCompared(u, "s", source)
		})
	}
}

// unpacked returns all that a saved file holds.
func unpacked(u *User, file string) (all []byte) {
	archive := succeeds(zip.OpenReader(u.Path(file)))(u.T)
	defer archive.Close()
	for _, entry := range archive.File {
		all = append(all, succeeds(io.ReadAll(succeeds(entry.Open())(u.T)))(u.T)...)
	}
	return all
}

func TestVariablesAreThereTheNextMorningUnlessLeftOut(t *testing.T) {
	t.Parallel()
	const secret = "key-8641969" // the program computes it, so its source does not have it
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Build(t, comparedInC, "-O0"))).Exits(protocol.ExitHung).Says("689 [0]  690 [1-3]")
	u.Unhang("save", "s", "-o", "all.unhang").Exits(0).Says("includes the values of variables", "--no-values")
	if err := os.RemoveAll(u.Path("s")); err != nil {
		t.Fatal(err)
	}
	checkCompared(u, "all.unhang", comparedInC)
	var reported struct{ Variables []mergedVariable }
	u.Unhang("report", "all.unhang", "--json").JSON(&reported)
	isRank := func(v mergedVariable) bool { return v.Name == "rank" }
	if len(reported.Variables) == 0 || reported.Variables[0].Name != "sweeps" || slices.ContainsFunc(reported.Variables, isRank) {
		t.Errorf("the report has %+v", reported.Variables)
	}
	u.Unhang("export", "all.unhang", "-o", "page.html").Exits(0)
	if page := succeeds(os.ReadFile(u.Path("page.html")))(t); !regexp.MustCompile(`sweeps.*689.*\[0\].*690.*\[1-3\]`).Match(page) {
		t.Errorf("the page lacks the values:\n%s", page)
	}
	u.Unhang("vars", "all.unhang", "sweep").Exits(protocol.ExitFailed).Says("there is no variable sweep;", "sweeps")
	u.Unhang("vars", "all.unhang", "--frame", "absent").Exits(protocol.ExitFailed).Says("they are in main, solve")

	if !bytes.Contains(unpacked(u, "all.unhang"), []byte(secret)) {
		t.Fatal("the secret was never read, so its absence would show nothing")
	}
	for _, flag := range []string{"--no-values", "--order-only"} {
		u.Unhang("save", "all.unhang", flag, "-f", "-o", "none.unhang").Exits(0).Says("it has no values of variables")
		if held := unpacked(u, "none.unhang"); bytes.Contains(held, []byte(secret)) || bytes.Contains(held, []byte(`"values"`)) {
			t.Errorf("%s leaves values in the file", flag)
		}
		u.Unhang("vars", "none.unhang").Exits(0).Says("saved without values")
		if reportOf(u, "none.unhang").Tree.places() != reportOf(u, "all.unhang").Tree.places() {
			t.Errorf("%s has changed the stacks", flag)
		}
	}
}

func TestVariablesAreReadBeforeACrashEndsTheJob(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, comparedInC, "-O0"), "crash"))
	// Rank 1 may or may not have left the round before.
	iter := varsOf(u, "s", "iter")
	if len(iter) != 1 || !slices.Contains([]string{"689 [0-1]", "689 [0]  688 [1]"}, iter[0].text()) || reportOf(u, "s").Outcome != "crashed" {
		t.Errorf("iter is %+v", iter)
	}
}

func TestVarsSaysWhyThereAreNone(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, comparedInC, "-g0"))).Exits(protocol.ExitHung)
	u.Unhang("vars", "s").Exits(0).Says("debug information", "-g")
	if found := varsOf(u, "s"); found == nil || len(found) > 0 {
		t.Errorf("want an empty list, not %#v", found)
	}
}

func TestAVisitorReadsTheVariablesOfARunningJob(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	job := startUntil(u, "beating", "run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "beats.c", "-O0")))
	u.Unhang("vars", "s").Exits(0).Says("none are read while it runs on")
	visitor := openTerminal(u, "open", "s")
	awaitScreen(t, visitor, "", "joined record · running")
	awaitScreen(t, visitor, ":print rank nothing\r", "read from the job", "0 [0]  1 [1]", "there is no variable nothing")
	awaitScreen(t, visitor, "\x7fu", "sampled at", "argc")
	Eventually(t, "the sample is stored", func() bool { return len(varsOf(u, "s")) > 0 })
	visitor.Type("q")
	visitor.Wait()
	u.Write("go", "")
	if status := job.wait(); status != 0 {
		t.Errorf("the status is %d", status)
	}
	u.Unhang("vars", "s").Exits(0).Says("it finished")
}
