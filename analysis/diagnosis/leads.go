package diagnosis

import (
	"cmp"
	"slices"

	"unhang/analysis/parting"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/trail"
	"unhang/session"
	"unhang/stat"
)

// Lead is a way in which a replay could take a finding further: some ranks did not do what others do.
// Package question looks it up in the journal, which may show that there is nothing to it.
type Lead struct {
	Kind                LeadKind
	Suspects, Witnesses rankset.Set
	// Site and Other are calls. The kinds say which.
	Site, Other session.SiteID
	// End is the path, outermost first, at which the first suspect exited, threw or was seen outside MPI. It is nil if it did none of these.
	End []stat.Frame
	// AwaitsMessage is true if the first suspect is stuck in a send or receive, and so may be a victim itself.
	AwaitsMessage bool

	// These are for Parted. Round counts from 0, and includes the Uncounted rounds that a rank has skipped without harm.
	Comm      session.CommID
	Round     int
	Uncounted map[int32]int
	Passes    int // through the loop that one side has left, or 0 if that is not known

	// These are for Omitted.
	Peer      int32 // PeerNone for a collective
	Certainty Certainty
}

// LeadKind says what the suspects did.
type LeadKind uint8

// The kinds of lead.
const (
	Parted     LeadKind = iota + 1 // they entered a round at Site, and the witnesses at Other
	Omitted                        // they did not make the call at Site
	Strayed                        // they ended up where no witness went. If Site is set, they made that call alone
	Looping                        // they stay in a loop, which they used to leave for Other
	NotANumber                     // they stay in a loop. If Site is set, that reduction keeps giving NaN
)

// Certainty says how well it is known that a call was due.
type Certainty uint8

// The certainties.
const (
	Possible Certainty = iota // a wildcard waits, which any sender could serve
	Likely                    // a rank waits for this very call
	Known                     // the suspect has also gone past it
)

// mostLeads bounds those of one sort, since each costs a pass over some ranks' journals.
const mostLeads = 16

// withLeads gives the first finding its leads, the most promising first.
func (j *job) withLeads(findings []Finding) []Finding {
	if len(findings) == 0 || findings[0].NamesCall || len(findings[0].Leads) > 0 {
		return findings
	}
	f := &findings[0]
	f.Leads = j.departureLeads(*f)
	if j.isStandstill(*f) || f.Kind == KindEarlyFinalize || f.Kind == KindNeverStarted {
		f.Leads = slices.Concat(f.Leads, j.messageLeads(*f), j.collectiveLeads(*f), j.strayLeads(*f), j.wildcardLeads())
	}
	return findings
}

func (j *job) partingLead(p *commParting) Lead {
	lead := Lead{Kind: Parted, Suspects: p.Odd.Ranks, Witnesses: p.Usual.Ranks, Site: p.odd.Site, Other: p.usual.Site, Comm: p.comm, Round: p.Round}
	if !p.Passed {
		lead.Uncounted = j.partings().uncounted[p.comm]
	}
	if isLoop := p.How == parting.LeftLoop || p.How == parting.StayedInLoop; isLoop && p.Count > 0 {
		lead.Passes = p.Passes
	}
	if suspect := j.rank(p.Odd.Ranks.First()); suspect != nil && p.roundsSince == 0 {
		lead.End = j.departurePath(suspect)
	}
	return lead
}

// loopLeads are for ranks that keep turning in one loop.
func loopLeads(loop *trail.Loop, ranks rankset.Set) []Lead {
	if loop.NotANumber != nil {
		return []Lead{{Kind: NotANumber, Suspects: ranks, Site: loop.NotANumber.Site}}
	}
	if loop.Exit != nil {
		return []Lead{{Kind: Looping, Suspects: ranks, Other: loop.Exit.Site}}
	}
	return []Lead{{Kind: NotANumber, Suspects: ranks}}
}

// departurePath is that of the exit, or of an exception that not all ranks have had.
func (j *job) departurePath(r *rank) []stat.Frame {
	hasNoException := func(other *rank) bool { return other.process.Exception.Type == "" }
	switch p := r.process; {
	case p.Exit.Site != 0 && j.exitsEarly(r):
		return j.Definitions.Sites[p.Exit.Site].WholePath()
	case p.Exception.Site != 0 && slices.ContainsFunc(j.ranks, hasNoException):
		return j.Definitions.Sites[p.Exception.Site].WholePath()
	}
	return nil
}

// departureLeads are for suspects that exited, threw, gave up or sit outside MPI. Any other crash is none: its line is the answer.
func (j *job) departureLeads(f Finding) []Lead {
	suspect := j.rank(f.Suspects.First())
	if f.Suspects.Empty() || suspect == nil || !suspect.process.Recorded {
		return nil
	}
	end := j.departurePath(suspect)
	switch {
	case f.Kind == KindOutsideMPI && suspect.posture == outside && suspect.activity().doing != stopped:
		end = suspect.activity().stack.Frames
	case f.Kind == KindCrash && suspect.hasGivenUp():
		end = suspect.activity().stack.Frames
	case f.Kind == KindEarlyExit, f.Kind == KindAbort:
	case end != nil && (f.Kind == KindCrash || f.Kind == KindEarlyFinalize || j.isStandstill(f)):
	default:
		return nil
	}
	return j.strayed(f.Suspects, end)
}

