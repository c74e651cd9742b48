package races

import (
	"cmp"
	"slices"
	"time"

	"unhang/internal/mpi"
	"unhang/session"
)

// Route is where a message was sent and where a wildcard matched it.
type Route struct{ send, receive line }

// Norm has the routes that good runs are known to use.
type Norm map[Route]bool

func (w *window) routeOf(c choice) Route {
	return Route{w.job.lines[w.At(w.took(c)).Posted.Site], w.job.lines[w.posted(c).Site]}
}

// Suspect is a match of a failed run, with what might have been instead.
type Suspect struct {
	Match
	// Instead is another message, or Nothing for finding none.
	Instead Send
	signs

	time           time.Duration
	receivesBefore uint64
}

// signs are the reasons to doubt a match, the weightiest first. Matches with the same signs count as one suspect.
type signs struct {
	Route
	unknown bool // no good run has its route
	ahead   bool // its message is from a later phase than its receiver, and the other is not
	odd     bool // the receive mostly takes messages of the other's kind
	differs Difference
	nothing bool
}

// stands reports whether a suspect stands out, rather than being one race of many.
func (s signs) stands() bool { return s.unknown || s.ahead || s.odd }

// Differs reports whether it stands out, or at least had a choice between messages of different kinds.
func (s Suspect) Differs() bool { return s.stands() || s.differs != 0 }

func (s signs) weight() (weight int) {
	for _, sign := range []bool{s.unknown, s.ahead, s.odd, !s.nothing} {
		if weight <<= 1; sign {
			weight |= 1
		}
	}
	return weight<<8 | int(s.differs)
}

// habit is a kind of message at a receive.
type habit struct {
	receive, path, prelude line
	tag                    int32
}

// Suspects returns the matches that may have made a run fail, the likeliest first. The norm may be empty.
func (j *Job) Suspects(norm Norm) ([]Suspect, error) {
	search := newSuspectSearch(norm)
	for w, err := range j.windows() {
		if err != nil {
			return nil, err
		}
		search.add(w)
	}
	return search.ranked(), nil
}

// suspectSearch judges each match by the habits up to the end of its window.
type suspectSearch struct {
	norm     Norm
	habits   map[habit]int
	bySigns  map[signs]int
	suspects []Suspect
}

func newSuspectSearch(norm Norm) *suspectSearch {
	return &suspectSearch{norm: norm, habits: map[habit]int{}, bySigns: map[signs]int{}}
}

func (k *kinds) habitOf(c choice, send session.Ref) habit {
	kind := k.of(send)
	return habit{k.job.lines[k.posted(c).Site], kind.path, kind.prelude, kind.tag}
}

func (s *suspectSearch) add(w *window) {
	const mostHabits = 1 << 16 // there are more only if tags keep changing, and then they are no habits
	if len(s.habits) > mostHabits {
		clear(s.habits)
	}
	kinds, matches := w.newKinds(), w.matchesByTime()
	for _, c := range matches {
		s.habits[kinds.habitOf(c, w.took(c))]++
	}
	for race := range w.races() {
		for _, rival := range race.rivals {
			if w.took(race.choice) != session.None {
				s.consider(kinds, race.choice, rival)
			}
		}
	}
	for _, c := range matches {
		if w.mayFindNothing(c) {
			s.consider(kinds, c, rival{send: session.None})
		}
	}
}

func (s *suspectSearch) consider(k *kinds, c choice, other rival) {
	took := k.took(c)
	seen := signs{Route: k.routeOf(c), differs: other.differs, nothing: other.send == session.None}
	seen.unknown = len(s.norm) > 0 && !s.norm[seen.Route]
	seen.ahead = k.isAhead(k.of(took), k.place(c))
	if !seen.nothing {
		seen.ahead = seen.ahead && other.differs&inPhase != 0
		seen.odd = s.habits[k.habitOf(c, took)] < s.habits[k.habitOf(c, other.send)]
	}
	// The first step off the known routes causes the others. Otherwise the last is nearest to the failure.
	if at, found := s.bySigns[seen]; !found && (!seen.nothing || seen.stands()) {
		s.bySigns[seen] = len(s.suspects)
		s.suspects = append(s.suspects, k.suspect(c, other.send, seen))
	} else if found && seen.unknown == (k.choiceTime(c) < s.suspects[at].time) {
		s.suspects[at] = k.suspect(c, other.send, seen)
	}
}

