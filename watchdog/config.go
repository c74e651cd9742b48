package watchdog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"unhang/internal/plain"
	"unhang/internal/rankset"
	"unhang/stat"
)

// Config says which writes to watch and what to do about a hang.
type Config struct {
	IOTimeout time.Duration // zero is none
	Ranks     rankset.Set   // whose writes count; empty is all
	Target    string        // glob for the programs or files whose writes count; empty is all

	Actions     []string          // to run, in order
	Commands    map[string]string // shell commands by lower-case action name
	Search      []string          // directories of action scripts
	ActionLimit time.Duration     // for each script; zero is one minute

	// Ownership says whose code is whose. It holds for all programs.
	Ownership stat.Ownership

	// Warnings are about lines of the file that may not mean what they seem to.
	Warnings []string

	// Output receives what scripts print, in whole lines that are safe for a
	// terminal. Nil discards it.
	Output io.Writer `json:"-"`

	listedAt map[string]string // "file:line" by action, for Check
}

const (
	userFile    = ".io-watchdogrc"
	maxFileSize = 1 << 20
)

// Load reads an io-watchdog configuration for a launch line. An empty path
// means ~/.io-watchdogrc, which need not exist. Call [Config.Check] once
// command-line options have been applied to the result.
func Load(path string, launch []string) (Config, error) {
	optional := path == ""
	if optional {
		home, err := os.UserHomeDir()
		if err != nil {
			return Config{}, nil
		}
		path = filepath.Join(home, userFile)
	}
	data, err := readFile(path)
	if optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return Config{}, nil
	}
	if err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return Config{}, fmt.Errorf("cannot read the watchdog configuration %s: %w; name another file with --config", plain.Text(path), err)
	}
	return parse(plain.Text(path), data, programs(launch))
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errors.New("it is larger than 1 MiB")
	}
	return data, err
}

// programs picks the words of a launch line that name programs, so that an
// input file's name selects no section. If none but the launcher is executable
// here, the program exists only elsewhere, and may be any word but an option.
func programs(launch []string) []string {
	var executables, operands []string
	for i, word := range launch {
		if strings.HasPrefix(word, "-") {
			continue
		}
		operands = append(operands, word)
		if i == 0 || isProgram(word) {
			executables = append(executables, word)
		}
	}
	if len(executables) > 1 {
		return executables
	}
	return operands
}

// isProgram looks where launchers do: on PATH and in the working directory.
func isProgram(word string) bool {
	_, err := exec.LookPath(word)
	return err == nil || isExecutable(word)
}

// Check reports the first action that cannot be found, or a bad target.
func (c Config) Check() error {
	if _, err := compileGlob(c.Target); err != nil {
		return err
	}
	for _, name := range c.Actions {
		if _, err := c.resolve(name); err != nil {
			if place, listed := c.listedAt[name]; listed {
				return fmt.Errorf("%s: %w", place, err)
			}
			return err
		}
	}
	return nil
}
