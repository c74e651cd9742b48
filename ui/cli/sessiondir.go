package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// patternHelp ends the help of each -o that names a session's directory.
const patternHelp = "; %j in it is the job's id, %n the next free number"

// reserveDirectory replaces the patterns in the value of -o, and makes that directory, so that runs which start together get one each.
// release removes it again unless something was put there.
func reserveDirectory(output *string) (release func()) {
	pattern := *output
	withoutLiterals := strings.ReplaceAll(pattern, "%%", "")
	if expandPatterns(withoutLiterals, 1) == withoutLiterals {
		*output = expandPatterns(pattern, 1)
		return func() {}
	}
	for number := 1; ; number++ {
		path := numberedPath(filepath.Clean(pattern), number)
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // the next step fails too
		err := os.Mkdir(path, 0o700)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		*output = path
		if err != nil {
			return func() {} // creating the session will say why, or find another place
		}
		return func() { _ = os.Remove(path) }
	}
}

// numberedPath appends the number where the pattern has no place for it: a requeued job has its old id, and a script may launch twice.
func numberedPath(pattern string, number int) string {
	path := expandPatterns(pattern, number)
	if number > 1 && path == expandPatterns(pattern, 1) {
		return fmt.Sprint(path, "-", number)
	}
	return path
}

// expandPatterns follows sbatch's --output, but for %n. Any other % stays as it is.
func expandPatterns(pattern string, number int) string {
	job := cmp.Or(firstVariable("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"), strconv.Itoa(os.Getpid()))
	return strings.NewReplacer(
		"%%", "%",
		"%n", strconv.Itoa(number),
		"%j", job,
		"%A", cmp.Or(firstVariable("SLURM_ARRAY_JOB_ID"), job),
		"%a", cmp.Or(firstVariable("SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "LSB_JOBINDEX"), "0"),
		"%x", cmp.Or(firstVariable("SLURM_JOB_NAME", "PBS_JOBNAME", "LSB_JOBNAME"), "job"),
	).Replace(pattern)
}

// firstVariable returns the value of the first that is set, as a part of a file's name.
func firstVariable(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return strings.ReplaceAll(value, "/", "_")
		}
	}
	return ""
}
