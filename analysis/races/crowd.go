package races

import (
	"cmp"
	"math/bits"
	"slices"

	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/session"
)

// pattern is what a wildcard asks for.
type pattern struct {
	comm session.CommID
	tag  int32
}

// crowd follows the messages that wait for the wildcards of one pattern, where many ranks send them.
// Weighing each against each wildcard would take the square of their number. So they are sorted by kind as they come and go,
// and a few of each kind stand for the rest.
type crowd struct {
	kinds     *kinds
	wildcards []int32        // that are still to come
	entering  []history.Span // by First
	leaving   []history.Span // by Last
	present   []uint64       // a bit for each sender
	shelves   bag[shelfKey, shelf]
}

// shelf has the messages that are alike in all but tag and size, in bins by one of those two. Each message is on two shelves.
type shelf = bag[int64, bin]

// bin has sends by their sender.
type bin = bag[int32, session.Ref]

type shelfKey struct {
	kind   // without send, tag and bytes
	bySize bool
}

// crowdAt returns the crowd as a wildcard finds it, or nil if its rivals are to be weighed one by one.
func (f *finder) crowdAt(index int32) *crowd {
	posted := f.Ranks[f.rank].Operations[index].Posted
	if f.contest().Senders(posted) <= f.job.crowded || f.followsOpen(session.Ref{Rank: f.rank, Index: index}) {
		return nil
	}
	if f.crowds == nil {
		f.listCrowds()
	}
	key := pattern{posted.Comm, posted.Tag}
	c := f.crowds[key]
	if c.kinds == nil {
		f.fill(c)
	}
	if !c.advance(index) {
		return nil
	}
	return c
}

func (f *finder) listCrowds() {
	f.crowds = map[pattern]*crowd{}
	for _, index := range slices.Sorted(slices.Values(f.wildcards[f.rank])) {
		posted := f.Ranks[f.rank].Operations[index].Posted
		if f.contest().Senders(posted) <= f.job.crowded {
			continue
		}
		key := pattern{posted.Comm, posted.Tag}
		if f.crowds[key] == nil {
			f.crowds[key] = &crowd{}
		}
		f.crowds[key].wildcards = append(f.crowds[key].wildcards, index)
	}
}

func (f *finder) fill(c *crowd) {
	c.kinds = f.kinds
	c.present = make([]uint64, len(f.Ranks)/64+1)
	c.entering, c.wildcards = history.Spans(f.contest(), c.wildcards)
	c.entering = slices.DeleteFunc(c.entering, func(s history.Span) bool { return !f.isCertain(s.Send) })
	c.leaving = slices.Clone(c.entering)
	slices.SortFunc(c.entering, func(a, b history.Span) int { return cmp.Compare(a.First, b.First) })
	slices.SortFunc(c.leaving, func(a, b history.Span) int { return cmp.Compare(a.Last, b.Last) })
}

// advance reports whether the crowd can answer for a wildcard. It cannot go back, as threads may ask it to.
func (c *crowd) advance(wildcard int32) bool {
	for len(c.wildcards) > 0 && c.wildcards[0] <= wildcard {
		next := c.wildcards[0]
		c.wildcards = c.wildcards[1:]
		for ; len(c.leaving) > 0 && c.leaving[0].Last < next; c.leaving = c.leaving[1:] {
			c.move(c.leaving[0].Send, false)
		}
		for ; len(c.entering) > 0 && c.entering[0].First <= next; c.entering = c.entering[1:] {
			c.move(c.entering[0].Send, true)
		}
		if next == wildcard {
			return true
		}
	}
	return false
}

// move puts a message on its shelves, or takes it off.
func (c *crowd) move(send session.Ref, enters bool) {
	c.present[send.Rank/64] ^= 1 << (send.Rank % 64)
	kind := *c.kinds.of(send)
	labels := [...]int64{int64(kind.tag), kind.bytes}
	kind.send, kind.tag, kind.bytes = session.None, 0, 0
	for i, label := range labels {
		key := shelfKey{kind, i == 1}
		shelf := c.shelves.get(key)
		bin := shelf.get(label)
		if enters {
			*bin.get(send.Rank) = send
			continue
		}
		bin.remove(send.Rank)
		if len(bin.values) == 0 {
			shelf.remove(label)
		}
		if len(shelf.values) == 0 {
			c.shelves.remove(key)
		}
	}
}

// appendSample adds messages that differ from one sender's in every way in which any does, in the order of their senders.
func (c *crowd) appendSample(sends []session.Ref, taken int32) []session.Ref {
	// One bin may have only the message that was taken, and of two others one has another label than that.
	const bins = 3
	for _, shelf := range c.shelves.values {
		for _, bin := range shelf.values[:min(len(shelf.values), bins)] {
			// The last has come late, which makes for the rarer order.
			for _, send := range slices.Backward(bin.values) {
				if send.Rank != taken {
					sends = append(sends, send)
					break
				}
			}
		}
	}
	slices.SortFunc(sends, func(a, b session.Ref) int { return cmp.Compare(a.Rank, b.Rank) })
	return slices.Compact(sends)
}

func (c *crowd) sendersBut(taken int32) rankset.Set {
	var senders []int
	for i, word := range c.present {
		for ; word != 0; word &= word - 1 {
			if sender := 64*i + bits.TrailingZeros64(word); sender != int(taken) {
				senders = append(senders, sender)
			}
		}
	}
	return rankset.Of(senders...)
}

// bag is a map whose values are also a list, in an order that is the same in every run.
type bag[Key comparable, Value any] struct {
	places map[Key]int
	keys   []Key
	values []Value
}

// get adds a zero value if there is none. The pointer holds until the bag changes.
func (b *bag[Key, Value]) get(key Key) *Value {
	at, found := b.places[key]
	if !found {
		if b.places == nil {
			b.places = map[Key]int{}
		}
		at = len(b.keys)
		b.places[key] = at
		b.keys = append(b.keys, key)
		b.values = append(b.values, *new(Value))
	}
	return &b.values[at]
}

func (b *bag[Key, Value]) remove(key Key) {
	at, last := b.places[key], len(b.keys)-1
	b.keys[at], b.values[at] = b.keys[last], b.values[last]
	b.places[b.keys[at]] = at
	delete(b.places, key)
	b.keys, b.values = b.keys[:last], b.values[:last]
}
