package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/wording"
	"unhang/session"
)

// sureMismatch leaves out one that may only come of a failed call that was made again.
func sureMismatch(r *round) bool { return !r.uncounted }

// blockingMismatch reports whether ranks wait in the round, or in a later one that nothing else holds up.
func (j *job) blockingMismatch(r *round) bool {
	return slices.ContainsFunc(j.needsOf(j.among(r.members.ranks, func(m *rank) bool { return m.posture == waiting })), func(n *need) bool {
		return n.round != nil && n.round.comm == r.comm && n.round.number >= r.number && (n.reason == disagreement || n.likely == nil)
	})
}

// isOldMismatch reports whether all ranks have got past the round, and no parting has led to it.
func (j *job) isOldMismatch(r *round) bool {
	p := j.partings().current
	return !j.blockingMismatch(r) && (p == nil || p.comm != r.comm || uint64(p.Round) >= r.number)
}

// fatalMismatch reports whether a rank died in the round.
func (j *job) fatalMismatch(r *round) bool {
	return !j.among(j.firstToDie(), func(m *rank) bool { return j.hasPending(m, r) }).Empty()
}

// mismatches reports one disagreement for each communicator, since the later ones mostly follow from it.
func (j *job) mismatches(wanted func(*round) bool) (findings []Finding) {
	var rounds []*round
	for _, series := range j.Moment.State.Collectives {
		if r := j.gravestDisagreement(j.series[series.Comm]); r != nil && wanted(r) {
			rounds = append(rounds, r)
		}
	}
	for _, r := range first(rounds, mostFindings) {
		findings = append(findings, j.mismatch(r))
	}
	return findings
}

// gravestDisagreement returns the first in call or root, else the last in size, which libraries often let pass.
func (j *job) gravestDisagreement(series *journal.Series) (gravest *round) {
	members := j.comm(series.Comm)
	for _, kept := range keptRounds(series) {
		if members == nil || differenceIn(kept.Entries, members.inter) == noDifference {
			continue
		}
		if r := j.round(roundID{series.Comm, kept.Number}); r != nil && r.differs != noDifference {
			if gravest = r; r.differs > inSize {
				break
			}
		}
	}
	return gravest
}

// side is the entries of a round that agree with each other.
type side struct {
	entries []journal.Entry
	ranks   rankset.Set
}

// sidesOf puts the largest first.
func (j *job) sidesOf(r *round) (sides []side) {
	for _, entries := range groupBy(r.entries, func(e journal.Entry) int64 {
		return [...]int64{inSize: e.Bytes, inRoot: int64(e.Peer), inCall: int64(e.Call)}[r.differs]
	}) {
		var ranks []int32
		for _, entry := range entries {
			ranks = append(ranks, entry.Ranks...)
		}
		sides = append(sides, side{entries, j.setOf(ranks...)})
	}
	slices.SortStableFunc(sides, func(a, b side) int {
		return cmp.Or(cmp.Compare(b.ranks.Len(), a.ranks.Len()), cmp.Compare(a.ranks.First(), b.ranks.First()))
	})
	return sides
}

func (j *job) mismatch(r *round) Finding {
	sides := j.sidesOf(r)
	var all []rankset.Set
	var clauses []string
	for _, s := range sides {
		entry := s.entries[0]
		text := subject(s.ranks, "calls ", "call ") + j.callAt(entry.Shape)
		switch r.differs {
		case inRoot:
			text += fmt.Sprint(" with root ", entry.Peer)
		case inSize:
			text += " with " + wording.Size(entry.Bytes)
		}
		all, clauses = append(all, s.ranks), append(clauses, text)
	}
	d := j.newDraft(KindCollectiveMismatch, rankset.Set{}.Union(all...))
	if sides[0].ranks.Len() > sides[1].ranks.Len() {
		d.Suspects = d.Suspects.Minus(sides[0].ranks)
	}
	d.Proven = !r.uncounted
	what := [...]string{inSize: "the size of ", inRoot: "the root of ", inCall: ""}[r.differs]
	d.say("The ranks disagree on %scollective %d on %s: %s.", what, r.number, j.Definitions.CommName(r.comm), listed(clauses, 3))
	for _, s := range slices.Backward(sides) {
		for _, entry := range s.entries {
			d.place(j.site(entry.Site), j.setOf(entry.Ranks...))
		}
	}
	if r.missing != nil {
		d.detail("%s not entered it.", subject(r.missing.ranks, "has", "have"))
	}
	d.addLastAgreed(r)
	if r.differs == inRoot && r.comm != journal.World {
		d.detail("Roots are given as ranks of MPI_COMM_WORLD.")
	}
	if j.Moment.Outcome == session.Crashed {
		d.addErrorOutput()
	}
	if j.Moment.Outcome != session.Stopped {
		moved := where(j.tellingNeeds(j.ranksThatAre(waiting)), func(n *need) bool { return n.round != r })
		d.addWaits(moved)
		d.placeNeeds(where(j.needsOf(r.members.ranks), func(n *need) bool { return n.reason == disagreement && n.round.comm == r.comm }))
	}
	return d.Finding
}

func (d *draft) addLastAgreed(r *round) {
	agreed, name := r.series.Agreed, d.job.Definitions.CommName(r.comm)
	if i := slices.IndexFunc(r.series.Disagreements, func(kept journal.Disagreement) bool { return kept.Round.Number == r.number }); i >= 0 {
		agreed = r.series.Disagreements[i].Agreed
	}
	if len(agreed.Entries) > 0 && agreed.Number < r.number {
		d.guess("The last collective on %s that all its ranks agreed on was number %d, %s.", name, agreed.Number, d.job.callAt(agreed.Entries[0].Shape))
	}
}
