// Package tui is unhang's terminal interface.
package tui

import (
	"errors"

	"unhang/controller"
	"unhang/session"
)

// Start says what the TUI begins with. With neither Run nor Open, it is the Sessions screen.
type Start struct {
	Run  *controller.Options // start this job or replay
	Open *session.Session    // or browse this
	Job  int                 // of Open; 0 is its default
	// Demo builds the demo, for the Sessions screen.
	Demo func() (controller.Options, error)
}

// Run owns the terminal until the user quits, and returns the last run's exit status.
func Run(start Start) (exitStatus int, err error) {
	return controller.ExitFailed, errors.New("the terminal interface is not built yet; use --batch")
}
