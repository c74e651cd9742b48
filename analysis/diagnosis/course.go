package diagnosis

import (
	"cmp"

	"unhang/internal/mpi"
	"unhang/internal/smm"
)

// course is the way through the program that most ranks take: its outermost loops and the calls between, as stages.
type course struct {
	marks map[smm.Place]mark
	paces map[int]smm.Place // for each loop, the call whose count says best how far a rank is
}

// mark is a call on the course.
type mark struct {
	stage int
	// alike is false if ranks differ in its count for other reasons than progress, as by their number of neighbours.
	alike bool
}

// usage is how the ranks that have reached a site differ in their calls of it.
type usage struct {
	ranks       int
	least, most uint64
}

// disagreement is small for a site that all ranks call often and equally often.
func (u usage) disagreement() float64 { return float64(u.most-u.least+1) / float64(u.most) }

func courseOf(models []*smm.Model) course {
	models = where(models, func(m *smm.Model) bool { return m != nil })
	usages := map[smm.Place]usage{}
	for _, m := range models {
		for site, calls := range m.Calls() {
			u := usages[m.Sites[site].Place]
			usages[m.Sites[site].Place] = usage{u.ranks + 1, min(cmp.Or(u.least, calls), calls), max(u.most, calls)}
		}
	}
	common := func(s smm.Site) bool { return 2*usages[s.Place].ranks > len(models) }
	guide, longest := &smm.Model{}, 0
	for _, m := range models {
		if length := len(where(m.Sites, common)); length > longest {
			guide, longest = m, length
		}
	}
	c, stages := course{map[smm.Place]mark{}, map[int]smm.Place{}}, guide.Stages()
	for i, site := range guide.Sites {
		u := usages[site.Place]
		pace, found := c.paces[stages[i]]
		best := usages[pace]
		better := cmp.Or(cmp.Compare(best.ranks, u.ranks), trueFirst(!site.Call.Is(mpi.Polls), !pace.Call.Is(mpi.Polls)), cmp.Compare(u.disagreement(), best.disagreement())) < 0
		if common(site) && u.most > 1 && (!found || better) {
			c.paces[stages[i]] = site.Place
		}
	}
	for i, site := range guide.Sites {
		if u, pace := usages[site.Place], usages[c.paces[stages[i]]]; common(site) {
			c.marks[site.Place] = mark{stages[i], u.most-u.least <= pace.most-pace.least+1 && (u.ranks >= pace.ranks || u.most == 1)}
		}
	}
	return c
}

func (c course) advanceOf(m *smm.Model) advance {
	a := advance{at: m.Sites[m.Last.Site].Place, inCall: m.Last.InCall}
	if !a.inCall {
		a.steps++
	}
	calls, loopStage := m.Calls(), -1
	for i, site := range m.Sites {
		mark, onCourse := c.marks[site.Place]
		if !onCourse {
			continue
		}
		if a.stage = max(a.stage, mark.stage); mark.alike {
			a.steps += 2 * calls[i]
		}
		if c.paces[mark.stage] == site.Place && mark.stage > loopStage {
			a.loop, a.passes, loopStage = site.Place, calls[i], mark.stage
		}
	}
	// A rank that has a loop to itself, as a manager does, counts the call that it stands at.
	if a.passes == 0 && calls[m.Last.Site] > 1 {
		a.loop, a.passes = a.at, calls[m.Last.Site]
	}
	return a
}
