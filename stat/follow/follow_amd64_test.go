package follow

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"unhang/internal/branch"
	"unhang/internal/journal"
	"unhang/internal/mpitest"
	"unhang/internal/variables"
	"unhang/stat"
)

const patience = 20 * time.Second

var sampler = stat.NewSampler()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compile takes a command such as "gcc -g -O2 ways.c".
func compile(t *testing.T, command string) (program string) {
	directory, words := t.TempDir(), strings.Fields(command)
	if _, err := exec.LookPath(words[0]); err != nil {
		t.Skip(words[0], "is not installed")
	}
	sources, err := filepath.Abs("testdata")
	must(t, err)
	words[len(words)-1] = filepath.Join(sources, words[len(words)-1])
	for _, line := range [][]string{
		{"gcc", "-shared", "-fPIC", "-o", "libmeet.so", filepath.Join(sources, "meet.c")},
		append(words, "-o", "ways", "-L.", "-lmeet", "-Wl,-rpath,"+directory),
	} {
		compiler := exec.Command(line[0], line[1:]...)
		compiler.Dir = directory
		if output, err := compiler.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", line, err, output)
		}
	}
	return filepath.Join(directory, "ways")
}

// process waits in each call of the library until it is let go.
type process struct {
	t     *testing.T
	pid   int
	in    io.Writer
	calls *os.File
}

// start returns it in its first call. A shell is its parent, as a launcher is a rank's.
func start(t *testing.T, program, way string, rank int) *process {
	shell := exec.Command("sh", "-c", `"$@"; exit`, "sh", program, way, fmt.Sprint(rank))
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, err := shell.StdinPipe()
	must(t, err)
	calls, err := shell.StdoutPipe()
	must(t, err)
	must(t, shell.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // it may have ended
		_ = shell.Wait()
	})
	p := &process{t: t, in: in, calls: calls.(*os.File)}
	if !p.awaitCall() {
		t.Fatal("the program makes no call")
	}
	return p
}

func (p *process) letGo() {
	_, err := p.in.Write([]byte{0})
	must(p.t, err)
}

// awaitCall is false if the process has ended.
func (p *process) awaitCall() bool {
	must(p.t, p.calls.SetReadDeadline(time.Now().Add(patience)))
	var pid int32
	if binary.Read(p.calls, binary.NativeEndian, &pid) != nil {
		return false
	}
	p.pid = int(pid)
	return true
}

// stack has what a record has: the frames of the program and its libraries.
func (p *process) stack() []stat.Frame {
	sample := sampler.Sample(p.t.Context(), []stat.Target{{PID: p.pid}})[0]
	if sample.Problem != "" {
		p.t.Fatal(sample.Problem)
	}
	frames := slices.DeleteFunc(sample.Threads[0].Frames, func(f stat.Frame) bool { return f.Kind != stat.Program })
	return slices.DeleteFunc(frames, func(f stat.Frame) bool { return f.Function == "meet" })
}

func eventually(t *testing.T, holds func() bool) {
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("waited in vain")
		}
	}
}

// stuckIn has the ways on which rank 1 never gets to another call, and how to tell that it is there.
var stuckIn = map[string]*regexp.Regexp{"sleeps": regexp.MustCompile(`sleep\(`), "loops": regexp.MustCompile(`getpid`)}

func lineAt(t *testing.T, frame stat.Frame) string {
	text, err := os.ReadFile(frame.File)
	must(t, err)
	return strings.Split(string(text), "\n")[max(frame.Line-1, 0)]
}

// ask runs both ranks in step, up to their first calls from different lines.
func ask(t *testing.T, program, way string) (q branch.Question, before []stat.Frame) {
	ranks := []*process{start(t, program, way, 1), start(t, program, way, 0)}
	for from := uint64(1); ; from++ {
		before = ranks[0].stack()
		var legs [2]branch.Leg
		for i, p := range ranks {
			legs[i] = branch.Leg{Rank: 1 - i, From: from}
			switch p.letGo(); {
			case i == 0 && stuckIn[way] != nil:
				eventually(t, func() bool {
					legs[i].Next = p.stack()
					own := branch.OwnFrames(legs[i].Next)
					return len(own) > 0 && stuckIn[way].MatchString(lineAt(t, own[len(own)-1]))
				})
				must(t, syscall.Kill(p.pid, syscall.SIGKILL))
			case p.awaitCall():
				legs[i].To, legs[i].Next = from+1, p.stack()
			}
		}
		own, theirs := branch.OwnFrames(legs[0].Next), branch.OwnFrames(legs[1].Next)
		if legs[0].To == 0 || branch.SharedFrames(own, theirs) < max(len(own), len(theirs)) || len(own) == 0 {
			return branch.Question{Suspect: legs[0], Witness: legs[1]}, before
		}
	}
}

func pathOf(t *testing.T, program, way string, q branch.Question, leg branch.Leg) branch.Path {
	p := start(t, program, way, leg.Rank)
	for range leg.From - 1 {
		p.letGo()
		p.awaitCall()
	}
	f := Start(sampler, Request{PID: p.pid, Thread: p.pid, Destinations: q.Destinations(), HoldAtExit: leg.To == 0})
	switch p.letGo(); {
	case leg.To != 0:
		p.awaitCall()
	case leg.Next == nil:
		eventually(t, f.HasEnded)
	default:
		// It is where it stays once it has been seen there often.
		seen := 0
		eventually(t, func() bool {
			if own := branch.OwnFrames(p.stack()); len(own) > 0 && stuckIn[way].MatchString(lineAt(t, own[len(own)-1])) {
				seen++
			}
			return seen > 20
		})
	}
	return f.Finish()
}

