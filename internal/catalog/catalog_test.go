package catalog

import (
	"path/filepath"
	"testing"
)

func TestHomeIsNeverTheWorkingDirectory(t *testing.T) {
	for _, name := range []string{"UNHANG_HOME", "XDG_STATE_HOME", "HOME"} {
		t.Setenv(name, "")
	}
	if !filepath.IsAbs(Home()) {
		t.Error(Home())
	}
}
