// Picture runs `unhang demo` in a terminal and draws two of its screens for the README.
//
// usage: picture UNHANG FILE.svg
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"unhang/ui/tui/emulator"
)

const (
	width, height          = 124, 32
	foreground, background = "#d8dee4", "#14171c"
)

// A shot is taken once its keys have brought all of its texts onto the screen.
var script = []struct {
	keys  string
	texts []string
	shot  bool
}{
	{"", []string{"HUNG", "▾ exchange", "if (answer == kind)", "last calls", "──▶", "? help"}, true},
	{"r", []string{"replay · stopped", "end of record"}, false},
	{":until 1:1\r", []string{"Stopped at 1:1.", "could also have matched", "MPI_INT", "MPI_Probe(", "*!"}, true},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func run(arguments []string) error {
	if len(arguments) != 2 {
		return errors.New("usage: picture UNHANG FILE.svg")
	}
	home, err := os.MkdirTemp("", "unhang-picture-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	demo := exec.Command(arguments[0], "demo")
	demo.Env = append(os.Environ(), "UNHANG_HOME="+home, "TERM=xterm-256color", "LC_ALL=C.UTF-8", "NO_COLOR=")
	terminal, err := emulator.Start(demo, width, height)
	if err != nil {
		return err
	}
	defer terminal.Wait()
	defer terminal.Type("\x03")
	var screens []string
	for _, step := range script {
		terminal.Type(step.keys)
		if err := terminal.Await(step.texts...); err != nil {
			return err
		}
		if step.shot {
			screens = append(screens, terminal.SVG(foreground, background))
		}
	}
	return os.WriteFile(arguments[1], []byte(emulator.Picture(width, height, background, screens...)), 0o644)
}
