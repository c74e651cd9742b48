package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"unhang/internal/rankset"
	"unhang/internal/smm"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
)

// Standing is ranks of a hung job that have come equally far.
type Standing struct {
	Ranks rankset.Set `json:"ranks"`
	// HoldsUp is true if the first finding suspects them. The others may be behind only because they wait.
	HoldsUp bool `json:"holds_up"`
	// Site is that of the call that they are in or made last.
	Site string `json:"site"`
	// Passes is how often they have made the call at Loop, which belongs to their latest loop. Without a loop it is 0.
	Loop   string `json:"loop,omitempty"`
	Passes uint64 `json:"passes"`
	// Where is such as "in MPI_Recv (a.c:9), with a loop count of 57 at MPI_Waitall (a.c:12)".
	Where string `json:"where"`

	Frame stat.Frame `json:"-"` // of Site
}

func (s Standing) String() string { return subject(s.Ranks, "is ", "are ") + s.Where }

// Standings orders the ranks of a hung job: those that hold it up, then the others, and in both the least progressed first.
// It is empty if all have come equally far, as they have once all have called MPI_Finalize.
func Standings(s *session.Session, stored *session.Job, models []*smm.Model) ([]Standing, error) {
	in, err := InputOf(s, stored)
	if err != nil {
		return nil, err
	}
	in.Models = nil
	findings := Diagnose(in)
	in.Models = models
	return newJob(in).standings(findings), nil
}

// leastProgressed narrows down the suspects of the first finding, where that has several and one loop tells them apart.
func (j *job) leastProgressed(findings []Finding) []Finding {
	if len(findings) == 0 || !slices.Contains([]string{KindDeadlock, KindOutsideMPI, KindStalled}, findings[0].Kind) {
		return nil
	}
	standings := j.standings(findings)
	if len(standings) == 0 || standings[0].Passes == 0 {
		return nil
	}
	least := standings[0]
	var behind rankset.Set
	var further []Standing
	for _, s := range standings {
		switch {
		case s.Loop != least.Loop:
		case s.Passes < least.Passes:
			return nil // a rank that only waits has come less far
		case s.Passes > least.Passes:
			further = append(further, s)
		case s.HoldsUp:
			behind = behind.Union(s.Ranks)
		}
	}
	if !slices.ContainsFunc(further, func(s Standing) bool { return s.HoldsUp }) {
		return nil
	}
	d := j.newDraft(KindLeastProgressed, behind)
	d.say("%s come least far in the loop with the call at %s: %s.", subject(behind, "has", "have"), least.Loop, words.Count(least.Passes, "round"))
	d.place(least.Frame, behind)
	for _, alike := range first(groupBy(further, func(s Standing) uint64 { return s.Passes }), mostLines) {
		var ranks rankset.Set
		for _, s := range alike {
			ranks = ranks.Union(s.Ranks)
			d.place(s.Frame, s.Ranks)
		}
		d.detail("%s made %d.", subject(ranks, "has", "have"), alike[0].Passes)
	}
	return []Finding{d.Finding}
}

// advance is how far one rank has come.
type advance struct {
	rank    int
	holdsUp bool
	stage   int
	passes  uint64    // through loop
	loop    smm.Place // the pace of its latest loop
	steps   uint64    // twice the calls that all ranks make alike, and one more once the last has returned
	at      smm.Place
	inCall  bool
}

func (a advance) compare(b advance) int {
	return cmp.Or(trueFirst(a.holdsUp, b.holdsUp), cmp.Compare(a.stage, b.stage), cmp.Compare(a.passes, b.passes), cmp.Compare(a.steps, b.steps))
}

func (j *job) standings(findings []Finding) (standings []Standing) {
	if !slices.ContainsFunc(j.ranks, not((*rank).hasCalledFinalize)) {
		return nil
	}
	course := courseOf(j.Models)
	var advances []advance
	for number, model := range j.Models {
		if r := j.rank(number); model != nil && r != nil && r.process.Recorded {
			a := course.advanceOf(model)
			a.rank, a.holdsUp = number, len(findings) > 0 && findings[0].Suspects.Contains(number)
			if i := slices.IndexFunc(r.waits, func(w *wait) bool { return w.Polling }); i >= 0 {
				a.at, a.inCall = smm.Place{ID: r.waits[i].Site, Call: r.waits[i].Call}, true
			}
			advances = append(advances, a)
		}
	}
	slices.SortStableFunc(advances, advance.compare)
	type key struct {
		advance
		atLine, loopLine string
	}
	groups := groupBy(advances, func(a advance) key {
		k := key{a, j.line(a.at.ID), j.line(a.loop.ID)}
		k.rank, k.at.ID, k.loop.ID = 0, 0, 0
		return k
	})
	if len(groups) < 2 {
		return nil
	}
	for _, alike := range groups {
		standings = append(standings, j.standingOf(alike))
	}
	return standings
}

func (j *job) standingOf(alike []advance) Standing {
	a, ranks := alike[0], ranksOf(alike, func(a advance) int { return a.rank })
	s := Standing{Ranks: ranks, HoldsUp: a.holdsUp, Frame: j.site(a.at.ID), Loop: j.line(a.loop.ID), Passes: a.passes}
	where := "past"
	if a.inCall {
		where = "in"
	}
	s.Site, s.Where = s.Frame.Site(), where+" "+withSite(a.at.Call.String(), s.Frame)
	if a.passes > 0 {
		s.Where += fmt.Sprintf(", with a loop count of %d", a.passes)
		if a.loop != a.at {
			s.Where += " at " + withSite(a.loop.Call.String(), j.site(a.loop.ID))
		}
	}
	return s
}
