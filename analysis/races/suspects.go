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

// Learn adds those of a good run.
func (n Norm) Learn(j *Job) {
	for _, choice := range j.Matches() {
		n[j.routeOf(choice)] = true
	}
}

func (j *Job) routeOf(choice Choice) Route {
	return Route{j.lines[j.At(j.Took(choice)).Posted.Site], j.lines[j.Posted(choice).Site]}
}

// Matches returns the wildcards that took a message, in the order in which they did.
func (j *Job) Matches() (choices []Choice) {
	for rank := range j.Ranks {
		for index := range j.Ranks[rank].Wildcards() {
			if choice := (Choice{Ref: session.Ref{Rank: int32(rank), Index: index}}); j.Took(choice) != session.None && !j.carried(choice.Ref) {
				choices = append(choices, choice)
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b Choice) int { return cmp.Compare(j.choiceTime(a), j.choiceTime(b)) })
	return choices
}

// choiceTime is when both the receive and its message were there.
func (j *Job) choiceTime(choice Choice) (when time.Duration) {
	if operations := j.Ranks[choice.Rank].Operations; len(operations) > 0 {
		when = operations[min(int(choice.Index), len(operations)-1)].Began
	}
	if send := j.Took(choice); send != session.None {
		when = max(when, j.At(send).Began)
	}
	return when
}

// Suspect is a match of a failed run, with what might have been instead.
type Suspect struct {
	Choice
	// Instead is another message, or None for finding nothing.
	Instead session.Ref
	signs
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
func (s Suspect) stands() bool { return s.unknown || s.ahead || s.odd }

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
func (j *Job) Suspects(norm Norm) (suspects []Suspect) {
	kinds, matches := j.newKinds(), j.Matches()
	habitOf := func(choice Choice, send session.Ref) habit {
		kind := kinds.of(send)
		return habit{j.lines[j.Posted(choice).Site], kind.path, kind.prelude, kind.tag}
	}
	habits, bySigns := map[habit]int{}, map[signs]int{}
	for _, choice := range matches {
		habits[habitOf(choice, j.Took(choice))]++
	}
	consider := func(choice Choice, rival Rival) {
		s, took, place := Suspect{Choice: choice, Instead: rival.Send}, j.Took(choice), j.place(choice)
		s.Route, s.differs, s.nothing = j.routeOf(choice), rival.Differs, rival.Send == session.None
		s.unknown, s.ahead = len(norm) > 0 && !norm[s.Route], kinds.isAhead(kinds.of(took), place)
		if !s.nothing {
			s.ahead = s.ahead && rival.Differs&inPhase != 0
			s.odd = habits[habitOf(choice, took)] < habits[habitOf(choice, rival.Send)]
		}
		// The first step off the known routes causes the others. Otherwise the last is nearest to the failure.
		if at, found := bySigns[s.signs]; !found && (!s.nothing || s.stands()) {
			bySigns[s.signs], suspects = len(suspects), append(suspects, s)
		} else if found && s.unknown == (j.choiceTime(choice) < j.choiceTime(suspects[at].Choice)) {
			suspects[at] = s
		}
	}
	for race := range j.Races() {
		for _, rival := range race.Rivals {
			if j.Took(race.Choice) != session.None {
				consider(race.Choice, rival)
			}
		}
	}
	for _, choice := range matches {
		if j.mayFindNothing(choice) {
			consider(choice, Rival{Send: session.None})
		}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(j.choiceTime(b.Choice), j.choiceTime(a.Choice)))
	})
	return suspects
}

// mayFindNothing is true for a probe that is polled, and for a receive that can be cancelled.
func (j *Job) mayFindNothing(choice Choice) bool {
	return j.Posted(choice).Call.Is(mpi.Polls | mpi.Nonblocking)
}

// Undoings returns the ways to undo one match, those that differ the most first.
func (j *Job) Undoings(choice Choice) (suspects []Suspect) {
	f, route := finder{Job: j, kinds: j.newKinds(), rank: choice.Rank}, j.routeOf(choice)
	race := Race{Choice: choice}
	for _, send := range f.contest().AppendAlternatives(nil, choice.Index) {
		suspects = append(suspects, Suspect{choice, send, signs{Route: route, differs: f.kinds.compare(race, send)}})
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.differs, a.differs) })
	if j.mayFindNothing(choice) {
		suspects = append(suspects, Suspect{choice, session.None, signs{Route: route, nothing: true}})
	}
	return suspects
}

// Undo plans a replay without a suspect's match.
func (j *Job) Undo(s Suspect) (*Plan, error) {
	if s.Instead == session.None {
		return j.withhold(s.Choice)
	}
	return j.Flip(s.Choice, s.Instead.Rank)
}

// same returns the operation that has another run's number and site, or None. Up to a flip, that is the same operation.
func (j *Job) same(other *Job, ref session.Ref) session.Ref {
	same := j.numbered(ref.Rank, other.number(ref))
	if same == session.None {
		return session.None
	}
	if a, b := j.At(same).Posted, other.At(ref).Posted; a.Site != b.Site || a.Peer != b.Peer || a.Tag != b.Tag {
		return session.None
	}
	return same
}

// Culprit describes a suspect. Good, unless nil, is a run in which its match was undone.
func (j *Job) Culprit(s Suspect, good *Job, evidence session.Evidence) *session.Culprit {
	posted, took := j.Posted(s.Choice), j.Took(s.Choice)
	c := &session.Culprit{
		Job: j.Stored.Number, Rank: int(s.Rank), N: j.Receive(s.Choice), Call: j.Describe(*posted), Site: j.Sites[posted.Site],
		Took: j.Message(took), Evidence: evidence,
	}
	if s.Instead != session.None {
		c.Instead = new(j.Message(s.Instead))
	}
	if good == nil {
		return c
	}
	if same := good.same(j, s.Ref); c.Instead == nil && same != session.None && good.At(same).Partner != session.None && good.At(same).Partner.Rank != took.Rank {
		c.Instead = new(good.Message(good.At(same).Partner))
	}
	if send := good.same(j, took); send != session.None && good.At(send).Partner != session.None {
		c.Meant = new(good.Sites[good.At(good.chooserOf(send)).Posted.Site])
	}
	return c
}
