package agent

import (
	"maps"
	"slices"
	"sync"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/branch"
	"unhang/session"
	"unhang/stat"
	"unhang/stat/follow"
)

// guardSearch finds the conditions that bear on a job's sites. The binaries are at hand only here.
type guardSearch struct {
	mutex   sync.Mutex
	found   branch.Guards
	stopped bool
}

// findGuards works while the stacks of a failure are sampled. The function that it returns stores what has been found by then.
func (j *job) findGuards(request protocol.Inspection) (store func()) {
	const longestDelay = 150 * time.Millisecond
	if request.Rounds == 0 || request.Outcome != session.Hung && request.Outcome != session.Crashed {
		return func() {}
	}
	search, done := &guardSearch{found: branch.Guards{}}, make(chan struct{})
	go func() {
		defer close(done)
		search.run(j)
	}()
	return func() {
		select {
		case <-done:
		case <-time.After(longestDelay):
		}
		piece := search.stop()
		j.agent.do(func() {
			if !j.closed && j.writer != nil {
				j.agent.store(func() error {
					return j.writer.ReplaceAnnex(branch.GuardsAnnex, map[int][]byte{j.members[0].number: piece})
				})
			}
		})
	}
}

func (s *guardSearch) run(j *job) {
	a := j.agent
	a.sites.settle()
	var sites []session.SiteID
	binaries := map[string]stat.Binary{}
	a.do(func() {
		sites = j.sitesByUrgency()
		for _, binary := range j.binaries {
			binaries[binary.Path()] = binary
		}
	})
	finder := follow.NewGuardFinder(a.sites.sampler, func(module string) (stat.Binary, bool) {
		binary, found := binaries[module]
		return binary, found
	})
	for _, id := range sites {
		site, _ := a.sites.find(id)
		if guards, known := finder.Guards(site.WholePath()); !s.add(id, guards, known) {
			return
		}
	}
}

// add reports whether the search goes on.
func (s *guardSearch) add(site session.SiteID, guards []branch.Guard, known bool) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known {
		s.found[site] = guards
	}
	return !s.stopped && len(s.found) < branch.MostGuardedSites
}

func (s *guardSearch) stop() (piece []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stopped = true
	return s.found.Encode()
}

// sitesByUrgency begins with those of the ranks' latest calls, since there may be no time for all.
func (j *job) sitesByUrgency() []session.SiteID {
	const few = 64
	sites := slices.Concat(slices.Collect(maps.Keys(j.sites)), slices.Collect(maps.Keys(j.unstoredSites)))
	if len(sites) <= few {
		return sites
	}
	urgency := map[session.SiteID]int{}
	for _, rank := range j.tracker.State().Ranks {
		for i, call := range rank.Recent {
			urgency[call.Site] = max(urgency[call.Site], i+1)
		}
	}
	slices.SortFunc(sites, func(a, b session.SiteID) int { return urgency[b] - urgency[a] })
	return sites
}
