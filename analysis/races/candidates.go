package races

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"unhang/session"
)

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
	Match
	Rival Send
	Count int // of the class's flips in this job; of a crowd's, only those that were weighed

	lateness    time.Duration
	allLateness float64
}

// Candidates returns one flip of each class in a good run, the most suspicious first. It adds the run's routes to the norm.
//
// The later a rival was sent, the rarer its order is by itself, and the likelier random is to choose it. Without random it is
// the latest of all, or where the messages differ in kind the first, which has the most time to do harm.
func (j *Job) Candidates(random *rand.Rand, norm Norm) ([]Candidate, error) {
	s := shortlist{random: random, byClass: map[Class]int{}}
	for w, err := range j.windows() {
		if err != nil {
			return nil, err
		}
		for c := range w.matches() {
			norm[w.routeOf(c)] = true
		}
		for race := range w.races() {
			s.add(w, race)
		}
	}
	slices.SortStableFunc(s.candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.Suspicion(), a.Suspicion()), cmp.Compare(a.Count, b.Count))
	})
	return s.candidates, nil
}

type shortlist struct {
	random     *rand.Rand
	candidates []Candidate
	byClass    map[Class]int
}

func (s *shortlist) add(w *window, race *race) {
	lines := w.job.lines
	class := Class{receive: lines[w.posted(race.choice).Site], Unpinned: race.unpinned}
	if took := w.took(race.choice); took != session.None {
		class.took = lines[w.At(took).Posted.Site]
	}
	for _, rival := range race.rivals {
		class.rival, class.Differs = lines[w.At(rival.send).Posted.Site], rival.differs
		at, found := s.byClass[class]
		if !found {
			at = len(s.candidates)
			s.candidates = append(s.candidates, Candidate{Class: class})
			s.byClass[class] = at
		}
		held := &s.candidates[at]
		lateness := max(w.At(rival.send).Began-w.choiceTime(race.choice), 0) + time.Microsecond
		held.Count++
		held.allLateness += float64(lateness)
		if !found || s.prefers(lateness, held) {
			held.Match, held.Rival, held.lateness = w.match(race.choice), w.send(rival.send), lateness
		}
	}
}

func (s *shortlist) prefers(lateness time.Duration, held *Candidate) bool {
	if s.random == nil {
		return held.Differs < inTag && lateness > held.lateness
	}
	return s.random.Float64()*held.allLateness < float64(lateness)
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
		add(candidate.Posted.Site)
		add(candidate.Rival.Site)
		if candidate.Took != Nothing {
			add(candidate.Took.Site)
		}
	}
	return addresses
}
