package stat

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"unhang/internal/mpitest"
	"unhang/stat/internal/proc"
)

// buildWithVariables compiles a program of testdata/variables, which ends up spinning in hold.
func buildWithVariables(t testing.TB, name, compiler string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	source := func(file string) string {
		path, _ := filepath.Abs("testdata/variables/" + file)
		return path
	}
	compile := func(args ...string) { run(t, compiler, slices.Concat([]string{"-g"}, flags, args)...) }
	program, hold := filepath.Join(dir, name), filepath.Join(dir, "libhold.so")
	run(t, "gcc", "-g", "-shared", "-fPIC", "-o", hold, source("hold.c"))
	switch name {
	case "plain":
		library := filepath.Join(dir, "libown.so")
		compile("-shared", "-fPIC", "-o", library, source("library.c"))
		compile("-o", program, source("plain.c"), library, "-Wl,--no-as-needed", hold)
	case "classes":
		compile("-std=c++17", "-o", program, source("classes.cpp"), source("base.cpp"), hold)
	case "modules":
		compile("-J", dir, "-o", program, source("settings.f90"), source("modules.f90"), hold)
	}
	return program
}

// awaitFunction waits until the innermost frame of the program's is in a function.
func awaitFunction(t testing.TB, pid int, function string) {
	t.Helper()
	eventually(t, func() string {
		sample := sampleOf(t, pid)
		if where, _ := sample.Where(); where.Function != function {
			return fmt.Sprintf("not in %s: %+v", function, sample)
		}
		return ""
	})
}

// startHeld returns a process that is suspended in the loop of hold.
func startHeld(t testing.TB, program string) int {
	t.Helper()
	pid := start(t, program)
	eventually(t, func() string {
		sample := sampleOf(t, pid)
		if len(sample.Threads) == 0 || len(sample.Threads[0].Frames) == 0 {
			return sample.Problem + ": no frames"
		}
		frames := sample.Threads[0].Frames
		if innermost := frames[len(frames)-1]; innermost.Site() != "hold.c:9" {
			return fmt.Sprint("not held: ", functions(frames))
		}
		return ""
	})
	if err := unix.Kill(pid, unix.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	awaitStatus(t, pid, "T (stopped)")
	return pid
}

func variablesOf(t testing.TB, pid int, paths ...string) Stack {
	t.Helper()
	sample := sampler.SampleVariables(t.Context(), []Target{{PID: pid}}, paths...)[0]
	if sample.Problem != "" {
		t.Fatal(sample.Problem)
	}
	return sample.Threads[0]
}

// variableIn looks in the innermost frame whose function's name ends so.
func variableIn(stack Stack, function, name string) (Variable, bool) {
	for _, frame := range slices.Backward(stack.Variables) {
		if !strings.HasSuffix(stack.Frames[frame.Frame].Function, function) {
			continue
		}
		if i := slices.IndexFunc(frame.Variables, func(v Variable) bool { return v.Name == name }); i >= 0 {
			return frame.Variables[i], true
		}
		break
	}
	return Variable{}, false
}

func wantValue(t testing.TB, stack Stack, function, name, want string) {
	t.Helper()
	if v, _ := variableIn(stack, function, name); v.Value != want {
		t.Errorf("%s in %s is %+v, want %s", name, function, v, want)
	}
}

func TestVariablesAreThoseOfTheSourceAndOfGDB(t *testing.T) {
	builds := []string{
		"plain gcc -O0", "plain gcc -O2", "plain clang -O0", "plain clang -O2",
		"classes g++ -O2", "classes clang++ -O0", "modules gfortran -O0", "modules gfortran -O2",
	}
	further := []string{
		"classes g++ -O0", "classes clang++ -O2", "classes g++ -O2 -gdwarf-4", "classes g++ -O2 -flto",
		"plain gcc -O2 -gdwarf-4", "plain clang -O2 -gdwarf-4", "plain gcc -O2 -fno-pie -no-pie", "plain gcc -O2 -fPIC",
		"plain gcc -O2 -flto", "plain gcc -O3 -march=native -gz", "plain gcc -Og", "plain clang -O2 -ffunction-sections",
		"modules gfortran -O2 -gdwarf-4", "modules gfortran -O0 -fPIC",
	}
	for _, words := range append(builds, further[:mpitest.ThoroughOr(len(further), 0)]...) {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			fields := strings.Fields(words)
			pid := startHeld(t, buildWithVariables(t, fields[0], fields[1], fields[2:]...))
			stack := variablesOf(t, pid)
			checkWanted(t, pid, stack, "testdata/variables/"+fields[0]+".want", fields[2] != "-O0")
			checkAgainstGDB(t, pid, stack)
		})
	}
}

