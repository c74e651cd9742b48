package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/rankset"
)

func TestWhyInPython(t *testing.T) {
	t.Parallel()
	stories := []struct{ name, words, variable, value string }{
		{"breaks", "Rank 1 left the loop", "local[0]", "0.0625"},
		{"raises", "Rank 1", "value", "-1"},
		// The rest is for `make test-all`.
		{"breaks_inline", "Rank 1 left the loop", "step", "5"},
		{"loops_longer", "Rank 1 stayed in the loop", "steps", "5"},
		{"counts_rounds", "Rank 1 left the loop", "steps", "3"},
		{"skips_inline", "Rank 1 skipped", "step", "5"},
		{"returns", "Rank 1 returned", "self.cells", "0"},
		{"divides", "Rank 1", "rank", "1"},
		{"exits", "Rank 1", "rank", "1"},
		{"forgets_to_send", "Rank 1", "step", "4"},
		{"works_long", "Rank 1 skipped", "total", "333333"},
		{"has_own_trace", "Rank 1 skipped", "rank", "1"},
		{"handles", "Rank 1", "rank", "1"},
		{"in_thread", "Rank 1", "step", "3"},
		{"sleeps", "Rank 1", "rank", "1"},
	}
	for _, story := range stories[:ThoroughOr(len(stories), 2)] {
		t.Run(story.name, func(t *testing.T) {
			u := NewUser(t)
			u.Unhang("run", "-t", "3s", "-o", "s", "--", OpenMPI.Launch(3, OpenMPI.Python(), Source("branches.py"), story.name))
			a := askWhy(u, "s", "--yes")
			site := Sites(t, "branches.py", "here: "+story.name)[0]
			if a.Cause != "branch" || a.Site != site || !strings.Contains(a.Summary, story.words) || a.valueOn(1, story.variable) != story.value {
				t.Errorf("want %s and %+v, got %+v", site, story, a)
			}
		})
	}
}

// valueOn returns a variable's value on a rank.
func (a answer) valueOn(rank int, name string) string {
	for _, v := range a.Variables {
		for _, value := range v.Values {
			if ranks, _ := rankset.Parse(value.Ranks); v.Name == name && ranks.Contains(rank) {
				return value.Value
			}
		}
	}
	return ""
}
