package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/wording"
)

// explainKnot names the fault in ranks that wait only for each other.
func (j *job) explainKnot(needs []*need) []Finding {
	ranks := waitersOf(needs)
	misses := j.nearMisses(needs)
	var d *draft
	switch {
	case convincing(misses, needs):
		d = j.messageMismatch(misses)
	case len(withReason(needs, lockHeld)) > 0:
		d = j.lockKnot(needs)
	case len(withReason(needs, notEntered)) > 0:
		d = j.collectiveKnot(needs)
	default:
		d = j.cycle(needs)
	}
	d.Proven = j.isProven(ranks)
	d.placeNeeds(needs)
	d.addMisses(misses)
	d.addBufferingHint(needs)
	d.addRaceHint(needs)
	d.addBystanders()
	d.addDoubt(ranks)
	return append(j.busyThreads(ranks), d.Finding)
}

func (j *job) cycle(needs []*need) *draft {
	ranks := waitersOf(needs)
	d := j.newDraft(KindDeadlock, ranks)
	d.told = ranks
	switch {
	case !slices.ContainsFunc(needs, func(n *need) bool { return !n.likely.ranks.Equal(rankset.Of(n.wait.rank)) }):
		d.say("%s, and only %s could complete that.", j.clauses(needs, 2), pick(ranks, "the same rank", "each rank itself"))
	case !slices.ContainsFunc(needs, not((*need).vague)):
		d.say("%s, and no rank is left to act: each is waiting too.", j.clauses(needs, 2))
	case len(needs) <= 2 && len(j.partiesOf(needs)) > 1:
		d.say("%s wait for each other: %s.", ranks.Phrase(), j.clauses(needs, 2))
	default:
		var calls []string
		for _, alike := range groupBy(needs, func(n *need) string { return j.callAt(n.wait.Shape) }) {
			calls = append(calls, j.callAt(alike[0].wait.Shape))
		}
		d.say("%s wait for each other in %s: %s.", ranks.Phrase(), listed(calls, 3), chain(needs))
		for _, n := range first(needs, mostLines) {
			d.detail("%s.", j.clause(party{n}))
		}
	}
	if sends := where(needs, (*need).tooLargeToBuffer); len(sends) == len(needs) {
		d.say("Each sends before it receives, which works only while MPI can buffer the message; %s is too much.", wording.Size(sends[0].operation.Bytes))
	}
	return d
}

// chain follows one cycle, such as "0 waits for 2, 2 for 1, 1 for 0".
func chain(needs []*need) string {
	ranks, next := waitersOf(needs), map[int]*group{}
	for _, n := range needs {
		if known := next[n.wait.rank]; known == nil || known.any {
			next[n.wait.rank] = n.likely
		}
	}
	var links []string
	for rank, verb := ranks.First(), "waits for"; next[rank] != nil; verb = "for" {
		if len(links) == mostLines {
			return strings.Join(links, ", ") + ", and so on"
		}
		awaited := next[rank]
		delete(next, rank)
		if awaited.any {
			links = append(links, fmt.Sprint(rank, " ", verb, " any rank"))
			break
		}
		to := awaited.ranks.Intersect(ranks).First()
		links, rank = append(links, fmt.Sprint(rank, " ", verb, " ", to)), to
	}
	return strings.Join(links, ", ")
}

func (j *job) lockKnot(needs []*need) *draft {
	wanted := withReason(needs, lockHeld)
	holding := awaitedBy(wanted).Intersect(waitersOf(needs))
	own := where(needs, func(n *need) bool { return holding.Contains(n.wait.rank) })
	d := j.newDraft(KindLockHeld, holding)
	if holding.Len() == 1 {
		locks := where(wanted[0].holders.locks, func(lock heldLock) bool { return holding.Contains(lock.rank) })
		d.say("%s while it still holds %s.", j.clauses(own, 1), j.lockName(locks[0]))
		d.say("For that lock, %s.", j.clauses(wanted, 1))
	} else {
		d.say("%s each hold a lock that another rank needs, and cannot give it up: %s.", holding.Phrase(), j.clauses(own, 2))
	}
	d.told = holding.Union(waitersOf(wanted))
	d.addLocks(needs)
	return d
}

