package stat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func run(t testing.TB, command string, args ...string) string {
	t.Helper()
	cmd := exec.Command(command, args...)
	cmd.Env = append(cmd.Environ(), "DEBUGINFOD_URLS=") // or eu-stack goes to the network
	var errors strings.Builder
	cmd.Stderr = &errors
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &errors)
	}
	return string(output)
}

// build compiles a file of testdata, optimised, into a directory with a space in its name.
func build(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a b")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if strings.HasSuffix(source, ".F90") {
		flags = append(flags, "-J", dir)
	}
	program := filepath.Join(dir, "program")
	run(t, compiler, append([]string{"-O2", "-fomit-frame-pointer", "-o", program, "testdata/" + source}, flags...)...)
	return program
}

// launch starts a process that lives no longer than the test.
func launch(t testing.TB, cmd *exec.Cmd) int {
	t.Helper()
	cmd.Env = append(cmd.Environ(), "OMPI_MCA_ess_singleton_isolated=1", "OMPI_MCA_btl=self", "OMPI_MCA_pml=ob1",
		"OMPI_MCA_orte_tmpdir_base="+t.TempDir(), "UCX_TLS=self")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func start(t testing.TB, program string, args ...string) int {
	t.Helper()
	return launch(t, exec.Command(program, args...))
}

// eventually repeats check until it has no complaint.
func eventually(t testing.TB, check func() (complaint string)) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		complaint := check()
		if complaint == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(complaint)
		}
	}
}

// Tests share a sampler, as an agent's rounds do, so that libc is indexed once.
var sampler = NewSampler()

func sampleOf(t testing.TB, pid int) Sample {
	return sampler.Sample(t.Context(), []Target{{PID: pid}})[0]
}

func awaitStatus(t testing.TB, pid int, line string) {
	t.Helper()
	eventually(t, func() string {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if strings.Contains(string(status), line) {
			return ""
		}
		return fmt.Sprintf("no %q in\n%s", line, status)
	})
}

// awaitTree samples a process until outline gives the wanted lines. In them "file@mark"
// stands for the site in testdata that is marked "here: mark".
func awaitTree(t testing.TB, pid int, want ...string) (sample Sample) {
	t.Helper()
	text := withSites(t, strings.Join(want, "\n"))
	eventually(t, func() string {
		sample = sampleOf(t, pid)
		if got := strings.Join(outline(Merge([][]Sample{{sample}}, Options{})), "\n"); got != text {
			return fmt.Sprintf("got\n%s\nwant\n%s\nfrom %+v", got, text, sample)
		}
		return ""
	})
	return sample
}

// outline lists the program's frames, MPI calls and signals of each path through a tree.
func outline(n *Node) (paths []string) {
	var own string
	if n.isProgram() || n.Call || n.isSignal() {
		own = step{Frame: n.Frame}.label()
	}
	for _, child := range n.Children {
		for _, path := range outline(child) {
			paths = append(paths, strings.TrimSuffix(strings.TrimPrefix(own+" > "+path, " > "), " > "))
		}
	}
	if paths == nil {
		return []string{own}
	}
	return paths
}

func withSites(t testing.TB, text string) string {
	return regexp.MustCompile(`[\w.]+@\w+`).ReplaceAllStringFunc(text, func(reference string) string {
		file, mark, _ := strings.Cut(reference, "@")
		source, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		line := slices.IndexFunc(strings.Split(string(source), "\n"), regexp.MustCompile(`here: `+mark+`\b`).MatchString)
		return fmt.Sprintf("%s:%d", file, line+1)
	})
}

func functions(frames []Frame) []string {
	var names []string
	for _, frame := range frames {
		names = append(names, frame.Name())
	}
	return names
}
