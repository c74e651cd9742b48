package rankset

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSetsAgreeWithPlainLists(t *testing.T) {
	ranks := rapid.SliceOf(rapid.IntRange(0, 30))
	rapid.Check(t, func(t *rapid.T) {
		a, b := ranks.Draw(t, "a"), ranks.Draw(t, "b")
		union, both, only := Of(a...).Union(Of(b...)), Of(a...).Intersect(Of(b...)), Of(a...).Minus(Of(b...))
		for rank := range 32 {
			inA, inB := slices.Contains(a, rank), slices.Contains(b, rank)
			if union.Contains(rank) != (inA || inB) || both.Contains(rank) != (inA && inB) || only.Contains(rank) != (inA && !inB) {
				t.Fatalf("rank %d: union %v, intersection %v, difference %v", rank, union, both, only)
			}
		}
		if got := len(slices.Collect(union.All())); got != union.Len() {
			t.Fatalf("%v yields %d ranks and has length %d", union, got, union.Len())
		}
	})
}

func TestText(t *testing.T) {
	set := Of(7, 2, 0, 1, 3, 9)
	if got := set.String(); got != "0-3,7,9" {
		t.Errorf("String() = %q", got)
	}
	if got := set.Brief(1); got != "0-3,... (6 ranks)" {
		t.Errorf("Brief(1) = %q", got)
	}
	for _, bad := range []string{"a", "3-1", "-1", "1-", "99999999999"} {
		if _, err := Parse(bad); err == nil {
			t.Errorf("Parse(%q) succeeded", bad)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0-3,7, 2")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(set.String()); err != nil || !again.Equal(set) {
			t.Fatalf("%q reads back as %v, %v", set, again, err)
		}
	})
}
