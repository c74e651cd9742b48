package question

import "unhang/internal/mpi"

// isOneCallOfItsLine is false if the common call may be one of several that a library makes, so that its count is not one of rounds.
// mpi4py makes several for one that takes objects, and all have one path.
func (s *search) isOneCallOfItsLine(c course) bool {
	common := c.calls[c.from]
	site := s.Sites[common.site]
	if isPython := site.Module == ""; !isPython {
		return site.Library == "" || s.lead.Passes == 0
	}
	followsItsLike := c.from > 0 && c.calls[c.from-1].line == common.line
	return !followsItsLike || common.name.Is(mpi.Reduces|mpi.MovesNoData)
}

// next returns the line of the call after the common one, or -1.
func (c course) next() line {
	if c.from+1 == len(c.calls) {
		return -1
	}
	return c.calls[c.from+1].line
}

// roundOf counts back the times that the suspect went on as the one that stays does.
// The count holds if it ends where an earlier pass was left in the same way, or at the start of the run.
func (s *search) roundOf(suspect, stays, leaves course) int {
	common, round := suspect.calls[suspect.from], 1
	for i := suspect.from - 1; i >= 0; i-- {
		switch next := suspect.calls[i+1].line; {
		case suspect.calls[i].line != common.line:
		case stays.next() == leaves.next():
			return 0
		case next == stays.next():
			round++
		case next == leaves.next():
			return round
		default:
			return 0
		}
	}
	// Beyond the stretch, the counts must tell: the call that goes on has come once in each round, and the other never.
	beforeNext := func(c course) int { return c.calls[c.from+1].nth - 1 }
	isOnePass := round == common.nth || leaves.next() >= 0 && stays.next() >= 0 && beforeNext(leaves) == 0 && beforeNext(stays) == common.nth
	if !isOnePass || s.isCapped() || common.nth == 1 {
		return 0
	}
	return common.nth
}
