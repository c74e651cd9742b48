package extrapolate

import (
	"fmt"
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// model is one attempt to explain the traces: a grid for each, and a scheme of classes.
type model struct {
	inputs  []input
	grids   []Grid
	target  Grid
	scheme  scheme
	classes map[classKey]*class
	known   map[subject][]*formula

	formulas, curves, notes sentences
	fitted, total           int // fields of the current class
}

// sentences keeps each once, in order.
type sentences []string

func (s *sentences) add(text string) {
	if !slices.Contains(*s, text) {
		*s = append(*s, text)
	}
}

// class is the ranks in one part of the grid.
type class struct {
	example int // a rank of the target
	traces  int // that have such ranks
	samples []sample
	steps   []*stepRule
	leaders []rule // for each communicator, its lowest member
}

// stepRule gives a step on the ranks of a class.
type stepRule struct {
	trace.Step
	call   string // the first in it
	fields []seriesRule
	body   []*stepRule
}

func newModel(inputs []input, grids []Grid, target Grid, scheme scheme) *model {
	return &model{inputs: inputs, grids: grids, target: target, scheme: scheme, classes: map[classKey]*class{}, known: map[subject][]*formula{}}
}

// sortRanks finds the target's classes and their ranks in the traces. It returns first those that most traces have.
func (m *model) sortRanks() (classes []*class) {
	for rank := range m.target.ranks() {
		if key := m.scheme.classOf(m.target.point(rank)); m.classes[key] == nil {
			m.classes[key] = &class{example: rank}
			classes = append(classes, m.classes[key])
		}
	}
	for i, in := range m.inputs {
		for rank, program := range in.programs {
			p := m.grids[i].point(rank)
			if c := m.classes[m.scheme.classOf(p)]; c != nil {
				if len(c.samples) == 0 || !slices.Equal(c.samples[len(c.samples)-1].grid, p.grid) {
					c.traces++
				}
				c.samples = append(c.samples, sample{p, &trace.Step{Body: program}})
			}
		}
	}
	slices.SortStableFunc(classes, func(a, b *class) int { return b.traces - a.traces })
	return classes
}

func (m *model) fit() *refusal {
	classes := m.sortRanks()
	for i, c := range classes {
		if c.traces < 2 {
			refused := &refusal{fmt.Sprintf("ranks such as %d of the grid %s have their like in %d of the traces, on the grids %s, and that takes 2; add a larger trace",
				c.example, m.target, c.traces, listOfGrids(m.grids, ", ")), 1}
			if i == 0 || !slices.Contains(schemes[:plainSchemes], m.scheme) {
				refused.progress = -1
			}
			return refused
		}
		m.fitted, m.total = 0, 1
		for step := range trace.Steps(c.samples[0].Body) {
			m.total += len(step.Fields())
		}
		var err error
		if c.steps, err = m.fitBody(c.samples); err == nil {
			c.leaders, err = m.fitComms(c.samples)
		}
		if err != nil {
			return &refusal{err.Error(), float64(m.fitted) / float64(m.total)}
		}
	}
	return nil
}

func firstCall(step *trace.Step) string {
	if step.Has(trace.Loop) && len(step.Body) > 0 {
		return firstCall(step.Body[0])
	}
	return step.Name()
}

// doing describes what a rank does at a place in a body.
func doing(s sample, place int) string {
	who := fmt.Sprintf("rank %d of %d", s.rank, s.grid.ranks())
	switch {
	case place >= len(s.Body):
		return who + " makes no further call there"
	case s.Body[place].Has(trace.Loop):
		return who + " repeats " + firstCall(s.Body[place])
	}
	return who + " calls " + firstCall(s.Body[place])
}

// fitBody fits the steps within the samples. Sites take no part, since they may differ between builds.
func (m *model) fitBody(samples []sample) (rules []*stepRule, err error) {
	last := samples[len(samples)-1]
	for place := 0; ; place++ {
		var steps []sample
		for _, s := range samples {
			has, should := place < len(s.Body), place < len(last.Body)
			if has != should || has && !sameKind(s.Body[place], last.Body[place]) {
				return nil, fmt.Errorf("the calls do not fit the model: %s, where %s; ranks in the same part of the grid must do the same at every size, so leave out a trace that is too small",
					doing(last, place), doing(s, place))
			}
			if has {
				steps = append(steps, sample{s.point, s.Body[place]})
			}
		}
		if steps == nil {
			return rules, nil
		}
		rule, err := m.fitStep(steps)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
}

func sameKind(a, b *trace.Step) bool {
	return a.Call == b.Call && a.Flags == b.Flags && a.Comm == b.Comm
}

func (m *model) fitStep(samples []sample) (*stepRule, error) {
	last := samples[len(samples)-1].Step
	rule := &stepRule{Step: trace.Step{Signature: last.Signature}, call: firstCall(last)}
	if last.Has(trace.Loop) {
		rule.call = "the loop around " + rule.call
	}
	for _, field := range last.Fields() {
		about := subject{rule.call, field}
		series, err := m.fitSeries(about, samples)
		if err != nil {
			if series = m.leftOpen(about, last); series == nil {
				return nil, fmt.Errorf("the %s of %s does not fit the model: %w; more traces may settle it, if all ran the same input", field, rule.call, err)
			}
		}
		rule.fields, m.fitted = append(rule.fields, series), m.fitted+1
	}
	if !last.Has(trace.Loop) {
		m.fitTimes(rule, samples)
		return rule, nil
	}
	var err error
	rule.body, err = m.fitBody(samples)
	return rule, err
}

// leftOpen returns what stands for a choice that was MPI's and not the program's, or nil.
func (m *model) leftOpen(about subject, step *trace.Step) seriesRule {
	var open int64
	switch {
	case about.field == trace.Source && step.Has(trace.AnySource), about.field == trace.SourceTag && step.Has(trace.AnyTag):
		open = journal.PeerAny
		m.notes.add(fmt.Sprintf("The %s that %s matches follows no rule, so it stays a wildcard.", about.field, about.call))
	case about.field == trace.Which && step.Call.Kind() == mpi.WaitsForAny:
		m.notes.add(fmt.Sprintf("The request that %s completes follows no rule, so it is taken to be the oldest.", about.call))
	default:
		return nil
	}
	return func(point, int64) trace.Series { return trace.Constant(open) }
}
