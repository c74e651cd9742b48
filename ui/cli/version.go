package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"unhang/session"
)

// release names the archives and the Debian package too.
const release = "0.1.0"

func version() string {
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
	return fmt.Sprintf("%s (session format %d, %s %s/%s%s%s)", release, session.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH, commit, changed)
}
