package benchgen

import (
	"fmt"
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
)

// comms is how the program gets its communicators. One that a single call made, once, is made
// in that place. The others are made at the start, and their calls make one that is thrown away.
type comms struct {
	trace   *trace.Trace
	makes   map[*trace.Node]int32
	inPlace map[int32]bool
	used    map[int32]bool
	shares  map[int32]string
}

func planComms(t *trace.Trace) comms {
	c := comms{t, map[*trace.Node]int32{}, map[int32]bool{}, map[int32]bool{}, map[int32]string{}}
	makers, families := map[trace.Signature][]*trace.Node{}, map[trace.Signature][]int32{}
	for node := range trace.Walk(t.Nodes) {
		if origin := (trace.Signature{Call: node.Call, Site: node.Site}); node.Call.Is(mpi.MakesComm) {
			makers[origin] = append(makers[origin], node)
		}
	}
	for place, family := range t.Comms {
		origin := trace.Signature{Call: family.MadeBy, Site: family.Site}
		families[origin] = append(families[origin], int32(place))
	}
	for origin, nodes := range makers {
		if len(nodes) != 1 || len(families[origin]) != 1 {
			continue
		}
		node, place := nodes[0], families[origin][0]
		if node.Flags == 0 && node.Comm != place && !c.isInter(place) && !c.isInter(node.Comm) && slices.Contains(t.Nodes, node) && c.covers(node, place) {
			c.makes[node], c.inPlace[place] = place, true
		}
	}
	return c
}

func (c *comms) covers(node *trace.Node, place int32) bool {
	for rank := range c.trace.Ranks {
		if group, _ := c.trace.Comms[place].GroupOf(rank); group != nil && !node.Ranks.Contains(rank) {
			return false
		}
	}
	return !node.Opens() && hasWholeGroups(node, c.trace.Comms[node.Comm])
}

func (c *comms) name(place int32) string {
	if place == 0 {
		return "MPI_COMM_WORLD"
	}
	c.used[place] = true
	return fmt.Sprint("comm", place)
}

func (c *comms) madeInPlace(place int32) bool { return c.inPlace[place] }

func (c *comms) isInter(place int32) bool {
	return slices.ContainsFunc(c.trace.Comms[place].Groups, func(group *trace.Group) bool { return len(group.Remote) > 0 })
}

// creation returns the statement that makes a family from a parent.
func (g *generator) creation(place int32, parent string) string {
	const undefined = -1
	family, name := g.trace.Comms[place], g.comms.name(place)
	colors, keys, leaders := make([]int64, g.trace.Ranks), make([]int64, g.trace.Ranks), make([]int64, g.trace.Ranks)
	for rank := range colors {
		colors[rank], leaders[rank] = undefined, undefined
	}
	ascending := true
	for _, group := range family.Groups {
		for side, ranks := range [][]int32{group.Members, group.Remote} {
			ascending = ascending && slices.IsSorted(ranks)
			for key, rank := range ranks {
				if other := [][]int32{group.Remote, group.Members}[side]; rank >= 0 && len(other) > 0 {
					leaders[rank] = int64(other[0])
				}
				if rank >= 0 {
					colors[rank], keys[rank] = int64(ranks[0]), int64(key)
				}
			}
		}
	}
	color, key := g.color(colors), "rank"
	if !ascending {
		key = g.tables.byRank("keys", keys)
	}
	if !g.comms.isInter(place) {
		return fmt.Sprintf("MPI_Comm_split(%s, %s, %s, &%s)", parent, color, key, name)
	}
	leader := g.tables.byRank("leaders", leaders)
	return fmt.Sprintf("MPI_Comm_split(%s, %s, %s, &%s);\n  if (%s >= 0) MPI_Intercomm_create(%[4]s, 0, MPI_COMM_WORLD, %[5]s, 0, &%[4]s)", parent, color, key, name, leader)
}

// color returns an expression that is equal for ranks with the same first member: a formula for the slices of a grid, else a table.
func (g *generator) color(firsts []int64) string {
	if slices.Min(firsts) < 0 {
		table := g.tables.byRank("colors", firsts)
		return fmt.Sprintf("%s < 0 ? MPI_UNDEFINED : %[1]s", table)
	}
	groups := len(slices.Compact(slices.Sorted(slices.Values(firsts))))
	run := slices.IndexFunc(firsts, func(first int64) bool { return first != firsts[0] })
	for rank, first := range firsts {
		if run > 0 && first != firsts[rank/run%groups*run] {
			return g.tables.byRank("colors", firsts)
		}
	}
	switch {
	case run < 0:
		return "0"
	case run == 1:
		return fmt.Sprint("rank % ", groups)
	case run*groups >= len(firsts):
		return fmt.Sprint("rank / ", run)
	}
	return fmt.Sprintf("rank / %d %% %d", run, groups)
}

// shares returns the series of what each member puts into each uneven collective on a communicator.
func (g *generator) shares(place int32) string {
	if known := g.comms.shares[place]; known != "" {
		return known
	}
	var value trace.Value
	var members [][]int32
	for _, group := range g.trace.Comms[place].Groups {
		var bytes []int64
		for seat, rank := range group.Members {
			at := seat
			for call := range g.trace.Calls(max(0, int(rank))) {
				if call.Comm == place && isLaidOut(&call.Signature) {
					bytes = append(bytes, make([]int64, max(0, at-seat+len(group.Members)-len(bytes)))...)
					bytes[at], at = call.Is[trace.Bytes], at+len(group.Members)
				}
			}
		}
		series := trace.SeriesOf(bytes)
		same := slices.IndexFunc(value.Variants, func(v trace.Variant) bool { return v.Series.Equal(series) })
		if same < 0 {
			same, value.Variants, members = len(members), append(value.Variants, trace.Variant{Series: series}), append(members, nil)
		}
		members[same] = append(members[same], group.Members...)
	}
	for i := range members {
		slices.Sort(members[i])
		value.Variants[i].Ranks = trace.ListOf(members[i])
	}
	g.comms.shares[place] = g.choose(&value, trace.ListOf(g.trace.Comms[0].Groups[0].Members), func(s trace.Series) string { return "&" + g.tables.series("shares", s) })
	return g.comms.shares[place]
}
