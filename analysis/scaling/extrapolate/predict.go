package extrapolate

import (
	"fmt"
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/session"
)

func commName(family *trace.Family) string {
	return "the communicator from " + (&trace.Signature{Call: family.MadeBy, Site: family.Site}).Name()
}

func isReversed(family *trace.Family) bool {
	return slices.ContainsFunc(family.Groups, func(g *trace.Group) bool { return !slices.IsSorted(g.Members) })
}

// fitComms explains each rank's communicators by their lowest members.
func (m *model) fitComms(samples []sample) (leaders []rule, err error) {
	last := m.inputs[len(m.inputs)-1]
	for place, family := range last.Comms {
		numbers, reversed := make([]seen, len(samples)), isReversed(family)
		for i, s := range samples {
			in := m.inputs[slices.IndexFunc(m.inputs, func(in input) bool { return in.Ranks == s.grid.ranks() })]
			if len(in.Comms) != len(last.Comms) || in.Comms[place].MadeBy != family.MadeBy {
				return nil, fmt.Errorf("%s does not fit the model: the jobs of %d and %d ranks make different communicators", commName(last.Comms[len(last.Comms)-1]), in.Ranks, last.Ranks)
			}
			numbers[i] = seen{s.point, journal.PeerNone}
			group, seat := in.Comms[place].GroupOf(s.rank)
			if group == nil {
				continue
			}
			if len(group.Remote) > 0 || seat > 0 && group.Members[seat-1] > group.Members[seat] != reversed {
				return nil, fmt.Errorf("%s does not fit the model: it has two groups, or its ranks are in neither rising nor falling order", commName(family))
			}
			numbers[i].value = int64(min(group.Members[0], group.Members[len(group.Members)-1]))
		}
		leader, err := m.fitNumber(subject{commName(family), trace.Peer}, numbers)
		if err != nil {
			return nil, fmt.Errorf("the lowest rank of %s does not fit the model: %w", commName(family), err)
		}
		leaders = append(leaders, leader)
	}
	return leaders, nil
}

func (m *model) classAt(p point) *class { return m.classes[m.scheme.classOf(p)] }

func (m *model) predictFamily(place int, like *trace.Family) *trace.Family {
	family, byLeader := trace.NewFamily(like.MadeBy, like.Site, m.target.ranks()), map[int64]*trace.Group{}
	var groups []*trace.Group
	for rank := range m.target.ranks() {
		p := m.target.point(rank)
		leader := m.classAt(p).leaders[place](p)
		if leader < 0 {
			continue
		}
		if byLeader[leader] == nil {
			byLeader[leader] = &trace.Group{}
			groups = append(groups, byLeader[leader])
		}
		byLeader[leader].Members = append(byLeader[leader].Members, int32(rank))
	}
	reversed := isReversed(like)
	for _, group := range groups {
		if reversed {
			slices.Reverse(group.Members)
		}
		family.Add(group)
	}
	return family
}

func (m *model) predict(progress func(done int)) (*trace.Trace, error) {
	last := m.inputs[len(m.inputs)-1]
	t := &trace.Trace{Ranks: m.target.ranks(), Outcome: session.Finished, Duration: last.Duration}
	for _, in := range m.inputs {
		t.PredictedFrom = append(t.PredictedFrom, int64(in.Ranks))
	}
	for place, family := range last.Comms {
		if t.Comms = append(t.Comms, m.predictFamily(place, family)); len(t.Comms[place].Groups) == 0 {
			return nil, fmt.Errorf("%s would have no ranks on the grid %s; predict a larger size", commName(family), m.target)
		}
	}
	merger := trace.NewMerger(t)
	for rank := range t.Ranks {
		p := m.target.point(rank)
		program, err := instantiate(m.classAt(p).steps, p, 1, t)
		if err != nil {
			return nil, err
		}
		merger.Add(rank, program)
		progress(rank + 1)
	}
	merger.Finish()
	return t, m.finish(t)
}

func instantiate(rules []*stepRule, p point, runs int64, t *trace.Trace) (steps []*trace.Step, err error) {
	for _, rule := range rules {
		step := rule.Step
		step.Runs = runs
		for i, field := range step.Fields() {
			step.Values[field] = rule.fields[i](p, runs)
			if !possible(&step, field, p, t) {
				return nil, fmt.Errorf("the %s of %s does not fit the model: its formula gives rank %d of %d an impossible one; add a trace that is nearer to that size", field, rule.call, p.rank, t.Ranks)
			}
		}
		if turns := step.Length(trace.Order); turns > 0 {
			if step.Body, err = instantiate(rule.body, p, turns, t); err != nil {
				return nil, err
			}
		}
		if !step.Has(trace.Loop) || len(step.Body) > 0 {
			steps = append(steps, &step)
		}
	}
	return steps, nil
}

func possible(step *trace.Step, field trace.Field, p point, t *trace.Trace) bool {
	series := step.Values[field]
	if !field.IsRank() {
		least, _ := series.Bounds(step.Length(field))
		return least >= 0 || field == trace.SourceTag && least == journal.TagAny
	}
	own, _ := t.Comms[step.Comm].GroupOf(p.rank)
	inComm := own != nil
	series.Map(step.Runs, func(peer int64) int64 {
		if peer >= int64(t.Ranks) || peer < journal.PeerOutside {
			inComm = false
		} else if peer >= 0 {
			group, _ := t.Comms[step.Comm].GroupOf(int(peer))
			inComm = inComm && group == own
		}
		return peer
	})
	return inComm
}
