package journal

import (
	"cmp"
	"maps"
	"slices"
)

// Merge makes a job's whole state from the parts of its hosts. Ranks that are in no part have done nothing.
func Merge(ranks int, parts []State, comm func(CommID) *Comm) State {
	whole := State{Ranks: make([]RankState, ranks)}
	var channels []Backlog
	var series [][]Series
	for _, part := range parts {
		for i, rank := range part.Ranks {
			whole.Ranks[part.Number(i)] = rank
		}
		whole.Forgetful = whole.Forgetful || part.Forgetful
		channels, series = append(channels, part.Channels...), append(series, part.Collectives)
	}
	if !whole.Forgetful {
		whole.Channels = sumChannels(channels)
	}
	for _, joined := range JoinSeries(series...) {
		if members := comm(joined.Comm); members != nil {
			whole.Collectives = append(whole.Collectives, joined.settle(members))
		}
	}
	return whole
}

func sortChannels(channels []Backlog) {
	slices.SortFunc(channels, func(a, b Backlog) int {
		if a.To != b.To {
			return cmp.Compare(a.To, b.To)
		}
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Comm, b.Comm), cmp.Compare(a.Tag, b.Tag))
	})
}

// sumChannels sets what one host has sent against what another has taken.
func sumChannels(ends []Backlog) []Backlog {
	places := make(map[Channel]int, len(ends)/2)
	sums := ends[:0]
	for _, end := range ends {
		at, seen := places[end.Channel]
		if !seen {
			places[end.Channel], sums = len(sums), append(sums, end)
			continue
		}
		if sums[at].Count += end.Count; end.Last.Operation > sums[at].Last.Operation {
			sums[at].Last = end.Last
		}
	}
	sums = slices.DeleteFunc(sums, func(sum Backlog) bool { return sum.Count == 0 })
	sortChannels(sums)
	return slices.Clone(sums)
}

// JoinSeries puts together what several hosts know of each communicator's collectives, in any order and grouping.
// In the result, Open has every round that is known at all. Merge tells which of them are closed.
func JoinSeries(lists ...[]Series) (joined []Series) {
	parts := map[CommID][]*Series{}
	for _, list := range lists {
		for i := range list {
			parts[list[i].Comm] = append(parts[list[i].Comm], &list[i])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(parts)) {
		series, rounds := Series{Comm: id, Entered: map[int32]uint64{}}, map[uint64]*Round{}
		for _, part := range parts[id] {
			maps.Copy(series.Entered, part.Entered)
			series.Freed += part.Freed
			if len(part.Failed) > 0 && series.Failed == nil {
				series.Failed = map[int32]uint64{}
			}
			maps.Copy(series.Failed, part.Failed)
			for _, round := range part.knownRounds() {
				if rounds[round.Number] == nil {
					rounds[round.Number] = &Round{Number: round.Number}
				}
				rounds[round.Number].join(round)
			}
		}
		for _, number := range slices.Sorted(maps.Keys(rounds)) {
			series.Open = append(series.Open, *rounds[number])
		}
		joined = append(joined, series)
	}
	return joined
}

// knownRounds has each once.
func (s *Series) knownRounds() []Round {
	var rounds []Round
	for _, kept := range s.Disagreements {
		rounds = append(rounds, kept.Agreed, kept.Round)
	}
	rounds = slices.DeleteFunc(slices.Concat(rounds, []Round{s.Agreed}, s.Open), func(r Round) bool { return r.Number == 0 })
	slices.SortStableFunc(rounds, func(a, b Round) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(rounds, func(a, b Round) bool { return a.Number == b.Number })
}

func (r *Round) join(other Round) {
	for _, entry := range other.Entries {
		at := r.entryFor(entry.Shape)
		at.Ranks = append(at.Ranks, entry.Ranks...)
	}
}

// settle closes the rounds of a joined series that all members have entered.
func (s Series) settle(comm *Comm) Series {
	known := s.Open
	s.Open, s.Closed = nil, ^uint64(0)
	for _, rank := range comm.All() {
		if rank >= 0 {
			s.Closed = min(s.Closed, s.Entered[rank])
		}
	}
	for _, round := range known {
		if round.Number <= s.Closed {
			s.judge(round, comm)
			continue
		}
		for next := s.Closed + uint64(len(s.Open)) + 1; next <= round.Number && len(s.Open) < keptOpenRounds; next++ {
			if s.Open = append(s.Open, Round{Number: next}); next == round.Number {
				s.Open[len(s.Open)-1] = round
			}
		}
	}
	return s
}
