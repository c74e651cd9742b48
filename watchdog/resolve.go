package watchdog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"unhang/internal/plain"
)

const emailAction = "email"

var (
	builtins = []string{"stat", "save", "kill", "hold", "why", emailAction}
	// Where io-watchdog's packages and administrators put their scripts.
	systemSearch = []string{"/etc/io-watchdog/scripts", "/usr/share/io-watchdog/scripts"}
)

// action is what a name stands for: a command, or else a built-in action.
type action struct {
	command   string // for the shell
	builtin   string
	recipient string // of email; empty is the user
}

func isBuiltin(name string) bool {
	return slices.Contains(builtins, strings.ToLower(name))
}

// Holds reports whether the actions keep the job for `unhang open`.
func (c Config) Holds() bool { return c.has("hold") }

// AsksWhy reports whether `unhang why` is to follow a hang.
func (c Config) AsksWhy() bool { return c.has("why") }

func (c Config) has(builtin string) bool {
	return slices.ContainsFunc(c.Actions, func(name string) bool {
		resolved, _ := c.resolve(name)
		return resolved.builtin == builtin
	})
}

// resolve lets a definition replace a built-in action, but not a script that
// merely has its name: a search through /usr/bin finds both stat and kill.
func (c Config) resolve(name string) (action, error) {
	if command, defined := c.Commands[strings.ToLower(name)]; defined {
		return action{command: command}, nil
	}
	if isBuiltin(name) && !c.hasOwnWhy(name) {
		return action{builtin: strings.ToLower(name)}, nil
	}
	if kind, recipient, _ := strings.Cut(name, ":"); strings.EqualFold(kind, emailAction) {
		return action{builtin: emailAction, recipient: recipient}, checkRecipient(recipient)
	}
	script, err := c.findScript(name)
	return action{command: plain.Command(script)}, err
}

// hasOwnWhy keeps a configuration working that has a script of this name, which version 0.1.0 left to users.
func (c Config) hasOwnWhy(name string) bool {
	return strings.EqualFold(name, "why") && slices.ContainsFunc(c.candidates(name), isExecutable)
}

func (c Config) findScript(name string) (string, error) {
	var unusable string
	for _, path := range c.candidates(name) {
		if isExecutable(path) {
			return filepath.Abs(path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unusable == "" {
			unusable = path
		}
	}
	switch {
	case unusable != "":
		return "", fmt.Errorf("the script of action %q is not executable; run: %s", name, plain.Text(plain.Command("chmod", "+x", unusable)))
	case strings.Contains(name, "/"):
		return "", fmt.Errorf("there is no script %q; correct the action's path", name)
	default:
		return "", fmt.Errorf(`unknown action %q; use %s or a script's path, or add "action NAME = COMMAND" or "search DIR" to the configuration`,
			name, strings.Join(builtins, ", "))
	}
}

// candidates lists the paths that may hold a script, exact spellings first.
func (c Config) candidates(name string) []string {
	var exact, otherCase []string
	if strings.Contains(name, "/") {
		if exact = append(exact, expandHome(name)); filepath.IsAbs(exact[0]) {
			return exact
		}
	}
	for _, directory := range slices.Concat(c.Search, systemSearch) {
		exact = append(exact, filepath.Join(directory, name))
		// Sites list directories that exist on only some machines.
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), name) {
				otherCase = append(otherCase, filepath.Join(directory, entry.Name()))
			}
		}
	}
	return append(exact, otherCase...)
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil
}
