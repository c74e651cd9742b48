package question

import (
	"cmp"
	"context"
	"slices"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
)

// Sender is the ranks that first sent a NaN from one line, all in the same round. Number is the first rank's.
// Nth counts the calls from there to one peer, and is 0 if that is not known.
type Sender struct {
	Ranks rankset.Set
	Call

	rank int
	// collectives counts those of all ranks that came before.
	collectives int
	sentAt      time.Duration
	line        line
}

// FirstNotANumbers returns one sender for each line, the earliest first. The job is a replay that has watched for NaN.
func FirstNotANumbers(ctx context.Context, job *session.Job) ([]Sender, error) {
	r, err := newReader(ctx, store.JobOf(job))
	if err != nil {
		return nil, err
	}
	sent, err := store.JobOf(job).NotANumbers()
	if err != nil {
		return nil, err
	}
	s := newSearch(r, diagnosis.Lead{Comm: journal.World})
	var all []Sender
	for _, own := range earliestByRank(sent) {
		all = append(all, s.locate(own)...)
	}
	// The hosts' clocks may differ, so rounds count before times do.
	slices.SortFunc(all, func(a, b Sender) int {
		return cmp.Or(cmp.Compare(a.collectives, b.collectives), cmp.Compare(a.sentAt, b.sentAt))
	})
	return firstOfEachLine(all), r.err
}

// earliestByRank leaves out the ranks that came late, since each costs a pass over its journal.
func earliestByRank(sent []record.SentNotANumber) (ranks [][]record.SentNotANumber) {
	const mostRanks = 64
	slices.SortStableFunc(sent, func(a, b record.SentNotANumber) int { return cmp.Compare(a.Time, b.Time) })
	places := map[int]int{}
	for _, one := range sent {
		if _, known := places[one.Rank]; !known && len(ranks) < mostRanks {
			places[one.Rank], ranks = len(ranks), append(ranks, nil)
		}
		if place, known := places[one.Rank]; known {
			ranks[place] = append(ranks[place], one)
		}
	}
	return ranks
}

// locate finds one rank's calls in its journal.
func (s *search) locate(sent []record.SentNotANumber) (found []Sender) {
	counts := map[kind]int{}
	for c := range s.calls(sent[0].Rank) {
		counts[c.kind()]++
		i := slices.IndexFunc(sent, func(one record.SentNotANumber) bool { return one.Number == c.number })
		if i < 0 {
			continue
		}
		sender := Sender{Call: s.public(c), rank: sent[i].Rank, collectives: c.before, sentAt: sent[i].Time, line: c.line}
		if sender.Nth = counts[c.kind()]; s.isCapped() {
			sender.Nth = 0
		}
		if found = append(found, sender); len(found) == len(sent) {
			break
		}
	}
	return found
}

// firstOfEachLine joins the ranks that put a NaN into the same collective, since none can have got it from another.
// One that sends a message may only pass on what it has just received.
func firstOfEachLine(all []Sender) (firsts []Sender) {
	for _, sender := range all {
		i := slices.IndexFunc(firsts, func(first Sender) bool { return first.line == sender.line })
		switch {
		case i < 0:
			sender.Ranks = rankset.Of(sender.rank)
			firsts = append(firsts, sender)
		case sender.Call.Call.Kind() == mpi.Collective && firsts[i].Nth == sender.Nth && firsts[i].collectives == sender.collectives:
			if firsts[i].Ranks = firsts[i].Ranks.Union(rankset.Of(sender.rank)); sender.rank == firsts[i].Ranks.First() {
				firsts[i].Number = sender.Number
			}
		}
	}
	return firsts
}
