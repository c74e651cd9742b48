package launch

import (
	"os"
	"testing"

	"unhang/internal/process"
)

func TestLauncherLingersOnlyOnceItsRanksHaveEnded(t *testing.T) {
	self, _ := process.Find(os.Getpid())
	s := NewSurvey(&Job{Process: self})
	for range 2 {
		s.RanksBegan()
		s.innermost = []process.Process{self} // it stands for a launcher that stays
		if lingered := s.Lingering(); lingered != 0 {
			t.Errorf("it has lingered for %s while its ranks run", lingered)
		}
		s.RanksEnded()
		if s.Lingering() <= 0 {
			t.Error("it does not linger after its ranks")
		}
	}
}
