package cli

import (
	"strings"
	"testing"
)

func TestPanicBecomesAnError(t *testing.T) {
	var none []int
	err := guarded(func() error { return exitStatus(none[3]) })
	if err == nil || !strings.Contains(err.Error(), "internal error: runtime error: index out of range") {
		t.Fatalf("got %v", err)
	}
}