// The limits fall before, in the middle of and after the first indexing of the binary.
func TestVariablesThatAreLateCostNoStack(t *testing.T) {
	pid := startHeld(t, buildWithVariables(t, "plain", "gcc", "-O0"))
	want := functions(sampleOf(t, pid).Threads[0].Frames)
	for limit := time.Duration(0); ; limit = 2*limit + time.Millisecond {
		sample := NewSampler().SampleVariablesWithin(t.Context(), limit, []Target{{PID: pid}})[0]
		if sample.Problem != "" || !cmp.Equal(functions(sample.Threads[0].Frames), want) || proc.Tracer(pid) != 0 {
			t.Fatalf("within %v: %+v", limit, sample)
		}
		wereRead := len(sample.Threads[0].Variables) > 0
		if wereRead != (sample.Unread == "") || wereRead && limit == 0 {
			t.Fatalf("within %v they were read: %t, and the sample says %q", limit, wereRead, sample.Unread)
		}
		if wereRead {
			return
		}
	}
}

// checkWanted reads lines whose form plain.want explains.
func checkWanted(t *testing.T, pid int, all Stack, file string, optimised bool) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range regexp.MustCompile(`(?m)^([\w()]+)(!?) (\??)(\S+) = (.*)$`).FindAllStringSubmatch(string(text), -1) {
		function, mayLack, path, want := line[1], optimised && line[2] == "", line[4], line[5]
		stack := all
		if line[3] != "" {
			stack = variablesOf(t, pid, path)
		}
		v, found := variableIn(stack, function, path)
		lacks := !found || v.Value == "optimised away" || strings.Contains(v.Value, "?")
		switch {
		case want == "-" && (!found || optimised && v.Missing):
		case want == "not set yet" && optimised: // only unoptimised code tells
		case mayLack && lacks && want != "-":
			t.Logf("%s in %s is missing: %s", path, function, v.Value)
		case v.Value != want || v.NaN != strings.Contains(want, "NaN"):
			t.Errorf("%s in %s is %+v, want %s", path, function, v, want)
		}
	}
}

// checkAgainstGDB compares every number, string and array of numbers, and every value that is said to be gone.
func checkAgainstGDB(t *testing.T, pid int, stack Stack) {
	const separator = "\n@@\n"
	args := []string{"-nx", "-batch", "-iex", "set auto-load off", "-ex", "set print repeats unlimited", "-p", fmt.Sprint(pid)}
	var asked []Variable
	for _, frame := range stack.Variables {
		args = append(args, "-ex", fmt.Sprint("frame ", len(stack.Frames)-1-frame.Frame))
		for _, v := range frame.Variables {
			isComparable := v.Number != "" || v.Value == "optimised away" || numberArray.MatchString(v.Value) || strings.HasPrefix(v.Value, `"`)
			if isComparable && !isShownOtherwise.MatchString(v.Type) {
				asked = append(asked, v)
				args = append(args, "-ex", `echo \n@@\n`, "-ex", "output "+v.Name, "-ex", `echo \n`)
			}
		}
	}
	answers := strings.Split(run(t, "gdb", args...), separator)[1:]
	if len(answers) != len(asked) {
		t.Fatalf("gdb gave %d answers to %d questions", len(answers), len(asked))
	}
	var agreed int
	for i, v := range asked {
		answer, _, _ := strings.Cut(answers[i], "\n")
		switch {
		case gdbGone.MatchString(answer):
			if !v.Missing {
				t.Logf("gdb cannot tell that %s is %s", v.Name, v.Value)
			}
		case v.Missing || !agreesWithGDB(v, answer):
			t.Errorf("%s is %s, but gdb says %s", v.Name, v.Value, answer)
		default:
			agreed++
		}
	}
	if agreed < 12 {
		t.Errorf("gdb confirmed only %d of %d values", agreed, len(asked))
	}
}

var (
	numberArray = regexp.MustCompile(`^[\[(][-\d\[\]:,]+[\])] \{([-+\d.e, ]+)\}`)
	// gdb shows a container's members, and takes bytes for text.
	isShownOtherwise = regexp.MustCompile(`std::|unsigned char\[`)
	gdbGone          = regexp.MustCompile(`^$|<optimized out>|<synthetic pointer>$|<error`)
	gdbNoise         = regexp.MustCompile(`@?0x[0-9a-f]+:? |'[^']*'`) // addresses, and the letters of numbers
	gdbNumber        = regexp.MustCompile(`-?\d[\d.]*(e[-+]\d+)?`)
)