// hasGivenUp reports whether a crash is the program's own decision: an exception that nothing catches, or abort.
// An assertion is its own condition.
func (r *rank) hasGivenUp() bool {
	frames := r.activity().stack.Frames
	for i, frame := range frames {
		isOwnAbort := frame.Function == "abort" && i > 0 && frames[i-1].Kind == stat.Program
		if isOwnAbort || frame.Function == "__cxa_throw" {
			return true
		}
	}
	return false
}

func (j *job) strayed(suspects rankset.Set, end []stat.Frame) []Lead {
	witnesses := rankset.Range(0, len(j.ranks)-1).Minus(suspects)
	if witnesses.Empty() {
		return nil
	}
	return []Lead{{Kind: Strayed, Suspects: suspects, Witnesses: witnesses, End: end, AwaitsMessage: j.awaitsMessage(suspects.First())}}
}

func (j *job) awaitsMessage(rank int) bool {
	return slices.ContainsFunc(j.needsOf(only(rank)), func(n *need) bool { return n.reason == noMessage || n.reason == noReceive })
}

// strayLeads are for suspects that wait, or have finalized, where the others are not.
func (j *job) strayLeads(f Finding) []Lead {
	if f.Suspects.Empty() || f.Kind != KindCollectiveMissing && f.Kind != KindEarlyFinalize {
		return nil
	}
	// A finding also suspects whom the stray waits for. The stray is where the fewest are.
	crowds := map[string]int{}
	for _, r := range j.ranks {
		crowds[j.path(r.lastCall().Site)]++
	}
	suspect := slices.MinFunc(j.each(f.Suspects), func(a, b *rank) int {
		return cmp.Compare(crowds[j.path(a.lastCall().Site)], crowds[j.path(b.lastCall().Site)])
	})
	last := suspect.lastCall()
	hasBeenThere := func(u rankUse) bool { return u.First < last.Operation && j.path(u.Site) == j.path(last.Site) }
	if j.awaitsMessage(suspect.number) && slices.ContainsFunc(j.usesOf(suspect.number), hasBeenThere) {
		return nil // it only waits where it always does
	}
	return j.strayed(j.among(f.Suspects, func(r *rank) bool { return j.path(r.lastCall().Site) == j.path(last.Site) }), nil)
}

// omission is the lead of a rank that owes a call. Its witnesses have made that call more often.
func (j *job) omission(rank int, kind trail.UseKind, site session.SiteID, peer int32, certainty Certainty) Lead {
	calls := map[int]int64{}
	uses := j.usesAt(kind, site)
	for _, u := range uses {
		calls[u.rank] += u.Count
	}
	ahead := ranksOfUses(where(uses, func(u rankUse) bool { return calls[u.rank] > calls[rank] }))
	return Lead{Kind: Omitted, Suspects: only(rank), Witnesses: ahead, Site: site, Peer: peer, Certainty: certainty, AwaitsMessage: j.awaitsMessage(rank)}
}

// messageLeads are for the sends and receives that stuck ranks wait for.
func (j *job) messageLeads(f Finding) (leads []Lead) {
	const mostTried = 256
	needs := j.stuckExchanges()
	slices.SortStableFunc(needs, func(a, b *need) int { return trueFirst(f.Suspects.Contains(a.peer()), f.Suspects.Contains(b.peer())) })
	for _, n := range first(needs, mostTried) {
		usual, found := j.usualCounterpart(n)
		if !found {
			usual, found = j.similarCounterpart(n)
		}
		if !found || j.wasMisaddressed(n, usual.Site) {
			continue
		}
		if leads = append(leads, j.omission(n.peer(), n.counterpart(), usual.Site, int32(n.wait.rank), Likely)); len(leads) == mostLeads {
			break
		}
	}
	return leads
}

// wasMisaddressed reports whether the peer did make the call that a need lacks, with another tag, communicator or receiver.
func (j *job) wasMisaddressed(n *need, usual session.SiteID) bool {
	return n.reason == noMessage && slices.ContainsFunc(j.missesOf(n), func(m miss) bool {
		return m.flaw != otherSender && !m.innocent && j.path(m.message.Last.Site) == j.path(usual)
	})
}

// collectiveLeads are for the suspects that are missing from a collective.
func (j *job) collectiveLeads(f Finding) (leads []Lead) {
	for _, inside := range first(groupBy(j.stuckNeeds(notEntered), func(n *need) *round { return n.round }), mostLeads) {
		if absent := inside[0].round.missing.ranks.Intersect(f.Suspects); !absent.Empty() {
			leads = append(leads, j.omittedCollective(absent, inside, Likely))
		}
	}
	return leads
}

func (j *job) omittedCollective(absent rankset.Set, inside []*need, certainty Certainty) Lead {
	lead := j.omission(absent.First(), trail.Called, inside[0].operation.Site, journal.PeerNone, certainty)
	lead.Witnesses = lead.Witnesses.Intersect(waitersOf(inside))
	return lead
}

// wildcardLeads are for a receive from any rank. Each of its usual senders may be the one that owes the message.
func (j *job) wildcardLeads() (leads []Lead) {
	isWildcard := func(n *need) bool { return n.operation.Peer == journal.PeerAny && n.operation.Call.Kind() != mpi.Send }
	for _, n := range first(where(j.stuckNeeds(noMessage), isWildcard), 1) {
		const mostSenders = 16 * mostLeads // each costs a pass over its own journal alone
		for _, u := range first(where(j.allUses(trail.Sent), func(u rankUse) bool { return u.wouldMeet(n) }), mostSenders) {
			leads = append(leads, Lead{Kind: Omitted, Suspects: only(u.rank), Site: u.Site, Peer: u.Peer, Certainty: Possible})
		}
	}
	return leads
}
