package question

import (
	"cmp"
	"slices"

	"unhang/analysis/diagnosis"
	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
)

// A replay follows only a few ranks, and a search keeps only the last calls of each.
const (
	mostLegs     = 8
	mostSuspects = 3
	keptCalls    = 4096
)

// search looks up one lead.
type search struct {
	*reader
	lead                diagnosis.Lead
	site                line
	suspects, witnesses []int
	shared              map[session.CommID]bool
}

func newSearch(r *reader, lead diagnosis.Lead) *search {
	s := &search{reader: r, lead: lead, site: r.lineOf(lead.Site), shared: map[session.CommID]bool{}}
	s.suspects = nearest(lead.Suspects, lead.Suspects.First(), mostSuspects)
	s.witnesses = nearest(lead.Witnesses, lead.Suspects.First(), mostLegs)
	return s
}

// nearest returns the ranks whose numbers are closest to one. Those are the likeliest to have its role.
func nearest(ranks rankset.Set, to, most int) []int {
	all := slices.Collect(ranks.All())
	distance := func(rank int) int { return max(rank-to, to-rank) }
	slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	return all[:min(len(all), most)]
}

// isShared reports whether all the ranks of the search are in a communicator.
func (s *search) isShared(id session.CommID) bool {
	is, known := s.shared[id]
	if known {
		return is
	}
	if comm := s.Comm(id); comm != nil {
		isOutside := func(rank int) bool {
			return !slices.Contains(comm.Members, int32(rank)) && !slices.Contains(comm.Remote, int32(rank))
		}
		is = !slices.ContainsFunc(s.suspects, isOutside) && !slices.ContainsFunc(s.witnesses, isOutside)
	}
	s.shared[id] = is
	return is
}

// isOwed is for an operation at the lead's site.
func (s *search) isOwed(shape *journal.Shape) bool {
	return s.lead.Peer == journal.PeerNone || shape.Peer == s.lead.Peer || shape.Peer == journal.PeerAny
}

// stretch is the last calls of one thread of a rank, up to some point.
type stretch struct {
	rank  int
	calls []call
}

func (s stretch) last() call { return s.calls[len(s.calls)-1] }

// readUntil returns the stretch that ends with the first call for which isLast holds. If there is none, it ends with the journal.
func (s *search) readUntil(rank int, isLast func(call) bool) (read stretch, found bool) {
	read.rank = rank
	for c := range s.calls(rank) {
		if len(read.calls) == 2*keptCalls {
			read.calls = slices.Delete(read.calls, 0, keptCalls)
		}
		read.calls = append(read.calls, c)
		if found = isLast(c); found {
			break
		}
	}
	if len(read.calls) > 0 {
		thread := read.last().thread
		read.calls = slices.DeleteFunc(read.calls, func(c call) bool { return c.thread != thread })
	}
	return read, found
}

func (s *search) readAll(rank int) stretch {
	read, _ := s.readUntil(rank, func(call) bool { return false })
	return read
}

// course is a leg within a stretch. With to beyond its calls, the rank made no further one.
type course struct {
	stretch
	from, to int
}

// between returns the calls that do not belong to either end.
func (c course) between() []call { return c.calls[c.from+1 : c.to] }

// pair is a suspect and a witness that begin at the same line.
type pair struct{ suspect, witness course }

func (p pair) length() int { return len(p.suspect.between()) + len(p.witness.between()) }

// pairWith finds the common call that leaves the fewest between it and both ends. The witness's leg ends with its stretch.
func pairWith(suspect course, witness stretch) (best pair, found bool) {
	end := len(witness.calls) - 1
	places := map[place]int{}
	for i := range max(0, end) {
		places[witness.calls[i].place] = i
	}
	for suspect.from = suspect.to - 1; suspect.from >= 0; suspect.from-- {
		from, isCommon := places[suspect.calls[suspect.from].place]
		if !isCommon {
			continue
		}
		if p := (pair{suspect, course{witness, from, end}}); !found || p.length() < best.length() {
			best, found = p, true
		}
	}
	return best, found
}

// bestPair chooses the witness that has stayed with the suspect for longest.
func bestPair(suspect course, witnesses []stretch) (best pair, found bool) {
	for _, witness := range witnesses {
		if p, has := pairWith(suspect, witness); has && (!found || p.length() < best.length()) {
			best, found = p, true
		}
	}
	return best, found
}

// earlierSelf finds the time when the suspect was at its last call before, came there most alike, and went on differently.
func earlierSelf(suspect course) (best pair, found bool) {
	const longestLook = 32
	calls := suspect.calls
	suspect.from = suspect.to - 1
	longest := 0
	for from := suspect.from - 1; from >= 0; from-- {
		if wentAlike := suspect.to < len(calls) && calls[from+1].line == calls[suspect.to].line; wentAlike {
			continue
		}
		alike := 0
		for alike < min(longestLook, from+1) && calls[from-alike].line == calls[suspect.from-alike].line {
			alike++
		}
		if alike > longest {
			best, longest = pair{suspect, course{suspect.stretch, from, from + 1}}, alike
		}
	}
	return best, longest > 0
}

// ask makes the question of a pair. Of the further stretches of each side, it adds those that have the pair's common call.
func (s *search) ask(p pair, suspects []course, witnesses []stretch) *Question {
	q := &Question{Lead: s.lead, Suspects: []Leg{s.legOf(p.suspect, s.lead.End)}, Witnesses: []Leg{s.legOf(p.witness, nil)}}
	if s.isOneCallOfItsLine(p.suspect) {
		q.RoundIfLeft = cmp.Or(s.roundOf(p.suspect, p.witness, p.suspect), s.lead.Passes)
		q.RoundIfStayed = cmp.Or(s.roundOf(p.suspect, p.suspect, p.witness), s.lead.Passes)
	}
	if q.IsOwnWitness() {
		return q
	}
	common := p.suspect.calls[p.suspect.from].place
	add := func(legs []Leg, other course, end []stat.Frame) []Leg {
		other.from = slices.IndexFunc(other.calls[:other.to], func(c call) bool { return c.place == common })
		if other.from < 0 || other.rank == legs[0].Rank || len(q.Suspects)+len(q.Witnesses) == mostLegs {
			return legs
		}
		return append(legs, s.legOf(other, end))
	}
	for _, other := range suspects {
		q.Suspects = add(q.Suspects, other, s.lead.End)
	}
	for _, other := range witnesses {
		q.Witnesses = add(q.Witnesses, course{stretch: other, to: len(other.calls) - 1}, nil)
	}
	return q
}

func (s *search) legOf(c course, end []stat.Frame) Leg {
	leg := Leg{Rank: c.rank, From: s.public(c.calls[c.from]), End: end}
	if c.to < len(c.calls) {
		leg.To = s.public(c.calls[c.to])
	}
	return leg
}

func (s *search) public(c call) Call { return Call{c.number, c.name, s.Sites[c.site], c.nth, c.time} }

func hasLine(calls []call, wanted line) bool {
	return slices.ContainsFunc(calls, func(c call) bool { return c.line == wanted })
}
