package trace

import (
	"encoding/binary"
	"math"
	"time"

	"unhang/internal/journal"
	"unhang/session"
)

// coder writes or reads a trace's body. One description serves both, so they cannot disagree.
type coder struct {
	data    []byte
	reading bool
	fault   string // the first thing that was wrong
	texts   numbering[string]
	ranks   int64
	members int // of all communicators so far
}

func (c *coder) require(holds bool, otherwise string) {
	if c.reading && !holds && c.fault == "" {
		c.fault, c.data = otherwise, nil
	}
}

// number codes an integer. After a fault it reads the least.
func number[N ~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](c *coder, value *N, least, most int64) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*value))
		return
	}
	read, size := binary.Varint(c.data)
	if c.require(size > 0 && read >= least && read <= most, "a number that is missing or out of range"); c.fault != "" {
		*value = N(least)
		return
	}
	*value, c.data = N(read), c.data[size:]
}

func sequence[Slice ~[]Item, Item any](c *coder, items *Slice, least int64, each func(*Item)) {
	length := len(*items)
	number(c, &length, least, int64(len(c.data)))
	for i := 0; i < length && c.fault == ""; i++ {
		if c.reading {
			*items = append(*items, *new(Item))
		}
		each(&(*items)[i])
	}
}

// real codes a number that is not negative, to one part in 8,000.
func (c *coder) real(value *float64, most float32) {
	const dropped = 11
	bits := (math.Float32bits(float32(*value)) + 1<<(dropped-1)) >> dropped
	if number(c, &bits, 0, int64(math.Float32bits(most)>>dropped)); c.reading {
		*value = float64(math.Float32frombits(bits << dropped))
	}
}

// text codes a string in full the first time, and later by its number.
func (c *coder) text(text *string) {
	known, place := int32(len(c.texts.values)), int32(0)
	if !c.reading {
		place = c.texts.of(*text)
	}
	if number(c, &place, 0, int64(known)); place < known {
		*text = c.texts.values[place]
		return
	}
	length := len(*text)
	if number(c, &length, 0, int64(max(1, len(c.data))-1)); !c.reading {
		c.data = append(c.data, *text...)
	} else if c.require(length <= len(c.data), "a text that is cut off"); c.fault == "" {
		*text, c.data = string(c.data[:length]), c.data[length:]
		c.texts.of(*text)
	}
}

// list codes ranks that lie within ± the job's size, or if ascending is set, within the job.
func (c *coder) list(list *List, ascending bool) {
	far, last, total := c.ranks-journal.PeerOutside, int64(-1), int64(0)
	sequence(c, list, 0, func(box *Box) {
		number(c, &box.Start, -far, far)
		end, count := box.Start, int64(1)
		sequence(c, &box.Dims, 0, func(dim *Dim) {
			number(c, &dim.Count, 2, MostRanks)
			number(c, &dim.Stride, -2*far, 2*far)
			c.require(!ascending || dim.Stride > end-box.Start, "ranks out of order")
			end, count = end+(dim.Count-1)*dim.Stride, count*dim.Count
			c.require(total+count <= MostRanks, "too many ranks")
		})
		c.require(!ascending || box.Start > last && end < c.ranks, "ranks outside the job")
		last, total = end, total+count
	})
}

func (c *coder) series(series *Series) {
	const longest = 1 << 31
	sequence(c, &series.Pieces, 0, func(piece *Piece) {
		sequence(c, &piece.Values, 1, func(value *int64) { number(c, value, math.MinInt64, math.MaxInt64) })
		number(c, &piece.Step, math.MinInt64, math.MaxInt64)
		number(c, &piece.Length, 1, longest)
	})
	number(c, &series.Drift, math.MinInt64, math.MaxInt64)
}