func agreesWithGDB(v Variable, answer string) bool {
	if text, err := strconv.Unquote(v.Value); err == nil {
		printable, _, _ := strings.Cut(text, `"`)
		return strings.Contains(answer, printable)
	}
	if strings.HasSuffix(strings.ToLower(answer), strings.ToLower(v.Value)) && v.Value != v.Number || v.NaN && v.Number != "" {
		return !v.NaN || strings.Contains(answer, "nan")
	}
	ours := []string{v.Number}
	if elements := numberArray.FindStringSubmatch(v.Value); elements != nil {
		ours = gdbNumber.FindAllString(elements[1], -1)
	}
	theirs := gdbNumber.FindAllString(gdbNoise.ReplaceAllString(answer, ""), len(ours))
	return slices.EqualFunc(ours, theirs, func(a, b string) bool {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		isInteger := !strings.ContainsAny(a+b, ".e")
		return a == b || !isInteger && (x == y || v.Type == "float" && float32(x) == float32(y))
	})
}

func TestVariablesInRegisters(t *testing.T) {
	program := build(t, "gcc", "variables/registers.c", "-g")
	for _, function := range []string{"spins", "crashes"} {
		t.Run(function, func(t *testing.T) {
			pid := start(t, program, function)
			awaitFunction(t, pid, function)
			stack := variablesOf(t, pid)
			wantValue(t, stack, function, "local", "9.9e-07")
			wantValue(t, stack, function, "tol", "1e-06")
			wantValue(t, stack, function, "iter", "689")
		})
	}
	t.Run("a sleeper that takes no harm is stopped for them", func(t *testing.T) {
		pid := start(t, program, "pauses")
		awaitFunction(t, pid, "pauses")
		awaitStatus(t, pid, "S (sleeping)")
		wantValue(t, variablesOf(t, pid), "pauses", "iter", "689")
	})
	t.Run("any other is left asleep", func(t *testing.T) {
		pid := start(t, program, "waits")
		awaitFunction(t, pid, "waits")
		awaitStatus(t, pid, "S (sleeping)")
		switches := func() string {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			return regexp.MustCompile(`\nvoluntary_ctxt_switches:.*`).FindString(string(status))
		}
		before := switches()
		wantValue(t, variablesOf(t, pid), "waits", "iter", "unknown while the thread sleeps")
		if after := switches(); after != before {
			t.Errorf("it was woken: %s, then %s", before, after)
		}
	})
	t.Run("of a recursion, both ends are read", func(t *testing.T) {
		pid := start(t, program, "recurses")
		awaitStatus(t, pid, "S (sleeping)")
		stack := variablesOf(t, pid, "level")
		var levels []string
		for _, frame := range stack.Variables {
			levels = append(levels, frame.Variables[0].Number)
		}
		if want := []string{"0", "4998", "4999", "5000"}; !slices.Equal(levels, want) {
			t.Errorf("got %v, want %v", levels, want)
		}
	})
}

func buildRank(t testing.TB, library, level string) string {
	return build(t, "mpicxx."+library, "variables/rank.cpp", "-g", level, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")
}

func awaitPause(t testing.TB, pid int) {
	t.Helper()
	awaitFunction(t, pid, "Solver::exchange")
	awaitStatus(t, pid, "S (sleeping)")
}

func TestEqualRanksHaveEqualVariables(t *testing.T) {
	for _, library := range []string{"openmpi", "mpich"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			program := buildRank(t, library, "-O0")
			var stacks []Stack
			for _, pid := range []int{start(t, program), start(t, program)} {
				awaitPause(t, pid)
				stacks = append(stacks, variablesOf(t, pid))
			}
			if diff := cmp.Diff(stacks[0].Variables, stacks[1].Variables); diff != "" {
				t.Error(diff)
			}
			handles := map[string]string{"comm": "MPI_COMM_WORLD", "type": "MPI_DOUBLE", "op": "MPI_SUM", "request": "MPI_REQUEST_NULL", "status.MPI_TAG": "0"}
			for member, want := range handles {
				wantValue(t, stacks[0], "exchange", "this->"+member, want)
			}
			if field, _ := variableIn(stacks[0], "exchange", "field"); field.Type != "std::vector<double> &" || field.Role != Argument {
				t.Errorf("got %+v", field)
			}
		})
	}
}

// stoppedAt calls look while a suspended process is traced.
func stoppedAt(t testing.TB, s *Sampler, pid int, look func(*addressSpace, proc.Registers)) {
	t.Helper()
	space, err := s.openSpace(pid)
	if err != nil {
		t.Fatal(err)
	}
	defer space.Close()
	var registers proc.Registers
	errs := proc.Visit(t.Context(), proc.Threads(pid), func(_ int, r proc.Registers) bool {
		registers = r
		return true
	})
	if errs[0] != nil {
		t.Fatal(errs[0])
	}
	look(space, registers)
}

