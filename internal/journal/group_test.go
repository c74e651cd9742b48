package journal

import (
	"slices"
	"testing"
)

func FuzzGroup(f *testing.F) {
	binary, _ := Group{0, 2, 4, 5}.MarshalBinary()
	f.Add(binary)
	f.Add([]byte("[[0,2,3],[5,1,1]]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var group Group
		if group.UnmarshalJSON(data) != nil && group.UnmarshalBinary(data) != nil {
			return
		}
		if again, err := group.Runs().Group(); err != nil || !slices.Equal(again, group) {
			t.Fatalf("a group of %d comes back as one of %d (%v)", len(group), len(again), err)
		}
	})
}
