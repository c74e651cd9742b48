package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"unhang/internal/parallel"
	"unhang/internal/version"
)

// guarded makes a panic an error. Go's own exit status, 2, could be taken for the job's.
func guarded(run func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		stack := debug.Stack()
		if passedOn, ok := cause.(*parallel.Panic); ok {
			stack = passedOn.Stack
		}
		if os.Getenv("UNHANG_DEBUG") != "" {
			os.Stderr.Write(stack)
		}
		err = fmt.Errorf("internal error: %v. A damaged file can cause this; if yours are sound, it is a fault in unhang %s, and UNHANG_DEBUG=1 prints what a bug report needs", cause, version.Release)
	}()
	return run()
}
