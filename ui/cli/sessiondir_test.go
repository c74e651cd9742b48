package cli

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
)

func reserved(pattern string) string {
	reserveDirectory(&pattern)
	return pattern
}

func TestPatternsNumberSessions(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{"SLURM_JOB_ID": "42", "SLURM_ARRAY_JOB_ID": "40", "SLURM_ARRAY_TASK_ID": "2", "SLURM_JOB_NAME": "a/%j"} {
		t.Setenv(name, value)
	}
	for pattern, want := range map[string][2]string{
		"":         {"", ""},
		"plain":    {"plain", "plain"},
		"50%":      {"50%", "50%"},
		"a%20b%z":  {"a%20b%z", "a%20b%z"},
		"%%j":      {"%j", "%j"},
		"run-%j/":  {"run-42", "run-42-2"},
		"%x.%A_%a": {"a_%j.40_2", "a_%j.40_2-2"},
		"%n/s":     {"1/s", "2/s"},
		"5%%%n":    {"5%1", "5%2"},
	} {
		if got := [2]string{reserved(pattern), reserved(pattern)}; got != want {
			t.Errorf("%q gives %q, not %q", pattern, got, want)
		}
	}
}

func TestPatternsWorkOutsideAScheduler(t *testing.T) {
	for _, name := range []string{"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "SLURM_ARRAY_JOB_ID"} {
		t.Setenv(name, "")
	}
	if got, want := expandPatterns("%j.%A", 1), fmt.Sprint(os.Getpid(), ".", os.Getpid()); got != want {
		t.Errorf("got %q, not %q", got, want)
	}
}

func TestRunsThatStartTogetherGetADirectoryEach(t *testing.T) {
	t.Chdir(t.TempDir())
	paths := make([]string, 9)
	var starting sync.WaitGroup
	for i := range paths {
		starting.Go(func() { paths[i] = reserved("%n") })
	}
	starting.Wait()
	slices.Sort(paths)
	if fmt.Sprint(paths) != "[1 2 3 4 5 6 7 8 9]" {
		t.Error(paths)
	}
}
