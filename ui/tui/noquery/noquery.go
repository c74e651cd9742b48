// Package noquery keeps Bubble Tea from asking the terminal for its colours
// while the program initialises. That question waits five seconds on a terminal
// that does not answer, and swallows what the user has typed ahead.
//
// Go initialises packages in the order of their import paths, as far as their
// imports allow. This one comes before "unicode", and so before Bubble Tea, as
// long as it imports nothing but syscall.
package noquery

import "syscall"

// With this variable set, termenv takes no output for a terminal.
const variable = "CI"

var original, wasSet = syscall.Getenv(variable)

func init() { _ = syscall.Setenv(variable, "1") }

// Restore puts the environment back. A package that imports Bubble Tea calls it from its init.
func Restore() {
	if wasSet {
		_ = syscall.Setenv(variable, original)
	} else {
		_ = syscall.Unsetenv(variable)
	}
}