func TestLookupAndScope(t *testing.T) {
	program := buildWithVariables(t, "plain", "gcc", "-O0")
	pid := startHeld(t, program)
	stoppedAt(t, sampler, pid, func(space *addressSpace, registers proc.Registers) {
		in := space.inspect(pid, registers)
		frame := slices.Index(functions(in.Frames()), "kinds")
		want := Variable{Name: "grid.nx", Type: "int", Role: Local, Value: "4", Number: "4"}
		if found, err := in.Lookup(frame, "grid.nx"); err != nil || !slices.Equal(found, []Variable{want}) {
			t.Errorf("got %+v, %v", found, err)
		}
		if _, err := in.Lookup(frame, "later"); !errors.Is(err, ErrNoVariable) {
			t.Errorf("before its declaration: %v", err)
		}
		if _, err := in.Lookup(frame, "n + 1"); err == nil || errors.Is(err, ErrNoVariable) {
			t.Errorf("for a sum: %v", err)
		}
		binary := sampler.Binaries(pid).Find(program)
		for path, want := range map[string]bool{"round": true, "p->nx": true, "unused_global": true, "shared_count": true, "later": false, "argc": false} {
			if got := binary.InScope(in.Frames()[frame].Offset-1, path); got != want {
				t.Errorf("InScope(%s) = %t", path, got)
			}
		}
	})
}

func TestDamagedDebugInformationIsHarmless(t *testing.T) {
	for _, words := range [][]string{{"plain", "gcc"}, {"modules", "gfortran"}} {
		program := buildWithVariables(t, words[0], words[1], "-O2")
		pid := startHeld(t, program)
		sound, err := os.ReadFile(program)
		if err != nil {
			t.Fatal(err)
		}
		stoppedAt(t, NewSampler(), pid, func(space *addressSpace, registers proc.Registers) {
			frames := space.inspect(pid, registers).Frames()
			var mapping *proc.Mapping
			for m, loaded := range space.loaded {
				if loaded.module != nil && loaded.path == program {
					mapping = m
				}
			}
			loaded := space.loaded[mapping]
			var read int
			for seed := range uint64(mpitest.ThoroughOr(5000, 150)) {
				random := rand.New(rand.NewPCG(seed, 0))
				damaged := slices.Clone(sound)
				for range 1 + random.IntN(20) {
					section := loaded.file.Section([]string{".debug_info", ".debug_info", ".debug_loclists"}[random.IntN(3)])
					damaged[section.Offset+random.Uint64N(section.Size)] = byte(random.Uint32())
				}
				space.loaded[mapping] = loadedModule{newModule(program, damaged), loaded.bias}
				for _, frame := range space.inspect(pid, registers).Variables() {
					read += len(frame.Variables)
					if len(frame.Variables) > variablesPerFrame || slices.ContainsFunc(frame.Variables, func(v Variable) bool { return len(v.Value) > 310 }) {
						t.Fatalf("seed %d: beyond the limits: %+v", seed, frame)
					}
				}
			}
			if read == 0 {
				t.Errorf("nothing was read in %v", functions(frames))
			}
		})
	}
}

// BenchmarkVariables reports the time to sample 64 ranks with their variables, as a multiple of the time without.
// The first sample begins with nothing indexed.
func BenchmarkVariables(b *testing.B) {
	for _, level := range []string{"-O0", "-O2"} {
		b.Run(level, func(b *testing.B) {
			program := buildRank(b, "openmpi", level)
			targets := make([]Target, 64)
			for rank := range targets {
				targets[rank] = Target{rank, start(b, program)}
			}
			for _, target := range targets {
				awaitPause(b, target.PID)
			}
			indexed := NewSampler()
			fastest := map[string]time.Duration{}
			measure := func(name string, sample func() []Sample) []Sample {
				begin := time.Now()
				samples := sample()
				if took := time.Since(begin); fastest[name] == 0 || took < fastest[name] {
					fastest[name] = took
				}
				return samples
			}
			for b.Loop() {
				measure("first", func() []Sample { return NewSampler().Sample(b.Context(), targets) })
				measure("first with", func() []Sample { return NewSampler().SampleVariables(b.Context(), targets) })
				measure("later", func() []Sample { return indexed.Sample(b.Context(), targets) })
				samples := measure("later with", func() []Sample { return indexed.SampleVariables(b.Context(), targets) })
				wantValue(b, samples[63].Threads[0], "main", "solver.nx", "100")
			}
			b.ReportMetric(float64(fastest["first with"])/float64(fastest["first"]), "first-with/without")
			b.ReportMetric(float64(fastest["later with"])/float64(fastest["later"]), "later-with/without")
		})
	}
}
