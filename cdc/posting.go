package cdc

import "slices"

// postings restates completed slots of a request array as a permutation of the
// order in which they were posted.
//
// A record does not say when a slot was posted, but programs post a slot again
// once it completes. So each of the k distinct slots counts as posted at the
// start, and posting k+j is the slot of completion j. The k postings that are
// still pending at the end close the permutation.
type postings struct {
	slots   []int64 // distinct, by first completion
	order   []int32 // the posting that each completion consumed
	pending []int32 // by slot
	posted  []int64 // the slot of each posting
}

// slotLimit bounds the table of pending postings.
const slotLimit = MaxBlock

// number fills slots and order from the indices of polls. It reports false if
// they have no such form: the order within a call is implied, so it must ascend.
func (p *postings) number(polls []Poll) bool {
	count := p.listSlots(polls)
	if count == 0 {
		return false
	}
	p.order = resize(p.order, count+len(p.slots))
	pending, slots, order := p.pending, p.slots, p.order

	done, groupStart := 0, 0
	for i, poll := range polls {
		if poll.Index < 0 {
			continue
		}
		order[done], pending[poll.Index] = pending[poll.Index], int32(len(slots)+done)
		done++
		if continuesGroup(polls, i) {
			if polls[i+1].Index <= poll.Index {
				return false
			}
			continue
		}
		sortGroup(order[groupStart:done])
		groupStart = done
	}
	for i, slot := range slots {
		order[done+i] = pending[slot]
	}
	slices.Sort(order[done:])
	return true
}

// listSlots fills slots and their first postings. It returns the number of
// completions, or 0 if a slot is beyond slotLimit.
func (p *postings) listSlots(polls []Poll) (count int) {
	const unused = -1
	pending, slots := p.pending[:0], p.slots[:0]
	for _, poll := range polls {
		slot := int(poll.Index)
		if slot < 0 {
			continue
		}
		if slot >= slotLimit {
			return 0
		}
		for slot >= len(pending) {
			pending = append(pending, unused)
		}
		if pending[slot] == unused {
			pending[slot] = int32(len(slots))
			slots = append(slots, int64(slot))
		}
		count++
	}
	p.pending, p.slots = pending, slots
	return count
}

// resolve is the inverse of number. It appends to indices one slot for each
// poll whose Index is not negative.
func (p *postings) resolve(indices []int64, polls []Poll) ([]int64, error) {
	posted := append(p.posted[:0], p.slots...)
	groupStart, order := len(posted), p.order
	for i, poll := range polls {
		if poll.Index < 0 {
			continue
		}
		if int(order[0]) >= groupStart {
			return indices, corrupt("a request completes before it is posted")
		}
		posted, order = append(posted, posted[order[0]]), order[1:]
		if !continuesGroup(polls, i) {
			sortGroup(posted[groupStart:])
			groupStart = len(posted)
		}
	}
	p.posted = posted
	return append(indices, posted[len(p.slots):]...), nil
}

func continuesGroup(polls []Poll, i int) bool {
	return polls[i].WithNext && i+1 < len(polls) && polls[i+1].Index >= 0
}

// sortGroup spares the usual group, short and sorted, the cost of a call.
func sortGroup[T int32 | int64](group []T) {
	for i := 1; i < len(group); i++ {
		if group[i] < group[i-1] {
			slices.Sort(group)
			return
		}
	}
}
