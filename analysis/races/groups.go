package races

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"unhang/internal/rankset"
	"unhang/session"
)

// Group is the races at one call site, and with call paths on one path to it.
type Group struct {
	Site  session.Site
	Races []Summary // the most suspicious first
	// Differs has all the ways in which its races' messages differ in kind.
	Differs  Difference
	Unpinned bool
}

// Summary is a race with only its strongest rival in full.
type Summary struct {
	Choice
	Rival
	Senders rankset.Set // of all rivals
}

// Ranks returns those that have the group's races.
func (g Group) Ranks() rankset.Set {
	ranks := make([]int, len(g.Races))
	for i, race := range g.Races {
		ranks[i] = int(race.Rank)
	}
	return rankset.Of(ranks...)
}

// HasPaths reports whether any site has a call path.
func (j *Job) HasPaths() bool {
	for _, site := range j.Sites {
		if len(site.Path) > 0 {
			return true
		}
	}
	return false
}

// Groups returns the job's races, the most suspicious group first. Of two that are alike, that is the smaller.
func (j *Job) Groups() []Group {
	var groups []Group
	var senders []int
	byLine := map[line]int{}
	for race := range j.Races() {
		site := j.Posted(race.Choice).Site
		at, found := byLine[j.lines[site]]
		if !found {
			at, groups = len(groups), append(groups, Group{Site: j.Sites[site]})
			byLine[j.lines[site]] = at
		}
		senders = senders[:0]
		for _, rival := range race.Rivals {
			senders = append(senders, int(rival.Send.Rank))
		}
		summary := Summary{race.Choice, race.Strongest(), rankset.Of(senders...)}
		g := &groups[at]
		g.Races, g.Differs, g.Unpinned = append(g.Races, summary), g.Differs|race.Differs()&ofKind, g.Unpinned || race.Unpinned
	}
	for _, g := range groups {
		slices.SortStableFunc(g.Races, func(a, b Summary) int { return cmp.Compare(b.Differs&ofKind, a.Differs&ofKind) })
	}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(suspicion(b.Races[0].Differs&ofKind, b.Unpinned), suspicion(a.Races[0].Differs&ofKind, a.Unpinned)), cmp.Compare(len(a.Races), len(b.Races)))
	})
	return groups
}

// suspicion ranks a receive that may miss its probe's message beside those whose messages come from different paths.
func suspicion(differs Difference, unpinned bool) Difference {
	if unpinned {
		return differs | inPath
	}
	return differs
}

// Class is what races have in common if flipping one says much about flipping the others. It holds across the sessions of one program.
type Class struct {
	receive, took, rival line
	Differs              Difference
	Unpinned             bool
}

// Suspicion is greater for a class whose flip is likelier to matter.
func (c Class) Suspicion() Difference { return suspicion(c.Differs, c.Unpinned) }

// Candidate is one flip of a class.
type Candidate struct {
	Class
	Choice Choice
	Send   session.Ref
	Count  int // of the class's flips in this job

	lateness    time.Duration
	allLateness float64
}

// Candidates returns one flip of each class, the most suspicious first.
//
// The later a rival was sent, the rarer its order is by itself, and the likelier random is to choose it. Without random it is
// the latest of all, or where the messages differ in kind the first, which has the most time to do harm.
func (j *Job) Candidates(random *rand.Rand) (candidates []Candidate) {
	byClass := map[Class]int{}
	for race := range j.Races() {
		class := Class{receive: j.lines[j.Posted(race.Choice).Site], Unpinned: race.Unpinned}
		if took := j.Took(race.Choice); took != session.None {
			class.took = j.lines[j.At(took).Posted.Site]
		}
		for _, rival := range race.Rivals {
			class.rival, class.Differs = j.lines[j.At(rival.Send).Posted.Site], rival.Differs
			at, found := byClass[class]
			if !found {
				at, candidates = len(candidates), append(candidates, Candidate{Class: class})
				byClass[class] = at
			}
			held := &candidates[at]
			lateness := max(j.At(rival.Send).Began-j.choiceTime(race.Choice), 0) + time.Microsecond
			held.Count, held.allLateness = held.Count+1, held.allLateness+float64(lateness)
			if !found || random == nil && class.Differs < inTag && lateness > held.lateness || random != nil && random.Float64()*held.allLateness < float64(lateness) {
				held.Choice, held.Send, held.lateness = race.Choice, rival.Send, lateness
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.Suspicion(), a.Suspicion()), cmp.Compare(a.Count, b.Count))
	})
	return candidates
}

// Addresses returns the return addresses and script lines of the racing calls and of their sends, the most suspicious first.
func (j *Job) Addresses(candidates []Candidate) (addresses []uint64) {
	add := func(id session.SiteID) {
		// Where the call is a function's last, the shim sees the address of that function's caller.
		path := j.Sites[id].CallPath()
		for _, frame := range path[max(0, len(path)-2):] {
			if address := cmp.Or(frame.Offset, uint64(frame.Line)); address != 0 && !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	for _, candidate := range candidates {
		add(j.Posted(candidate.Choice).Site)
		add(j.At(candidate.Send).Posted.Site)
		if took := j.Took(candidate.Choice); took != session.None {
			add(j.At(took).Posted.Site)
		}
	}
	return addresses
}
