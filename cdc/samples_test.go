package cdc

import (
	"math/rand/v2"
	"slices"
)

var efforts = map[string]Effort{"fast": Fast, "best": Best}

// pollingLoop imitates Testsome on receives that are posted again as they
// complete: mostly all at once, else the oldest few, and rarely another one.
func pollingLoop(n, slots int) []Poll {
	random := rand.New(rand.NewPCG(1, 2))
	queue := make([]int32, slots)
	for i := range queue {
		queue[i] = int32(i)
	}
	var polls []Poll
	for len(polls) < n {
		size, failed := slots, uint64(0)
		if random.IntN(8) == 0 {
			size, failed = 1+random.IntN(slots), random.Uint64N(3)
		}
		if random.IntN(100) == 0 {
			queue[0], queue[1] = queue[1], queue[0]
			polls = append(polls, Poll{Failed: 1, Index: Whole})
		}
		group := slices.Sorted(slices.Values(queue[:size]))
		queue = append(queue[size:], group...)
		for i, slot := range group {
			polls = append(polls, Poll{Failed: failed, Index: slot, WithNext: i+1 < size})
			failed = 0
		}
	}
	return polls[:n]
}

// shuffledPolls imitates Waitany when arrival order is pure chance.
func shuffledPolls(n, slots int) []Poll {
	random := rand.New(rand.NewPCG(3, 4))
	polls := make([]Poll, n)
	for i := range polls {
		polls[i] = Poll{Failed: random.Uint64N(4), Index: int32(random.IntN(slots))}
	}
	return polls
}

// neighbours imitates a library that serves four senders in turn and skips idle ones.
func neighbours(n int) []Match {
	random := rand.New(rand.NewPCG(5, 6))
	sources, idle := [...]int32{7, 15, 0, 2}, 0
	var matches []Match
	for turn := 0; len(matches) < n; turn++ {
		if random.IntN(30) == 0 {
			idle = random.IntN(15)
		}
		if i := turn % len(sources); idle>>i&1 == 0 {
			matches = append(matches, Match{sources[i], -1})
		}
	}
	return matches
}

func generate[T any](n int, entry func(i int) T) []T {
	entries := make([]T, n)
	for i := range entries {
		entries[i] = entry(i)
	}
	return entries
}
