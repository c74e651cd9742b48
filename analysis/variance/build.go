package variance

import (
	"cmp"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/memory"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/session"
)

type builder struct {
	*graph
	history     *session.History
	classes     map[uint64]int32 // shared by all runs
	sizes       []int32          // of the classes in this run
	begins      [][]int32        // by rank and operation: the vertex of its beginning, or none
	arrived     []arrival
	roundOf     map[roundName]int32
	lines       map[session.SiteID]uint64 // hashed
	recentKinds map[origin]int32
}

type arrival struct {
	receive int32
	send    session.Ref
}

type roundName struct {
	comm   session.CommID
	number uint64
}

func buildGraph(job *session.Job, withSums bool, classes map[uint64]int32) (*graph, error) {
	if err := store.JobOf(job).CheckMemory(memory.Diff); err != nil {
		return nil, err
	}
	h, err := job.History()
	if err != nil {
		return nil, err
	}
	operations := 0
	for rank := range h.Ranks {
		operations += len(h.Ranks[rank].Operations)
	}
	b := builder{
		graph: &graph{Definitions: h.Definitions, vertices: make([]vertex, 0, operations), starts: []int32{0}}, history: h,
		classes: classes, sizes: make([]int32, len(classes)), roundOf: map[roundName]int32{},
		lines: map[session.SiteID]uint64{}, recentKinds: map[origin]int32{},
	}
	for rank := range h.Ranks {
		if b.addRank(int32(rank)); withSums {
			if err := b.addSums(job, rank); err != nil {
				return nil, err
			}
		}
	}
	for _, a := range b.arrived {
		if send := b.begins[a.send.Rank][a.send.Index]; send != none {
			b.tie(send, a.receive)
		}
	}
	b.rounds = int32(len(b.roundOf))
	b.indexClasses(b.sizes)
	b.setClocks()
	return b.graph, nil
}

func (b *builder) tie(v, w int32) { b.vertices[v].link, b.vertices[w].link = w, v }

// addRank leaves out when sends complete, which programs cannot rely on and a replay does not repeat.
func (b *builder) addRank(rank int32) {
	r := &b.history.Ranks[rank]
	begins := slices.Repeat([]int32{none}, len(r.Operations))
	waits, probes := map[uint32]*session.Shape{}, map[session.SiteID]*session.Shape{}
	var received uint64
	for _, mark := range r.Timeline {
		operation := &r.Operations[mark.Index()]
		o := origin{posted: operation.Posted, rank: rank}
		if !mark.Completes() {
			switch o.posted.Call.Kind() {
			case mpi.WaitsForAll, mpi.WaitsForAny:
				waits[o.posted.Thread] = o.posted
			case mpi.Probe, mpi.MatchedProbe:
				probes[o.posted.Site] = o.posted
			default:
				begins[mark.Index()] = b.addBeginning(o, operation)
			}
			continue
		}
		if o.result = operation.Result; o.posted.Call.Is(mpi.Nonblocking) && chooses(waits[o.result.Thread]) {
			o.completer = waits[o.result.Thread]
			o.chooser = o.completer
		}
		if entry := begins[mark.Index()]; entry != none && b.kindOf(entry).role == enters {
			o.role = leaves
			exit := b.add(o)
			b.vertices[exit].round = b.vertices[entry].round
			b.tie(entry, exit)
		} else if o.result.Receives() {
			received++
			b.addReceive(o, b.history.Receive(int(rank), received), probes)
		}
	}
	b.begins, b.starts = append(b.begins, begins), append(b.starts, int32(len(b.vertices)))
}

func (b *builder) addBeginning(o origin, operation *session.Operation) int32 {
	switch kind := o.posted.Call.Kind(); {
	case operation.Sends():
		return b.add(o)
	case kind == mpi.Collective && o.posted.Opens():
		o.role = enters
		v, name := b.add(o), roundName{o.posted.Comm, operation.Clock}
		round, found := b.roundOf[name]
		if !found {
			round = int32(len(b.roundOf))
			b.roundOf[name] = round
		}
		b.vertices[v].round = round
		return v
	case kind == mpi.OneSided && o.posted.Opens() && (operation.Result == nil || !operation.Result.Has(journal.Idle)):
		o.role = accesses
		return b.add(o)
	}
	return none
}

func (b *builder) addReceive(o origin, receive session.Receive, probes map[session.SiteID]*session.Shape) {
	o.role = receives
	if probe := probes[receive.ProbeSite]; receive.ProbeSite != 0 && chooses(probe) {
		o.chooser = probe
	} else if o.posted.Has(journal.AnySource) {
		o.chooser = o.posted
	}
	if v := b.add(o); receive.Send != session.None {
		b.arrived = append(b.arrived, arrival{v, receive.Send})
	}
}

func (b *builder) add(o origin) int32 {
	const mostRecent = 1 << 12 // where each message has its own tag or size, a larger map only misses the cache
	index, found := b.recentKinds[o]
	if !found {
		if len(b.recentKinds) == mostRecent {
			clear(b.recentKinds)
		}
		if len(b.kinds) == cap(b.kinds) {
			b.kinds = slices.Grow(b.kinds, len(b.kinds))
		}
		index = int32(len(b.kinds))
		b.recentKinds[o], b.kinds = index, append(b.kinds, b.newKind(o))
	}
	class := b.kinds[index].class
	b.vertices = append(b.vertices, vertex{kind: index, ordinal: b.sizes[class], link: none})
	b.sizes[class]++
	return int32(len(b.vertices) - 1)
}

func (b *builder) newKind(o origin) kind {
	thread := cmp.Or(o.result, o.posted).Thread
	who, what := hash(uint64(o.rank), uint64(thread)), o.posted
	if o.role == receives {
		what = o.result
	}
	name := hash(who, uint64(o.role), envelope(o.posted))
	if o.chooser != nil {
		name = b.seriesOfChoices(who, o)
	}
	class, found := b.classes[name]
	if !found {
		class = int32(len(b.classes))
		b.classes[name], b.sizes = class, append(b.sizes, 0)
	}
	return kind{o, hash(who, uint64(o.role), envelope(what), uint64(what.Bytes)), class, thread}
}

// seriesOfChoices names the choices that are counted together: those of one line, so that a phase in which their
// number varies does not shift the next.
func (b *builder) seriesOfChoices(who uint64, o origin) uint64 {
	chooser := cmp.Or(o.completer, o.chooser)
	line, found := b.lines[chooser.Site]
	if !found {
		for _, letter := range b.Sites[chooser.Site].String() {
			line = hash(line, uint64(letter))
		}
		b.lines[chooser.Site] = line
	}
	if chooser.Has(journal.AnySource) {
		return hash(who, line, envelope(chooser))
	}
	return hash(who, line, uint64(chooser.Call))
}

func (b *builder) addSums(job *session.Job, rank int) error {
	begins := b.begins[rank]
	for event, err := range job.Events(rank) {
		if err != nil {
			return err
		}
		if event.Kind != journal.Sum || event.About()-1 >= uint64(len(begins)) {
			continue
		}
		v := begins[event.About()-1]
		if v != none && event.SumsCollective() && event.Tag == journal.SumOfResult {
			v = b.vertices[v].link
		}
		if v != none {
			b.vertices[v].sum, b.vertices[v].summed = uint32(event.Bytes), true
		}
	}
	return nil
}
