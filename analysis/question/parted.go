package question

import (
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// parted is for ranks that entered one round of collectives from different lines.
func (s *search) parted() *Question {
	var suspects []course
	for _, read := range s.readToRound(s.suspects, s.lead.Site) {
		suspects = append(suspects, course{stretch: read, to: len(read.calls) - 1})
	}
	if len(suspects) == 0 {
		return nil
	}
	witnesses := s.readToRound(s.witnesses, s.lead.Other)
	p, found := bestPair(suspects[0], witnesses)
	if !found || hasOwnRole(p.suspect) {
		// The branch that gave each its role explains nothing.
		p, found = earlierSelf(suspects[0])
	}
	if !found {
		return nil
	}
	for _, rank := range s.laggards() {
		if read, gotThere := s.readUntil(rank, func(c call) bool { return c.before > s.lead.Round }); !gotThere && len(read.calls) > 0 {
			witnesses = slices.Insert(witnesses, 0, read)
		}
	}
	return s.ask(p, suspects, witnesses)
}

// laggards are on neither side, as a neighbour that waits for the suspect's message. A replay tells which way they went.
func (s *search) laggards() []int {
	comm := s.Comm(s.lead.Comm)
	if comm == nil {
		return nil
	}
	members := make([]int, len(comm.Members))
	for i, rank := range comm.Members {
		members[i] = int(rank)
	}
	members = slices.DeleteFunc(members, func(rank int) bool { return rank < 0 })
	return nearest(rankset.Of(members...).Minus(s.lead.Suspects.Union(s.lead.Witnesses)), s.suspects[0], mostLegs)
}

// readToRound leaves out the ranks whose journal does not have that call.
func (s *search) readToRound(ranks []int, site session.SiteID) (stretches []stretch) {
	wanted := s.lineOf(site)
	isIt := func(c call) bool { return c.before == s.lead.Round && c.line == wanted }
	for _, rank := range ranks {
		if read, found := s.readUntil(rank, func(c call) bool { return isIt(c) || c.before > s.lead.Round }); found && isIt(read.last()) {
			stretches = append(stretches, read)
		}
	}
	return stretches
}

// hasOwnRole reports whether a rank has met the others again and again from a line of its own, as a manager does.
func hasOwnRole(c course) bool {
	seen := map[line]bool{}
	for _, between := range c.between() {
		if between.isShared && seen[between.line] {
			return true
		}
		seen[between.line] = true
	}
	return false
}

// strayed is for a rank that ended up where no other went: at an exit, outside MPI, or in a call of its own.
func (s *search) strayed() *Question {
	var suspects []course
	for _, rank := range s.suspects {
		if c, found := s.strayCourse(rank); found {
			suspects = append(suspects, c)
		}
	}
	if len(suspects) == 0 || suspects[0].rank != s.suspects[0] {
		return nil
	}
	suspect := suspects[0]
	witnesses := s.readPast(suspect)
	p, found := bestPair(suspect, witnesses)
	if !found || len(p.suspect.between()) > 0 {
		// If its last calls were its own habit, only its own earlier rounds come that close.
		if own, has := earlierSelf(suspect); has {
			p, found = own, true
		}
	}
	if !found {
		return nil
	}
	return s.ask(p, suspects, witnesses)
}

func (s *search) strayCourse(rank int) (c course, found bool) {
	if s.lead.Site != 0 {
		c.stretch, found = s.readUntil(rank, s.callsLibraryAtSite)
		c.to = len(c.calls) - 1
		return c, found
	}
	c.stretch = s.readAll(rank)
	if len(c.calls) == 0 {
		return c, false
	}
	if c.to = len(c.calls); s.endsInCall(rank, c.last()) {
		c.to--
	}
	return c, true
}

// callsLibraryAtSite holds for each of the MPI calls that a library makes for the user's line.
func (s *search) callsLibraryAtSite(c call) bool {
	own, lead := s.Sites[c.site], s.Sites[s.lead.Site]
	return own.Line == lead.Line && own.File == lead.File
}

// endsInCall is false for a rank that has come back from its last call, and gone on in its own code.
func (s *search) endsInCall(rank int, last call) bool {
	if last.name.Kind() == mpi.End {
		return true
	}
	moment, err := s.job.Moment()
	if err != nil {
		s.err = err
		return false
	}
	for _, thread := range moment.State.Ranks[rank].Threads {
		if slices.ContainsFunc(thread.Inside, func(inside session.Event) bool { return inside.Operation == last.number }) {
			return true
		}
	}
	return false
}

// readPast takes each witness to the first collective that the suspect did not get to, since the branch must lie before that.
// It leaves out those that only went where the suspect did.
func (s *search) readPast(suspect course) (witnesses []stretch) {
	entered := map[session.CommID]int{}
	for _, c := range suspect.calls[:suspect.to] {
		entered[c.comm] = c.round
	}
	isWholeRun := suspect.calls[0].number == 1
	isPast := func(c call) bool {
		rounds, isKnown := entered[c.comm]
		return c.isShared && c.round > rounds && (isKnown || isWholeRun)
	}
	for _, rank := range s.witnesses {
		read, _ := s.readUntil(rank, isPast)
		if len(read.calls) > 0 && !keepsUp(read, suspect) {
			witnesses = append(witnesses, read)
		}
	}
	return witnesses
}

// keepsUp reports whether a witness has made the call that the suspect ends in, or has stopped at one that the suspect got past.
func keepsUp(witness stretch, suspect course) bool {
	if slices.ContainsFunc(suspect.calls, func(c call) bool { return c.place == witness.last().place }) {
		return true
	}
	return suspect.to < len(suspect.calls) && slices.ContainsFunc(witness.calls, func(c call) bool { return c.place == suspect.calls[suspect.to].place })
}

// looping is for a rank that stays in a loop. Its witness is the last time that it left that loop.
func (s *search) looping() *Question {
	rank, exit := s.suspects[0], s.lineOf(s.lead.Other)
	var lastExit uint64
	for c := range s.calls(rank) {
		if c.line == exit {
			lastExit = c.number
		}
	}
	left, found := s.readUntil(rank, func(c call) bool { return c.number == lastExit })
	if !found || len(left.calls) < 2 {
		return nil
	}
	witness := course{left, len(left.calls) - 2, len(left.calls) - 1}
	stays := s.readAll(rank)
	for from := len(stays.calls) - 2; from >= 0 && stays.calls[from].number > lastExit; from-- {
		if stays.calls[from].line == left.calls[witness.from].line {
			return s.ask(pair{course{stays, from, from + 1}, witness}, nil, nil)
		}
	}
	return nil
}
