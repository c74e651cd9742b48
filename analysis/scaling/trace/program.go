package trace

import (
	"iter"
	"slices"

	"unhang/internal/journal"
)

// Step is a call or a loop of one rank. Its peers are world ranks.
type Step struct {
	Signature
	Label  int64
	Runs   int64 // how often the rank gets here
	Values [fieldCount]Series
	Body   []*Step
	Before *Timing
	Inside float64
	Node   *Node // that it was taken from, if any

	gaps []float32 // the times that Before sums up, while they are known
}

// Length returns how many numbers of a field the step uses.
func (s *Step) Length(field Field) int64 {
	switch field {
	case Which:
		return s.Values[Requests].Sum(s.Runs)
	case Order:
		return s.Values[Turns].Sum(s.Runs)
	}
	return s.Runs
}

// Program returns what one rank does.
func (t *Trace) Program(rank int) []*Step {
	return t.project(t.Nodes, rank, func(*Node) int64 { return 1 })
}

func (t *Trace) project(nodes []*Node, rank int, runs func(*Node) int64) (steps []*Step) {
	for _, node := range nodes {
		if !node.Ranks.Contains(rank) {
			continue
		}
		step := &Step{Signature: node.Signature, Label: node.Label, Runs: runs(node), Before: timingOn(node.Before, rank), Inside: node.Inside, Node: node}
		for _, field := range node.Fields() {
			step.Values[field] = t.absolute(node, field, rank, step.Runs)
		}
		step.Body = t.project(node.Body, rank, runsWithin(node, rank, step.Length(Order)))
		steps = append(steps, step)
	}
	return steps
}

// runsWithin tells how often a rank gets to each node in the body of a loop that takes so many turns in all.
func runsWithin(loop *Node, rank int, turns int64) func(*Node) int64 {
	if !loop.Has(Irregular) {
		return func(*Node) int64 { return turns }
	}
	runs, order := map[int64]*int64{}, Cursor{Series: loop.Values[Order].On(rank)}
	for _, call := range loop.Body {
		runs[call.Label] = new(int64)
	}
	for range turns {
		if count := runs[order.Next()]; count != nil {
			*count++
		}
	}
	return func(call *Node) int64 { return *runs[call.Label] }
}

func (t *Trace) absolute(node *Node, field Field, rank int, runs int64) Series {
	value := &node.Values[field]
	series := value.On(rank)
	if !field.IsRank() {
		if value.Base == Own {
			return series.plus(int64(rank))
		}
		return series
	}
	peers := t.Comms[node.Comm].PeersOf(rank)
	_, own := t.Comms[node.Comm].GroupOf(rank)
	return series.Map(runs, func(place int64) int64 {
		if IsNoRank(place) || len(peers) == 0 {
			return min(journal.PeerAny, place-NoRank)
		}
		if value.Base == Around {
			place += int64(own)
		}
		return int64(peers[Modulo(place, int64(len(peers)))])
	})
}

// Modulo is the remainder that is never negative.
func Modulo[N int | int64](a, n N) N { return (a%n + n) % n }

// Steps yields steps and all below them, each before its body.
func Steps(steps []*Step) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, step := range steps {
			if !yield(step) {
				return
			}
			for inner := range Steps(step.Body) {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// Call is one run of a step.
type Call struct {
	*Step
	Is    [Which]int64 // by field
	Which []int64
	// Gap is the microseconds before it, drawn from the histogram.
	Gap float64
}

// Reader expands a rank's program.
type Reader struct {
	rank, ranks int
	stack       []frame
	call        Call
}

type frame struct {
	loop  *place
	turns int64 // that have yet to begin
	rest  []*place
}

// place is a step with how far its series have been read.
type place struct {
	*Step
	cursors []Cursor // by the step's fields
	body    []*place
	runs    int64
}

func placesOf(steps []*Step) (places []*place) {
	for _, step := range steps {
		p := &place{Step: step, body: placesOf(step.Body)}
		for _, field := range step.Fields() {
			p.cursors = append(p.cursors, Cursor{Series: step.Values[field]})
		}
		places = append(places, p)
	}
	return places
}

// Read returns a reader of a rank's calls.
func (t *Trace) Read(rank int) *Reader {
	return &Reader{rank: rank, ranks: t.Ranks, stack: []frame{{rest: placesOf(t.Program(rank))}}}
}

// Next returns the next call, which is valid until the one after, or nil at the end.
func (r *Reader) Next() *Call {
	for len(r.stack) > 0 {
		top := &r.stack[len(r.stack)-1]
		switch {
		case len(top.rest) > 0:
			next := top.rest[0]
			if next.runs == next.Runs { // only where a damaged loop makes up for too many turns with negative ones
				return nil
			}
			if top.rest = top.rest[1:]; !next.Has(Loop) {
				return r.run(next)
			}
			next.runs++
			r.stack = append(r.stack, frame{loop: next, turns: next.cursors[0].Next()})
		case top.turns <= 0:
			r.stack = r.stack[:len(r.stack)-1]
		case top.loop.Has(Irregular):
			label := top.loop.cursors[1].Next()
			at := slices.IndexFunc(top.loop.body, func(p *place) bool { return p.Label == label })
			top.turns, top.rest = top.turns-1, top.loop.body[max(0, at):at+1]
		default:
			top.turns, top.rest = top.turns-1, top.loop.body
		}
	}
	return nil
}

func (r *Reader) run(p *place) *Call {
	r.call = Call{Step: p.Step, Which: r.call.Which[:0], Gap: p.Before.Draw(p.runs, r.rank, r.ranks)}
	p.runs++
	for i, field := range p.Fields() {
		if field != Which {
			r.call.Is[field] = p.cursors[i].Next()
			continue
		}
		for range r.call.Is[Requests] {
			r.call.Which = append(r.call.Which, p.cursors[i].Next())
		}
	}
	return &r.call
}

// Calls yields a rank's calls. Each is valid until the next.
func (t *Trace) Calls(rank int) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		reader := t.Read(rank)
		for call := reader.Next(); call != nil && yield(call); call = reader.Next() {
		}
	}
}

// Take removes the i-th of a rank's open requests. That is quick near either end.
func Take[Request any](open []Request, i int) []Request {
	if i < len(open)/2 {
		copy(open[1:], open[:i])
		return open[1:]
	}
	return slices.Delete(open, i, i+1)
}
