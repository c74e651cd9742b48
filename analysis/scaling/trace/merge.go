package trace

import (
	"encoding/binary"
	"slices"
	"time"
)

// Merger makes a trace's nodes from the programs of its ranks, which come in ascending order.
type Merger struct {
	trace      *Trace
	top        []*draft
	signatures numbering[Signature]
	// placed has, for each form of program, the draft of each of its steps.
	placed map[string][]*draft
}

// draft is a node while ranks are still being added.
type draft struct {
	Signature
	label   int64
	body    []*draft
	holds   callSet
	ranks   spans
	values  [fieldCount][]*spelling
	timings []*timed
	timedAs map[*Timing]*timed
	longest []float32 // for each run, the longest gap of any rank
	inside  float64
	runs    int64
}

func newDraft(step *Step) *draft {
	return &draft{Signature: step.Signature, label: step.Label, timedAs: map[*Timing]*timed{}}
}

// NewMerger starts on a trace, whose Comms must have a rank's communicators when that rank is added.
func NewMerger(t *Trace) *Merger { return &Merger{trace: t, placed: map[string][]*draft{}} }

// Add merges a rank's program in.
func (m *Merger) Add(rank int, program []*Step) {
	form := string(m.appendForm(nil, program))
	if m.placed[form] == nil {
		drafts := map[*Step]*draft{}
		m.top = m.align(m.top, program, drafts)
		for step := range Steps(program) {
			m.placed[form] = append(m.placed[form], drafts[step])
		}
	}
	drafts := m.placed[form]
	for step := range Steps(program) {
		drafts[0].add(rank, step, m.trace.Comms[step.Comm])
		drafts = drafts[1:]
	}
}

func (m *Merger) appendForm(form []byte, steps []*Step) []byte {
	form = binary.AppendUvarint(form, uint64(len(steps)))
	for _, step := range steps {
		form = m.appendForm(binary.AppendUvarint(form, uint64(m.signatures.of(step.Signature))), step.Body)
	}
	return form
}

func (d *draft) add(rank int, step *Step, family *Family) {
	d.ranks.add(rank)
	for _, field := range d.Fields() {
		d.values[field] = spell(d.values[field], field, rank, step, family)
	}
	if d.Has(Loop) {
		return
	}
	d.inside, d.runs = d.inside+step.Inside*float64(step.Runs), d.runs+step.Runs
	same := d.timedAs[step.Before]
	if same == nil {
		same = &timed{Timing: step.Before}
		d.timedAs[step.Before], d.timings = same, append(d.timings, same)
	}
	same.ranks.add(rank)
	same.runs += step.Runs
	d.longest = append(d.longest, make([]float32, max(0, len(step.gaps)-len(d.longest)))...)
	for k, gap := range step.gaps {
		d.longest[k] = max(d.longest[k], gap)
	}
}

// Finish sets the trace's Nodes. Its Duration says which differences of time are worth keeping.
func (m *Merger) Finish() { m.trace.Nodes = m.nodes(m.top) }

func (m *Merger) nodes(drafts []*draft) (nodes []*Node) {
	negligible := float64(max(m.trace.Duration/200, 2*time.Millisecond).Microseconds())
	for _, d := range drafts {
		node := &Node{Signature: d.Signature, Label: d.label, Ranks: d.ranks.list(), Body: m.nodes(d.body)}
		for _, field := range d.Fields() {
			node.Values[field] = shortest(d.values[field]).value()
		}
		if !d.Has(Loop) {
			node.Before, node.Inside = groupTimings(d.timings, negligible), d.inside/float64(d.runs)
		}
		if len(d.longest) > 1 && slices.ContainsFunc(node.Before, func(t Timing) bool { return t.Deviation()*float64(t.Runs) > negligible }) {
			node.fitStagger(d.longest, m.trace.Ranks)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// Refold returns the trace as it would be if calls had other sites. Calls that then look alike become one node.
func (t *Trace) Refold(siteOf func(*Signature) string) *Trace {
	refolded := *t
	merger, signatures := NewMerger(&refolded), &numbering[Signature]{}
	for rank := range t.Ranks {
		calls := log{signatures: signatures, longest: usualLimits.folded}
		for call := range t.Calls(rank) {
			signature := call.Signature
			signature.Site = siteOf(&signature)
			calls.add(signature, call.Is, call.Which, call.Gap, call.Inside)
		}
		merger.Add(rank, calls.fold())
	}
	merger.Finish()
	return &refolded
}
