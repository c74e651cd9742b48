package agent

import (
	"testing"
	"time"

	"unhang/rempi"
)

// looksIn follows a pace for a minute in which a rank writes so many words a second. It counts the looks of the last ten seconds.
func looksIn(wordsPerSecond float64, polls bool) (perSecond float64, fullest uint64) {
	var p pace
	start := time.Unix(1e9, 0)
	p.alert(start)
	for now, before := start, start; now.Sub(start) < time.Minute; now, before = p.nextLook(), now {
		seen := look{at: now, fullest: uint64(wordsPerSecond * now.Sub(before).Seconds()), polled: polls}
		p.follow(seen)
		p.flushIsDue()
		fullest = max(fullest, seen.fullest)
		if now.Sub(start) >= 50*time.Second {
			perSecond += 0.1
		}
	}
	return perSecond, fullest
}

func TestAnAgentWithLittleToDoLooksAboutOnceASecond(t *testing.T) {
	for _, words := range []float64{0, 1000} {
		if looks, _ := looksIn(words, false); looks < 0.9 || looks > 2 {
			t.Errorf("at %v words a second, it looks %v times a second", words, looks)
		}
	}
}

func TestAnAgentLooksBeforeABusyRingIsHalfFull(t *testing.T) {
	for _, words := range []float64{1e5, 1e6, 1e7} {
		if _, fullest := looksIn(words, false); fullest > rempi.RingWords/2 {
			t.Errorf("at %v words a second, a ring held %d", words, fullest)
		}
	}
}

func TestAnAgentLooksOftenWhileRanksPoll(t *testing.T) {
	if looks, _ := looksIn(1000, true); looks < 50 {
		t.Errorf("it looks %v times a second", looks)
	}
}
