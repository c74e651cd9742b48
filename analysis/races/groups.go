package races

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"sort"

	"unhang/internal/rankset"
	"unhang/session"
)

// Survey is a job's races.
type Survey struct {
	// Groups has the most suspicious first. Of two that are alike, that is the smaller.
	Groups    []*Group
	Probes    []UnpinnedProbe
	Races     int
	Wildcards int // that took a message or were cancelled

	capped      bool   // the journal has lost receives to its size limit
	nearsighted bool   // as window's
	doubtful    bool   // as Window's
	spill       *spill // nil unless all races are kept
}

// IsComplete reports whether the journal has no other races.
func (s *Survey) IsComplete() bool { return !s.nearsighted && !s.doubtful }

// Limits says in sentences what the survey could not see.
func (s *Survey) Limits() (limits []string) {
	if s.capped {
		limits = append(limits, "The journal's size limit dropped the start of the run, and the races there.")
	}
	if s.nearsighted {
		limits = append(limits, "The journal is searched a stretch at a time. Races may be missing whose other message was sent or received many thousands of calls later.")
	}
	if s.doubtful {
		limits = append(limits, "More requests and messages were in flight at once than the search can follow. From there on, races may be missing or impossible.")
	}
	return limits
}

// Group is the races at one call site, and with call paths on one path to it.
type Group struct {
	Site  session.Site
	Count int
	Ranks rankset.Set
	First []Race // the most suspicious, in that order
	// Differs has all the ways in which its races' messages differ in kind.
	Differs  Difference
	Unpinned bool

	ranks    map[int]bool
	earliest Choice // of its lowest rank
	piles    map[standing]*pile
}

// Race is a match with the most suspicious of the other messages that it could have taken.
type Race struct {
	Match
	Rival   Send
	Differs Difference
	Senders rankset.Set // of all other messages
}

// standing orders the races of a group. Those with the same keep the order of the journal.
type standing struct {
	differs Difference
	rank    int32
	isMiss  bool
}

func (r *Race) standing() standing { return standing{r.Differs & ofKind, r.Rank, r.Miss > 0} }

func (a standing) compare(b standing) int {
	if order := cmp.Or(cmp.Compare(b.differs, a.differs), cmp.Compare(a.rank, b.rank)); order != 0 || a.isMiss == b.isMiss {
		return order
	}
	if a.isMiss {
		return 1
	}
	return -1
}

// All is the number of races to keep for a survey that lists every one. Those wait in a temporary file until Close.
const All = math.MaxInt

// Survey finds the job's races, and keeps that many of each group, which must be at least one.
func (j *Job) Survey(kept int) (*Survey, error) {
	s := &Survey{capped: slices.ContainsFunc(j.start.Ranks, func(r session.RankState) bool { return r.Receives > 0 })}
	if kept == All {
		s.spill, kept = &spill{room: j.spillAfter}, 1
	}
	byLine := map[line]*Group{}
	for w, err := range j.windows() {
		if err == nil {
			err = s.add(w, byLine, kept)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	j.latest = nil // a survey is shown for long, and needs no window
	for _, g := range s.Groups {
		g.Ranks = rankset.Of(slices.Collect(maps.Keys(g.ranks))...)
	}
	slices.SortStableFunc(s.Groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.suspicion(), a.suspicion()), cmp.Compare(a.Count, b.Count), compareChoices(a.earliest, b.earliest))
	})
	return s, nil
}

func compareChoices(a, b Choice) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Miss, b.Miss), cmp.Compare(a.Operation, b.Operation))
}

func (s *Survey) add(w *window, byLine map[line]*Group, kept int) error {
	for race := range w.races() {
		site := w.posted(race.choice).Site
		g := byLine[w.job.lines[site]]
		if g == nil {
			g = &Group{Site: w.Sites[site], ranks: map[int]bool{}, earliest: w.match(race.choice).Choice, piles: map[standing]*pile{}}
			byLine[w.job.lines[site]] = g
			s.Groups = append(s.Groups, g)
		}
		s.Races++
		g.add(w, race, kept)
		if s.spill == nil {
			continue
		}
		if err := s.spill.add(g.piles, w.describe(race)); err != nil {
			return err
		}
	}
	for _, wildcards := range w.wildcards {
		s.Wildcards += len(wildcards)
	}
	s.Probes = w.addUnpinnedProbes(s.Probes)
	s.nearsighted = s.nearsighted || w.nearsighted
	s.doubtful = w.Doubtful
	return nil
}

func (g *Group) add(w *window, race *race, kept int) {
	g.Count++
	g.Differs |= race.differs() & ofKind
	g.Unpinned = g.Unpinned || race.unpinned
	g.ranks[int(race.Rank)] = true
	if race.Rank < g.earliest.Rank {
		g.earliest = w.match(race.choice).Choice
	}
	own := standing{race.strongest().differs & ofKind, race.Rank, race.miss > 0}
	if len(g.First) == kept && own.compare(g.First[kept-1].standing()) >= 0 {
		return
	}
	at := sort.Search(len(g.First), func(i int) bool { return own.compare(g.First[i].standing()) < 0 })
	g.First = slices.Insert(g.First[:min(len(g.First), kept-1)], at, w.describe(race))
}

func (w *window) describe(race *race) Race {
	strongest := race.strongest()
	return Race{w.match(race.choice), w.send(strongest.send), strongest.differs, w.senders(race)}
}

// Each yields the races of a group that were kept, the most suspicious first. Posted and Completes are set only in First.
func (s *Survey) Each(g *Group) iter.Seq2[Race, error] {
	return func(yield func(Race, error) bool) {
		if s.spill == nil {
			for _, race := range g.First {
				if !yield(race, nil) {
					return
				}
			}
			return
		}
		for _, key := range slices.SortedFunc(maps.Keys(g.piles), standing.compare) {
			for race, err := range s.spill.read(g.piles[key]) {
				if !yield(race, err) || err != nil {
					return
				}
			}
		}
	}
}

// Close gives back the space of the temporary file.
func (s *Survey) Close() {
	if s.spill != nil && s.spill.file != nil {
		s.spill.file.Close()
	}
}

func (g *Group) suspicion() Difference { return suspicion(g.First[0].Differs&ofKind, g.Unpinned) }

// suspicion ranks a receive that may miss its probe's message beside those whose messages come from different paths.
func suspicion(differs Difference, unpinned bool) Difference {
	if unpinned {
		return differs | inPath
	}
	return differs
}
