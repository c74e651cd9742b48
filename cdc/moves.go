package cdc

import (
	"cmp"
	"slices"
)

// Move says that the element at place Index of the reference order was
// observed at place Index+Delay. Places count from 0. Elements without a move
// fill the remaining places in reference order.
type Move struct {
	Index, Delay int32
}

// LogicalOrder returns each receive's place in the reference order: by clock,
// then by sender, then as observed. The slices must be equally long.
func LogicalOrder(clocks []uint64, senders []int32) []int32 {
	type receive struct {
		clock            uint64
		sender, observed int32
	}
	sorted := make([]receive, len(clocks))
	for i, clock := range clocks {
		sorted[i] = receive{clock, senders[i], int32(i)}
	}
	slices.SortFunc(sorted, func(a, b receive) int {
		if a.clock != b.clock {
			return cmp.Compare(a.clock, b.clock)
		}
		return cmp.Or(cmp.Compare(a.sender, b.sender), cmp.Compare(a.observed, b.observed))
	})
	order := make([]int32, len(sorted))
	for place, r := range sorted {
		order[r.observed] = int32(place)
	}
	return order
}

// OutOfOrder marks the fewest receives that must move to give [LogicalOrder].
func OutOfOrder(clocks []uint64, senders []int32) []bool {
	order := LogicalOrder(clocks, senders)
	marks := make([]bool, len(order))
	for _, move := range Moves(order) {
		marks[move.Index+move.Delay] = true
	}
	return marks
}

// Moves returns the fewest moves that turn 0, 1, 2, ... into order, which must
// be a permutation of these. They ascend by Index. It takes O(n log n) time,
// and O(n) when elements stay near their places.
func Moves(order []int32) []Move {
	return new(mover).appendMoves(nil, order)
}

// ApplyMoves is the inverse of [Moves]: it appends the order of n elements.
func ApplyMoves(dst []int32, n int, moves []Move) ([]int32, error) {
	const vacant = -1
	if n < len(moves) {
		return dst, errBadMove
	}
	whole, order := extend(dst, n)
	for i := range order {
		order[i] = vacant
	}
	previous := int32(-1)
	for _, move := range moves {
		place := int64(move.Index) + int64(move.Delay)
		if move.Index <= previous || int(move.Index) >= n || place < 0 || place >= int64(n) || order[place] != vacant {
			return dst, errBadMove
		}
		order[place], previous = move.Index, move.Index
	}
	next := int32(0)
	for i := range order {
		if order[i] != vacant {
			continue
		}
		for len(moves) > 0 && moves[0].Index == next {
			moves = moves[1:]
			next++
		}
		order[i] = next
		next++
	}
	return whole, nil
}

var errBadMove = corrupt("moves do not form a permutation")

// mover finds moves and keeps its buffers between orders.
type mover struct {
	heads, links []int32
}

const endOfChain = -1

// appendMoves moves whatever is not in a longest ascending subsequence.
func (m *mover) appendMoves(dst []Move, order []int32) []Move {
	kept := m.chain(order)
	if len(m.heads) == len(order) {
		return dst
	}
	// Indexing by element sorts the moves in linear time.
	const unmoved = -1
	observedAt := resize(m.heads, len(order))
	for place, element := range order {
		if element == kept {
			observedAt[element], kept = unmoved, m.links[element]
		} else {
			observedAt[element] = int32(place)
		}
	}
	for element, place := range observedAt {
		if place != unmoved {
			dst = append(dst, Move{int32(element), place - int32(element)})
		}
	}
	return dst
}

// chain links a longest ascending subsequence through m.links and returns its
// first element. It works from the end, so that of two swapped messages the
// late one is the one that moves.
func (m *mover) chain(order []int32) int32 {
	// heads[k] is the largest element that starts a subsequence of length k+1.
	heads, links := resize(m.heads, len(order))[:0], resize(m.links, len(order))
	first := int32(endOfChain)
	for _, element := range slices.Backward(order) {
		if first == endOfChain || element < first {
			heads = append(heads, element)
			links[element], first = first, element
			continue
		}
		k := countAbove(heads, element)
		heads[k], links[element] = element, endOfChain
		if k > 0 {
			links[element] = heads[k-1]
		}
		first = heads[len(heads)-1]
	}
	m.heads, m.links = heads, links
	return first
}

// countAbove searches a descending list from its end, where the answer usually lies.
func countAbove(descending []int32, element int32) int {
	low, high := len(descending), len(descending)
	for step := 1; low > 0 && descending[low-1] < element; step *= 2 {
		low, high = max(low-1-step, 0), low-1
	}
	for low < high {
		if middle := (low + high) / 2; descending[middle] > element {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func moveColumns(indices, delays []int64, moves []Move) (_, _ []int64) {
	indices, delays = resize(indices, len(moves)), resize(delays, len(moves))
	for i, move := range moves {
		indices[i], delays[i] = int64(move.Index), int64(move.Delay)
	}
	return indices, delays
}
