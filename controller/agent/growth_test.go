package agent

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOutputFilesAreLookedAtOnlyOnRequest(t *testing.T) {
	var watch growthWatch
	path := filepath.Join(t.TempDir(), "log")
	watch.add(fileNote{access: 'w', size: -1, path: path})
	opened := watch.report(false).Changes
	if err := os.WriteFile(path, []byte("a line\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if unasked := watch.report(false); unasked.Changes != opened || !unasked.Unchecked {
		t.Errorf("without a request, the report is %+v", unasked)
	}
	// The second check finds the file as the first left it.
	for range 2 {
		<-watch.want(true)
		if asked := watch.report(true); asked.Changes != opened+1 || asked.Unchecked {
			t.Errorf("on request, the report is %+v", asked)
		}
	}
}