func (w *window) suspect(c choice, instead session.Ref, seen signs) Suspect {
	return Suspect{w.match(c), w.send(instead), seen, w.choiceTime(c), w.Ranks[c.Rank].ReceivesBefore(w.place(c))}
}

func (s *suspectSearch) ranked() []Suspect {
	slices.SortStableFunc(s.suspects, func(a, b Suspect) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(b.time, a.time))
	})
	return s.suspects
}

// mayFindNothing is true for a probe that is polled, and for a receive that can be cancelled.
func (w *window) mayFindNothing(c choice) bool {
	return w.posted(c).Call.Is(mpi.Polls | mpi.Nonblocking)
}

// Undoings returns the ways to undo one match, those that differ the most first. A choice that took nothing has none.
func (j *Job) Undoings(match Choice) (suspects []Suspect, err error) {
	w, c, err := j.locate(match)
	if err != nil || w.took(c) == session.None {
		return nil, err
	}
	kinds, route := w.newKinds(), w.routeOf(c)
	for _, send := range w.appendAlternatives(nil, w.Ranks[c.Rank].Contest(), c) {
		suspects = append(suspects, w.suspect(c, send, signs{Route: route, differs: kinds.compare(c, send)}))
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.differs, a.differs) })
	if w.mayFindNothing(c) {
		suspects = append(suspects, w.suspect(c, session.None, signs{Route: route, nothing: true}))
	}
	return suspects, nil
}

// Undo plans a replay without a suspect's match.
func (j *Job) Undo(s Suspect) (*Plan, error) {
	w, c, err := j.locate(s.Choice)
	if err != nil {
		return nil, err
	}
	if s.Instead == Nothing {
		return w.withhold(c)
	}
	return w.flip(c, s.Instead.Rank)
}

// partnerOf returns the other end of the operation that has another run's number, site and tag, or None.
// Up to a flip, that is the same operation.
func (j *Job) partnerOf(rank int32, number uint64, like *session.Shape) (*window, session.Ref) {
	if int(rank) >= j.Stored.Ranks {
		return nil, session.None
	}
	w, err := j.firstWindow(func(w *window) bool {
		same := w.Numbered(rank, number)
		return same != session.None && w.showsMatch(same)
	})
	if err != nil || w.Numbered(rank, number) == session.None {
		return nil, session.None // it only adds to a description
	}
	same := w.At(w.Numbered(rank, number))
	if a := same.Posted; a.Site != like.Site || a.Peer != like.Peer || a.Tag != like.Tag {
		return nil, session.None
	}
	return w, same.Partner
}

// Culprit describes a suspect. Good, unless nil, is a run in which its match was undone.
func (j *Job) Culprit(s Suspect, good *Job, evidence session.Evidence) *session.Culprit {
	c := &session.Culprit{
		Job: j.Stored.Number, Rank: int(s.Rank), N: s.N, Call: j.Describe(s.Posted), Site: j.Sites[s.Posted.Site],
		Took: j.Message(s.Took), Evidence: evidence,
	}
	if s.Instead != Nothing {
		c.Instead = new(j.Message(s.Instead))
	}
	if good == nil {
		return c
	}
	if c.Instead == nil {
		if w, send := good.partnerOf(s.Rank, s.Operation, &s.Posted); send != session.None && send.Rank != s.Took.Rank {
			c.Instead = new(w.Message(send))
		}
	}
	sent := session.Shape{Site: s.Took.Site, Peer: s.Rank, Tag: s.Took.Tag}
	if w, receive := good.partnerOf(s.Took.Rank, s.Took.Operation, &sent); receive != session.None {
		c.Meant = new(good.Sites[w.At(w.finderOf(receive)).Posted.Site])
	}
	return c
}
