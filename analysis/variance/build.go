package variance

import (
	"cmp"
	"slices"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/session"
)

type builder struct {
	*graph
	stretch     *stretch
	classes     map[uint64]int32 // shared by all runs
	sizes       []int32          // of the classes in this run
	skipped     map[uint64]int   // by class, the events before the stretch
	counts      chainTable[uint64]
	ranks       []builtRank
	events      int
	roundOf     map[roundName]int32
	lines       map[session.SiteID]uint64 // hashed
	recentKinds map[origin]int32
}

// builtRank numbers its vertices by itself, until all ranks' are joined.
type builtRank struct {
	vertices []vertex
	begins   []beginning // by operation
	arrived  []arrival
}

type beginning struct {
	operation uint64
	vertex    int32
}

type arrival struct {
	receive int32
	send    sendName
}

type roundName struct {
	comm   session.CommID
	number uint64
}

func buildGraph(r run, withSums bool, classes map[uint64]int32, within *stretch) (*graph, error) {
	definitions, err := r.Definitions()
	if err != nil {
		return nil, err
	}
	b := builder{
		graph: &graph{Definitions: definitions, receivesBefore: make([]uint64, r.Ranks)}, stretch: within,
		classes: classes, sizes: make([]int32, len(classes)), skipped: map[uint64]int{}, ranks: make([]builtRank, r.Ranks),
		roundOf: map[roundName]int32{}, lines: map[session.SiteID]uint64{}, recentKinds: map[origin]int32{},
	}
	err = r.eachEvent(b.add, func(w *history.Window) bool {
		b.doubtful = w.Doubtful
		isPassed := b.stretch.isPassed(&b.counts, b.events)
		b.isCut = b.isCut || isPassed && !w.Last
		return !isPassed
	})
	if err != nil {
		return nil, err
	}
	b.join()
	for rank := 0; withSums && rank < r.Ranks; rank++ {
		if err := b.addSums(r.Job, int32(rank)); err != nil {
			return nil, err
		}
	}
	b.rounds = int32(len(b.roundOf))
	b.indexClasses(b.sizes)
	b.setClocks()
	return b.graph, nil
}

func (b *builder) add(e *event) {
	count := b.counts.of(chainOf(e))
	*count++
	switch b.stretch.compare(chainOf(e), *count) {
	case -1:
		b.skip(e)
		return
	case 1:
		b.isCut = true
		return
	}
	r := &b.ranks[e.rank]
	v := int32(len(r.vertices))
	added := vertex{link: none}
	switch e.role {
	case leaves:
		if added.link = r.beginningOf(e.operation); added.link == none {
			return // it was entered before the stretch
		}
		added.round, r.vertices[added.link].link = r.vertices[added.link].round, v
	case receives:
		if e.send != (sendName{}) {
			r.arrived = append(r.arrived, arrival{v, e.send})
		}
	case enters:
		added.round = b.roundNamed(roundName{e.posted.Comm, e.round})
		fallthrough
	default:
		r.begins = append(r.begins, beginning{e.operation, v})
	}
	added.kind = b.kindFor(e.origin)
	class := b.kinds[added.kind].class
	added.ordinal = b.sizes[class]
	b.sizes[class]++
	b.events++
	r.vertices = append(r.vertices, added)
}

// skip counts what a report numbers from the start of the run.
func (b *builder) skip(e *event) {
	const mostClasses = 1 << 18 // there are more only if tags keep changing, and then each is the first of its class
	switch e.role {
	case receives:
		b.receivesBefore[e.rank]++
	case sends, enters:
		if name := e.className(); len(b.skipped) < mostClasses || b.skipped[name] > 0 {
			b.skipped[name]++
		}
	}
}

func (b *builder) roundNamed(name roundName) int32 {
	round, found := b.roundOf[name]
	if !found {
		round = int32(len(b.roundOf))
		b.roundOf[name] = round
	}
	return round
}

func (r *builtRank) beginningOf(operation uint64) int32 {
	at, found := slices.BinarySearchFunc(r.begins, operation, func(b beginning, operation uint64) int { return cmp.Compare(b.operation, operation) })
	if !found {
		return none
	}
	return r.begins[at].vertex
}

// beginningOf is for a graph that is joined.
func (b *builder) beginningOf(rank int32, operation uint64) int32 {
	if v := b.ranks[rank].beginningOf(operation); v != none {
		return b.starts[rank] + v
	}
	return none
}

// join puts the ranks' vertices in one list, and ties receives to their sends.
func (b *builder) join() {
	b.vertices, b.starts = make([]vertex, 0, b.events), []int32{0}
	for rank := range b.ranks {
		for _, vertex := range b.ranks[rank].vertices {
			if vertex.link != none {
				vertex.link += b.starts[rank]
			}
			b.vertices = append(b.vertices, vertex)
		}
		b.ranks[rank].vertices = nil
		b.starts = append(b.starts, int32(len(b.vertices)))
	}
	for rank, r := range b.ranks {
		for _, a := range r.arrived {
			if send, receive := b.beginningOf(a.send.rank, a.send.operation), b.starts[rank]+a.receive; send != none {
				b.vertices[send].link, b.vertices[receive].link = receive, send
			}
		}
	}
}

func (b *builder) kindFor(o origin) int32 {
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
	return index
}

// className is for an event that is no choice.
func (o *origin) className() uint64 { return hash(o.who(), uint64(o.role), envelope(o.posted)) }

func (b *builder) newKind(o origin) kind {
	name := o.className()
	if o.chooser != nil {
		name = b.seriesOfChoices(o.who(), o)
	}
	class, found := b.classes[name]
	if !found {
		class = int32(len(b.classes))
		b.classes[name], b.sizes = class, append(b.sizes, 0)
	}
	return kind{o, o.label(), class, o.thread(), b.skipped[name]}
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

func (b *builder) addSums(job *session.Job, rank int32) error {
	for event, err := range job.Events(int(rank)) {
		if err != nil {
			return err
		}
		if event.Kind != journal.Sum {
			continue
		}
		v := b.beginningOf(rank, event.About())
		if v != none && event.SumsCollective() && event.Tag == journal.SumOfResult {
			v = b.vertices[v].link
		}
		if v != none {
			b.vertices[v].sum, b.vertices[v].summed = uint32(event.Bytes), true
		}
	}
	return nil
}
