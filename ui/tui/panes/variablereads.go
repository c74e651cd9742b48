package panes

import (
	"hash/maphash"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/variables"
)

// stop tells one rest of a job from the next. Variables are read once for each.
type stop struct {
	started   time.Time
	handled   int
	places    uint64
	diagnosed *protocol.Diagnosis // u reads again, as after a change in gdb
	filter    string
}

type printedAt struct {
	stop
	printed *Printed
}

// stopTracker goes through the ranks once for each snapshot, and not for each frame.
type stopTracker struct {
	seen   *protocol.Snapshot
	places uint64
}

var placeSeed = maphash.MakeSeed()

func isAtRest(s *Scene) bool {
	stage := s.Live.Stage
	return stage == protocol.Paused || stage == protocol.Hung || stage == protocol.Diverged
}

// of leaves out the places of a job that is no stopped replay. That is read only when the user asks.
func (t *stopTracker) of(s *Scene) stop {
	now := stop{started: s.Live.Started.UTC(), diagnosed: s.Live.Diagnosis, filter: s.Filter.String()}
	if !s.Replay || s.Live.Stage != protocol.Paused {
		return now
	}
	if t.seen != s.Live {
		t.seen, t.places = s.Live, placesOf(s.Live.Ranks)
	}
	now.handled, now.places = s.Live.Handled, t.places
	return now
}

// placesOf does not go by Activity, since a rank that polls has some without getting anywhere.
func placesOf(ranks []protocol.Rank) uint64 {
	var hash maphash.Hash
	hash.SetSeed(placeSeed)
	for i := range ranks {
		maphash.WriteComparable(&hash, ranks[i].Progress)
		maphash.WriteComparable(&hash, ranks[i].At)
		maphash.WriteComparable(&hash, ranks[i].Phase == protocol.Stopped)
		maphash.WriteComparable(&hash, ranks[i].Line != nil)
	}
	return hash.Sum64()
}

// readNow asks the job, once for each key. Only a pane that is drawn does, so stepping pays nothing for a hidden one.
func readNow[Key comparable](s *Scene, key Key, names []string) (table *variables.Table, ready bool) {
	read, wanted := s.ReadVariables, protocol.Reading{Ranks: s.Filter, Names: names}
	return Ask(s, key, func() *variables.Table {
		table := read(wanted)
		return &table
	})
}
