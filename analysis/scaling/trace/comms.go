package trace

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// Family is communicators, windows or files that were made at one site and share no rank,
// such as the rows of a grid. So one name gives each rank its own.
type Family struct {
	MadeBy mpi.Call
	Site   string
	Groups []*Group
	seats  []seat // by rank
}

// Group is one communicator of a family, as world ranks in its order.
type Group struct {
	Members []int32
	Remote  []int32 // the other side of an intercommunicator
}

type seat struct {
	group  *Group
	place  int32
	remote bool
}

// NewFamily returns a family without groups.
func NewFamily(madeBy mpi.Call, site string, ranks int) *Family {
	return &Family{MadeBy: madeBy, Site: site, seats: make([]seat, ranks)}
}

// World returns the family of MPI_COMM_WORLD.
func World(ranks int) *Family {
	world, group := NewFamily(0, "", ranks), &Group{}
	for rank := range int32(ranks) {
		group.Members = append(group.Members, rank)
	}
	world.Add(group)
	return world
}

// Add adds a group, unless one of its ranks is in the family already.
func (f *Family) Add(group *Group) bool {
	taken := func(rank int32) bool { return rank >= 0 && f.seats[rank].group != nil }
	if slices.ContainsFunc(group.Members, taken) || slices.ContainsFunc(group.Remote, taken) {
		return false
	}
	f.Groups = append(f.Groups, group)
	for side, ranks := range [][]int32{group.Members, group.Remote} {
		for place, rank := range ranks {
			if rank >= 0 {
				f.seats[rank] = seat{group, int32(place), side == 1}
			}
		}
	}
	return true
}

// GroupOf returns a rank's group, or nil, and its place there.
func (f *Family) GroupOf(rank int) (group *Group, place int) {
	return f.seats[rank].group, int(f.seats[rank].place)
}

// PeersOf returns the ranks that a rank can address.
func (f *Family) PeersOf(rank int) []int32 {
	switch seat := f.seats[rank]; {
	case seat.group == nil:
		return nil
	case len(seat.group.Remote) > 0 && !seat.remote:
		return seat.group.Remote
	default:
		return seat.group.Members
	}
}

// Layout is groups that differ only in where they start.
type Layout struct {
	Firsts          List // the first member of each
	Members, Remote List // counted from that
}

// Layouts returns the groups in a form whose size does not grow with a regular grid.
func (f *Family) Layouts() (layouts []Layout) {
	var firsts [][]int32
	groups := slices.SortedFunc(slices.Values(f.Groups), func(a, b *Group) int { return int(a.Members[0] - b.Members[0]) })
	for _, group := range groups {
		first := group.Members[0]
		layout := Layout{Members: ListOf(group.Members).shifted(-int64(first)), Remote: ListOf(group.Remote).shifted(-int64(first))}
		at := slices.IndexFunc(layouts, func(l Layout) bool { return l.Members.Equal(layout.Members) && l.Remote.Equal(layout.Remote) })
		if at < 0 {
			at, layouts, firsts = len(layouts), append(layouts, layout), append(firsts, nil)
		}
		firsts[at] = append(firsts[at], first)
	}
	for i := range layouts {
		layouts[i].Firsts = ListOf(firsts[i])
	}
	return layouts
}

// Group returns the members and remote members of the group that starts at a rank.
func (l Layout) Group(first int) (members, remote List) {
	return l.Members.shifted(int64(first)), l.Remote.shifted(int64(first))
}

func (l List) shifted(by int64) List {
	l = slices.Clone(l)
	for i := range l {
		l[i].Start += by
	}
	return l
}

// families sorts a session's communicators into families as ranks first use them.
type families struct {
	trace       *Trace
	definitions session.Definitions
	known       map[session.CommID]int32
	bySite      map[Signature][]int32
	freed       map[int32]bool // by the current rank, so that a loop that makes and frees one needs one name
}

func (f *families) of(id session.CommID, rank int) int32 {
	if place, found := f.known[id]; found {
		delete(f.freed, place)
		return place
	}
	comm := f.definitions.Comms[id]
	if id == journal.World || comm == nil || len(comm.Members) == 0 {
		return 0
	}
	origin := Signature{Call: comm.MadeBy, Site: f.definitions.Sites[comm.Site].String()}
	group := &Group{comm.Members, comm.Remote}
	if len(group.Remote) > 0 && group.Remote[0] >= 0 && group.Remote[0] < group.Members[0] {
		group = &Group{comm.Remote, comm.Members} // whichever side reported it
	}
	at := slices.IndexFunc(f.bySite[origin], func(place int32) bool {
		old, _ := f.trace.Comms[place].GroupOf(rank)
		return f.freed[place] && old != nil && slices.Equal(old.Members, group.Members) && slices.Equal(old.Remote, group.Remote) ||
			f.trace.Comms[place].Add(group)
	})
	if at < 0 {
		family := NewFamily(origin.Call, origin.Site, f.trace.Ranks)
		family.Add(group)
		at, f.bySite[origin] = len(f.bySite[origin]), append(f.bySite[origin], int32(len(f.trace.Comms)))
		f.trace.Comms = append(f.trace.Comms, family)
	}
	f.known[id] = f.bySite[origin][at]
	return f.of(id, rank)
}
