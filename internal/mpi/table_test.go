package mpi

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// Stored journals and traces name calls by their place.
func TestReleasedCallsKeepTheirPlaces(t *testing.T) {
	const released, want = 229, "353c32ca2cd52dbd"
	names := sha256.New()
	for _, definition := range table[:released] {
		fmt.Fprintln(names, definition.Name)
	}
	if got := fmt.Sprintf("%.8x", names.Sum(nil)); got != want {
		t.Errorf("the first %d of %d calls hash to %s; add new ones at the table's end", released, len(table), got)
	}
}