func (c *coder) trace(t *Trace) {
	number(c, &t.Ranks, 1, MostRanks)
	c.ranks = int64(t.Ranks)
	outcome := string(t.Outcome)
	c.text(&outcome)
	microseconds := t.Duration.Microseconds()
	number(c, &microseconds, 0, math.MaxInt64/1000)
	sequence(c, &t.PredictedFrom, 0, func(ranks *int64) { number(c, ranks, 1, MostRanks) })
	others := t.Comms[min(1, len(t.Comms)):]
	sequence(c, &others, 0, func(family **Family) {
		if c.require(len(others)*t.Ranks <= MostListed, "too many communicators"); c.fault == "" {
			c.family(family)
		}
	})
	if c.reading {
		t.Outcome, t.Duration, t.Comms = session.Outcome(outcome), time.Duration(microseconds)*time.Microsecond, append([]*Family{World(t.Ranks)}, others...)
	}
	c.nodes(&t.Nodes, len(t.Comms), 0)
	sequence(c, &t.Ends, 0, func(end *End) {
		c.list(&end.Ranks, true)
		number(c, &end.Fate, 0, int64(Killed))
		number(c, &end.Code, math.MinInt32, math.MaxInt32)
	})
}

func (c *coder) family(place **Family) {
	if c.reading {
		*place = NewFamily(0, "", int(c.ranks))
	}
	family := *place
	number(c, &family.MadeBy, 0, math.MaxUint16)
	c.text(&family.Site)
	layouts := family.Layouts()
	sequence(c, &layouts, 1, func(layout *Layout) {
		c.list(&layout.Firsts, false)
		c.list(&layout.Members, false)
		c.list(&layout.Remote, false)
		c.require(len(layout.Firsts) > 0 && len(layout.Members) > 0, "an empty communicator")
		if c.reading && c.fault == "" {
			c.addGroups(family, layout)
		}
	})
}

func (c *coder) addGroups(family *Family, layout *Layout) {
	for first := range layout.Firsts.All() {
		members, remote := layout.Group(first)
		group, inJob := &Group{}, false
		c.members += members.Len() + remote.Len()
		c.require(c.members <= MostListed, "too many communicators")
		for side, list := range map[*[]int32]List{&group.Members: members, &group.Remote: remote} {
			for rank := range list.All() {
				c.require(rank == journal.PeerOutside || rank >= 0 && int64(rank) < c.ranks, "a communicator with ranks outside the job")
				*side, inJob = append(*side, int32(rank)), inJob || rank >= 0
			}
		}
		if c.require(c.fault == "" && inJob && family.Add(group), "communicators that overlap"); c.fault != "" {
			return
		}
	}
}

func (c *coder) nodes(nodes *[]*Node, comms, depth int) {
	const deepest, longestTime = 64, 1 << 50
	c.require(depth < deepest, "loops that nest too deeply")
	sequence(c, nodes, 0, func(place **Node) {
		if c.reading {
			*place = &Node{}
		}
		node := *place
		number(c, &node.Call, 0, math.MaxUint16)
		number(c, &node.Flags, 0, int64(2*NoSuchSource-1))
		c.require(node.Has(Loop) || !node.Has(Irregular), "a call that is marked as a loop")
		c.require(!node.Has(Loop) || node.Call == 0, "a loop that is marked as a call")
		number(c, &node.Comm, 0, int64(comms-1))
		number(c, &node.Thread, 0, math.MaxUint32)
		c.text(&node.Site)
		number(c, &node.Label, 0, math.MaxInt32)
		c.list(&node.Ranks, true)
		c.require(len(node.Ranks) > 0, "a call without ranks")
		for _, field := range node.Fields() {
			number(c, &node.Values[field].Base, 0, int64(Around))
			c.require(node.Values[field].Base.suits(field), "a number that counts from the wrong base")
			sequence(c, &node.Values[field].Variants, 1, func(variant *Variant) {
				c.list(&variant.Ranks, true)
				c.series(&variant.Series)
			})
		}
		if node.Has(Loop) {
			c.nodes(&node.Body, comms, depth+1)
			return
		}
		c.real(&node.Inside, longestTime)
		sequence(c, &node.Before, 1, func(timing *Timing) {
			c.list(&timing.Ranks, true)
			number(c, &timing.Runs, 1, math.MaxInt64)
			c.real(&timing.Stagger, 1)
			sequence(c, &timing.Histogram, 1, func(bin *Bin) {
				c.real(&bin.Share, 1)
				c.real(&bin.Mean, longestTime)
			})
			c.require(len(timing.Histogram) <= mostBins, "a histogram with too many bins")
		})
	})
}
