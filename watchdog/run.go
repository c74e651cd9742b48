package watchdog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Event describes a hang to the actions.
type Event struct {
	Session string        // the session's path
	PID     int           // the process that scripts should signal or inspect
	Timeout time.Duration // that ran out
	Target  string        // the program's name
	Subject string        // of the email
	Report  string        // the email's text
}

const (
	defaultActionLimit = time.Minute
	// Saving a large session takes longer than a script should.
	builtinLimitFactor = 10
	// How long an action that was told to stop is still waited for.
	stopGrace = time.Second
)

// Run runs the actions in order and reports each when it ends, with a nil error
// if it succeeded. builtin supplies "stat", "save", "hold", "why" and "kill"; they run on
// another goroutine, and are left behind if they outlast their context. An
// action that fails or is stuck does not stop the next. The end of ctx does.
func (c Config) Run(ctx context.Context, e Event, builtin map[string]func(context.Context) error, report func(action string, err error)) {
	for _, name := range c.Actions {
		if ctx.Err() != nil {
			return
		}
		report(name, c.runOne(ctx, name, e, builtin))
	}
}

func (c Config) runOne(ctx context.Context, name string, e Event, builtin map[string]func(context.Context) error) error {
	a, err := c.resolve(name)
	if err != nil {
		return err
	}
	limit := cmp.Or(c.ActionLimit, defaultActionLimit)
	switch {
	case a.builtin == "":
		return runWithin(ctx, limit, func(ctx context.Context) error { return runCommand(ctx, a.command, e, c.Output) })
	case a.builtin == emailAction:
		return runWithin(ctx, limit, func(ctx context.Context) error { return sendEmail(ctx, a.recipient, e, c.Output) })
	case builtin[a.builtin] == nil:
		return errors.New("this action is not available here")
	default:
		// max guards against overflow.
		return runWithin(ctx, max(limit, builtinLimitFactor*limit), builtin[a.builtin])
	}
}

func runWithin(ctx context.Context, limit time.Duration, run func(context.Context) error) error {
	tooSlow := fmt.Errorf("stopped after %v; action-timeout in the configuration allows more", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooSlow)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()

	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(stopGrace):
			err = ctx.Err()
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