func decide(t *testing.T, program, way string) (branch.Decision, []branch.Path) {
	q, _ := ask(t, program, way)
	paths := []branch.Path{pathOf(t, program, way, q, q.Suspect), pathOf(t, program, way, q, q.Witness)}
	return branch.Decide(q, paths), paths
}

// expectation is a comment in a fixture.
type expectation struct {
	line        int
	way, answer string
	values      []string
}

func expectationsOf(t *testing.T, source string) (all []expectation) {
	text, err := os.ReadFile(filepath.Join("testdata", source))
	must(t, err)
	for i, line := range strings.Split(string(text), "\n") {
		if _, comment, found := strings.Cut(strings.TrimSuffix(line, "*/"), " here: "); found {
			words := strings.Fields(comment)
			all = append(all, expectation{i + 1, words[0], words[1], words[2:]})
		}
	}
	return all
}

// valuesIn gives the suspect's first, such as "rank=1,0".
func valuesIn(list []variables.Variable) (texts []string) {
	for _, variable := range list {
		var values []string
		for _, value := range slices.Backward(variable.Values) {
			values = append(values, value.Text)
		}
		texts = append(texts, variable.Name+"="+strings.Join(values, ","))
	}
	return texts
}

func describePaths(paths []branch.Path) string {
	var text strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&text, "\npath, resumed %d:", path.Resumed)
		for _, step := range path.Steps[max(0, len(path.Steps)-8):] {
			fmt.Fprintf(&text, "\n  %s %x to %d, evidence %d, away %t %t", path.Conditions[step.Condition].Site(),
				step.Address, step.Outcome, step.Evidence, step.Turns[0].Away, step.Turns[1].Away)
		}
	}
	return text.String()
}

func TestDecidingBranch(t *testing.T) {
	builds := []string{"gcc -g -O0 ways.c", "gcc -g -O3 ways.c", "clang -g -O2 ways.c", "g++ -g -O2 ways.cpp", "gfortran -g -O2 ways.F90"}
	usual := len(builds)
	builds = append(builds, "gcc -g -O2 -no-pie -fno-pie -fcf-protection ways.c", "gcc -gdwarf-4 -O3 -fno-plt -march=native ways.c", "clang -g -Os -march=native ways.c")
	for _, compiler := range []string{"gcc % ways.c", "clang % ways.c", "g++ % ways.cpp", "clang++ % ways.cpp", "gfortran % ways.F90"} {
		for level := range 4 {
			if command := strings.Replace(compiler, "%", fmt.Sprint("-g -O", level), 1); !slices.Contains(builds, command) {
				builds = append(builds, command)
			}
		}
	}
	for _, command := range builds[:mpitest.ThoroughOr(len(builds), usual)] {
		t.Run(command, func(t *testing.T) {
			program := compile(t, command)
			for _, want := range expectationsOf(t, command[strings.LastIndex(command, " ")+1:]) {
				t.Run(want.way, func(t *testing.T) {
					got, paths := decide(t, program, want.way)
					if string(got.Reason) != want.answer && (got.Condition.Line != want.line || !slices.Contains(strings.Split(want.answer, "|"), string(got.Kind))) {
						t.Fatalf("got %q at %s (%s %s), want %s at line %d%s", got.Kind, got.Condition.Site(), got.Reason, got.Problem, want.answer, want.line, describePaths(paths))
					}
					for _, value := range want.values {
						// Optimised code may have lost a variable, but not what it compares.
						if values := valuesIn(got.Variables); (strings.Contains(command, "-O0") || strings.Contains(value, "(")) && !slices.Contains(values, value) {
							t.Errorf("got %v, want %s", values, value)
						}
					}
					if steps := len(paths[0].Steps) + len(paths[1].Steps); steps > 32*mostHits { // of millions of rounds, which may be unrolled
						t.Errorf("%d steps", steps)
					}
				})
			}
		})
	}
}

func TestWithoutDebugInformation(t *testing.T) {
	if got, _ := decide(t, compile(t, "gcc ways.c"), "adds"); got.Reason != branch.NoDebugInfo {
		t.Errorf("got %+v", got)
	}
}

func TestRebuiltProgramIsNotFollowed(t *testing.T) {
	q, _ := ask(t, compile(t, "gcc -g ways.c"), "leaves")
	if path := pathOf(t, compile(t, "gcc -g -O1 ways.c"), "leaves", q, q.Suspect); path.Problem != errRebuilt.Error() {
		t.Errorf("got %+v", path)
	}
}

func TestGuards(t *testing.T) {
	for _, command := range []string{"gcc -g -O0 ways.c", "gcc -g -O2 ways.c"} {
		program := compile(t, command)
		for _, want := range expectationsOf(t, "ways.c") {
			further, isTested := map[string]int{"skips": 0, "adds": 0, "returns": 0, "chooses": 0, "leaves": 1, "is_called_back": 0}[want.way]
			if !isTested {
				continue
			}
			q, before := ask(t, program, want.way)
			binaries := sampler.Binaries(start(t, program, want.way, 0).pid)
			finder := NewGuardFinder(sampler, func(module string) (stat.Binary, bool) { return binaries.Find(module), true })
			found := branch.Guards{}
			for i, path := range [][]stat.Frame{q.Suspect.Next, q.Witness.Next, before} {
				if guards, known := finder.Guards(path); known {
					found[journal.SiteID(i+1)] = guards
				}
			}
			stored := branch.Guards{}
			must(t, stored.Add(found.Encode()))
			lines := stored.Between(1, 2, 3)
			if len(lines) > 1+further || !slices.ContainsFunc(lines, func(f stat.Frame) bool { return f.Line == want.line }) {
				t.Errorf("%s, %s: got %v, want line %d", command, want.way, lines, want.line)
			}
		}
	}
}
