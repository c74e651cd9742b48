// Package version says which unhang this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"unhang/internal/store"
)

// Release names the archives and the Debian package too.
const Release = "0.1.0"

// String has all that a bug report needs.
func String() string {
	var commit, changed string
	if build, found := debug.ReadBuildInfo(); found {
		for _, setting := range build.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = fmt.Sprintf(", commit %.12s", setting.Value)
			case setting.Key == "vcs.modified" && setting.Value == "true":
				changed = " with changes"
			}
		}
	}
	return fmt.Sprintf("%s (session format %d, %s %s/%s%s%s)", Release, store.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH, commit, changed)
}