func (j *job) collectiveKnot(needs []*need) *draft {
	rounds := groupBy(withReason(needs, notEntered), func(n *need) *round { return n.round })
	slices.SortStableFunc(rounds, likelierIntended)
	r := rounds[0][0].round
	inside := where(j.needsOf(j.ranksThatAre(waiting)), func(n *need) bool { return n.round == r })
	missing := r.missing.ranks.Intersect(waitersOf(needs))
	elsewhere := where(needs, func(n *need) bool { return missing.Contains(n.wait.rank) })
	// A missing rank that only waits for another missing one is a victim as well.
	if direct := needsOn(elsewhere, waitersOf(needs).Minus(missing)); len(direct) > 0 {
		elsewhere = direct
	}
	d := j.newDraft(KindCollectiveMissing, waitersOf(elsewhere))
	if entered := r.members.ranks.Minus(r.missing.ranks); entered.Len() < d.Suspects.Len() {
		d.Suspects = waitersOf(inside)
		d.placeNeeds(inside)
	} else if len(rounds) > 1 && likelierIntended(rounds[0], rounds[1]) == 0 {
		d.Suspects = waitersOf(needs)
	}
	waiting := j.clauses(inside, 1)
	if len(j.partiesOf(inside)) > 1 {
		waiting = fmt.Sprintf("%s at several lines in one %s", subject(waitersOf(inside), "waits", "wait"), inside[0].operation.Name())
	}
	d.say("%s, which %s not entered.", waiting, subject(r.missing.ranks, "has", "have"))
	d.say("Instead, %s.", j.clauses(elsewhere, 2))
	if other := elsewhere[0]; other.round != nil && other.operation.Call == inside[0].operation.Call && other.round.comm != r.comm {
		d.detail("The calls are alike but for the communicator: %s against %s.", j.Definitions.CommName(r.comm), j.Definitions.CommName(other.round.comm))
	}
	d.placeNeeds(elsewhere)
	if d.Suspects.Equal(waitersOf(elsewhere)) {
		d.addDebts(where(needsOn(elsewhere, waitersOf(inside)), (*need).lacksNamedPeer))
		d.addQuitter(elsewhere)
	}
	d.placeNeeds(inside)
	d.addLastAgreed(r)
	d.told = waitersOf(inside).Union(waitersOf(elsewhere))
	return d
}

// likelierIntended orders collectives that wait for each other's ranks by which one all its members were meant to be in.
func likelierIntended(a, b []*need) int {
	size := func(n *need) int { return n.round.members.ranks.Len() }
	share := func(n *need) float64 { return 1 - float64(n.round.missing.ranks.Len())/float64(size(n)) }
	// A rank that skips a call within its own small group runs on into a call of a larger one.
	skipped := func(small, large *need) bool {
		agreed := small.round.series.Agreed.Entries
		inLoop := len(agreed) > 0 && agreed[0].Site == small.operation.Site
		alike := small.operation.Call == large.operation.Call
		return size(small) < size(large) && share(small) >= 0.5 && small.operation.Site != large.operation.Site && (!alike || inLoop || share(small) > 0.5)
	}
	return cmp.Or(trueFirst(skipped(a[0], b[0]), skipped(b[0], a[0])), cmp.Compare(share(b[0]), share(a[0])))
}

func (n *need) tooLargeToBuffer() bool {
	return n.reason == noReceive && n.operation.Call.Kind() == mpi.Send && !n.operation.Call.Is(mpi.Synchronous)
}

func (d *draft) addBufferingHint(needs []*need) {
	if sends := where(needs, (*need).tooLargeToBuffer); len(sends) > 0 {
		d.detail("Runs with smaller messages may get past %s. To be safe at any size, post the receive first with MPI_Irecv, or use MPI_Sendrecv.",
			d.job.callAt(sends[0].operation.Shape))
	}
}
