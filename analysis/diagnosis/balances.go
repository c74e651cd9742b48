package diagnosis

import (
	"fmt"
	"maps"
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/trail"
	"unhang/internal/wording"
	"unhang/internal/words"
	"unhang/session"
)

// exchange is all the v and w collectives of one pattern on one communicator.
type exchange struct {
	comm    session.CommID
	pattern mpi.Pattern
}

// ledger is one rank's balances in an exchange, one for each site.
type ledger []trail.Balance

func (l ledger) calls() (calls int64) {
	for _, b := range l {
		calls += b.Calls
	}
	return calls
}

func (l ledger) with(peer int) (sum trail.Amounts) {
	for _, b := range l {
		if amounts := b.Peers[int32(peer)]; amounts != nil {
			sum = trail.Amounts{Sent: sum.Sent + amounts.Sent, Expected: sum.Expected + amounts.Expected, Negative: min(sum.Negative, amounts.Negative)}
		}
	}
	return sum
}

// imbalance is two ranks that disagree on what goes from one to the other.
type imbalance struct {
	sender, receiver int
	sends, receives  ledger
}

func (i imbalance) sent() int64     { return i.sends.with(i.receiver).Sent }
func (i imbalance) expected() int64 { return i.receives.with(i.sender).Expected }

// unbalancedCounts is the cause of a standstill in or after a collective whose per-peer counts disagree.
func (j *job) unbalancedCounts(symptom Finding) *draft {
	if d := j.negativeCount(); d != nil {
		return d
	}
	found := j.imbalances()
	if len(found) == 0 {
		return nil
	}
	// An imbalance that both ranks got past does not explain why others wait elsewhere.
	isHeldUp := func(rank int, l ledger) bool {
		return j.ranks[rank].lastCall().Call == l[0].Call || slices.ContainsFunc(j.ranks[rank].Pending, func(e session.Event) bool { return e.Call == l[0].Call })
	}
	i := slices.IndexFunc(found, func(i imbalance) bool { return isHeldUp(i.receiver, i.receives) || isHeldUp(i.sender, i.sends) })
	if i < 0 && symptom.Kind != KindStalled && !j.diedInMPI(symptom) {
		return nil
	}
	return j.describeImbalances(found[max(i, 0)], found)
}

func (j *job) imbalances() (found []imbalance) {
	ledgers := map[int]map[exchange]ledger{}
	for rank, balances := range j.Summary.Balances {
		ledgers[rank] = map[exchange]ledger{}
		for _, b := range balances {
			key := exchange{b.Comm, b.Call.Definition().Pattern}
			ledgers[rank][key] = append(ledgers[rank][key], b)
		}
	}
	for _, r := range j.ranks {
		for _, b := range j.Summary.Balances[r.number] {
			key := exchange{b.Comm, b.Call.Definition().Pattern}
			for _, peer := range slices.Sorted(maps.Keys(b.Peers)) {
				own, other := ledgers[r.number][key], ledgers[int(peer)][key]
				if j.rank(int(peer)) == nil || int(peer) == r.number || !j.areComparable(key, own, other) {
					continue
				}
				for _, i := range []imbalance{{r.number, int(peer), own, other}, {int(peer), r.number, other, own}} {
					isKnown := slices.ContainsFunc(found, func(known imbalance) bool { return known.sender == i.sender && known.receiver == i.receiver })
					if i.sent() != i.expected() && !isKnown && len(found) < mostPlaces {
						found = append(found, i)
					}
				}
			}
		}
	}
	return found
}

// areComparable reports whether two ranks have summed up the same calls. Those on freed communicators are known to be only at the end.
func (j *job) areComparable(key exchange, a, b ledger) bool {
	if len(a) == 0 || len(b) == 0 || slices.ContainsFunc(slices.Concat(a, b), func(b trail.Balance) bool { return b.Unknown }) {
		return false
	}
	if key.comm == 0 {
		return j.Moment.Outcome == session.Finished && j.allFreedAlike(key.pattern)
	}
	return a.calls() == b.calls()
}

// allFreedAlike is false if some rank has kept a communicator that others may have freed, whose sums then lie apart.
func (j *job) allFreedAlike(pattern mpi.Pattern) bool {
	for _, balances := range j.Summary.Balances {
		for _, b := range balances {
			if series := j.series[b.Comm]; b.Comm != 0 && b.Call.Definition().Pattern == pattern && (series == nil || series.Freed > 0) {
				return false
			}
		}
	}
	return true
}

func (j *job) describeImbalances(i imbalance, all []imbalance) *draft {
	d := j.newDraft(KindCollectiveMismatch, j.setOf(int32(i.sender), int32(i.receiver)))
	d.NamesCall = true
	d.Proven = true
	sends, receives := j.guiltySites(i)
	call := j.callAt(session.Shape{Call: receives.Call, Site: receives.Site})
	if j.path(sends.Site) == j.path(receives.Site) {
		i.sends, i.receives = j.atPath(i.sends, sends), j.atPath(i.receives, receives)
	}
	if calls := i.receives.calls(); calls > 1 {
		d.say("The counts of %s disagree: in %s together, %s.", call, words.Count(calls, "call"), i)
	} else {
		d.say("The counts of %s disagree: %s.", call, i)
	}
	d.place(j.site(sends.Site), only(i.sender))
	d.place(j.site(receives.Site), only(i.receiver))
	for _, other := range first(where(all, func(o imbalance) bool { return o.sender != i.sender || o.receiver != i.receiver }), mostLines) {
		d.detail("Likewise, %s.", other)
	}
	d.detail("MPI demands that each count to send equals the count that its receiver names. A library may hang on a difference, or leave data out.")
	return d
}

func (i imbalance) String() string {
	return fmt.Sprintf("rank %d expects %s from rank %d, which sends %s", i.receiver, exactly(i.expected()), i.sender, exactly(i.sent()))
}

// exactly does not round, since two sizes that differ must not read alike.
func exactly(bytes int64) string {
	if bytes < 1<<10 {
		return wording.Size(bytes)
	}
	return words.Count(bytes, "byte")
}

// guiltySites returns a line at which both ranks call and disagree, or else the last of each.
func (j *job) guiltySites(i imbalance) (sends, receives trail.Balance) {
	for _, b := range i.receives {
		own := imbalance{i.sender, i.receiver, j.atPath(i.sends, b), j.atPath(i.receives, b)}
		if own.sends.calls() == own.receives.calls() && own.sent() != own.expected() {
			return own.sends[0], b
		}
	}
	return i.sends[len(i.sends)-1], i.receives[len(i.receives)-1]
}

func (j *job) atPath(l ledger, at trail.Balance) ledger {
	return where(l, func(b trail.Balance) bool { return j.path(b.Site) == j.path(at.Site) })
}

// negativeCount finds a per-peer count below zero, which mostly is a size that has overflowed.
func (j *job) negativeCount() *draft {
	for _, r := range j.ranks {
		for _, b := range j.Summary.Balances[r.number] {
			for _, peer := range slices.Sorted(maps.Keys(b.Peers)) {
				if amounts := b.Peers[peer]; amounts != nil && amounts.Negative < 0 {
					d := j.newDraft(KindCollectiveMismatch, only(r.number))
					d.Proven = true
					d.say("Rank %d gave %s a count of %d for rank %d.", r.number, j.callAt(session.Shape{Call: b.Call, Site: b.Site}), amounts.Negative, peer)
					d.detail("A count that is negative has often overflowed: an int holds at most 2,147,483,647.")
					d.place(j.site(b.Site), d.Suspects)
					return d
				}
			}
		}
	}
	return nil
}
