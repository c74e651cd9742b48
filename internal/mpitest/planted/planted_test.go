package planted

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheConditionIsTheOneLineThatNamesTheGuiltyRank(t *testing.T) {
	for seed := range uint64(500) {
		p := Generate(seed, 32, true)
		var found []string
		for n, line := range strings.Split(p.Source, "\n") {
			for _, condition := range []string{"me == %d && step ==", "me == %d .and. step ==", "(me != %d)", "(me /= %d)"} {
				if strings.Contains(line, fmt.Sprintf(condition, p.Guilty)) {
					found = append(found, fmt.Sprint(p.File, ":", n+1))
				}
			}
		}
		if len(found) != 1 || found[0] != p.Condition {
			t.Errorf("seed %d (%s) has its condition at %v, and says %s", seed, p.Fault, found, p.Condition)
		}
	}
}
