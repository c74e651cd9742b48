// Package extrapolate predicts a job's trace at another size from its traces at a few sizes.
//
// It lays each job's ranks out on a grid and sorts them into classes, such as corners, edges and the
// interior. All ranks of a class make the same calls, and each of their numbers is solved for.
package extrapolate

import (
	"errors"
	"fmt"
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/session"
)

// Prediction is what an extrapolated trace rests on.
type Prediction struct {
	Grid  Grid   `json:"grid"`
	Grids []Grid `json:"input_grids"`
	// Formulas has the numbers that depend on the grid, and Curves the times that matter.
	Formulas []string `json:"formulas"`
	Curves   []string `json:"curves"`
	Notes    []string `json:"notes"`
}

// Target is the size to predict. Its Grid may be nil.
type Target struct {
	Ranks int
	Grid  Grid
}

type input struct {
	*trace.Trace
	programs [][]*trace.Step
}

// refusal says what does not fit. Of several, the one from the attempt that got furthest is reported.
type refusal struct {
	text     string
	progress float64
}

func (r *refusal) Error() string { return r.text }

// To predicts the trace at a target. It tells progress how many of the target's ranks are done.
func To(target Target, traces []*trace.Trace, progress func(done int)) (*trace.Trace, *Prediction, error) {
	traces = slices.SortedFunc(slices.Values(traces), func(a, b *trace.Trace) int { return a.Ranks - b.Ranks })
	if err := check(target, traces); err != nil {
		return nil, nil, err
	}
	m, err := search(target, traces)
	if err != nil && !sameSites(traces) && !slices.ContainsFunc(traces, isTooLongToRefold) {
		// A compiler may have unrolled or merged calls differently in each build.
		bare := make([]*trace.Trace, len(traces))
		for i, t := range traces {
			bare[i] = t.Refold(func(*trace.Signature) string { return "" })
		}
		if again, againErr := search(target, bare); againErr == nil {
			m, err = again, nil
		}
	}
	if err != nil {
		return nil, nil, err
	}
	t, err := m.predict(progress)
	return t, &Prediction{m.target, m.grids, append([]string{}, m.formulas...), append([]string{}, m.curves...), append([]string{}, m.notes...)}, err
}

func check(target Target, traces []*trace.Trace) error {
	switch {
	case target.Ranks < 1 || target.Ranks > trace.MostRanks:
		return fmt.Errorf("--ranks must be from 1 to %d", trace.MostRanks)
	case target.Grid != nil && target.Grid.ranks() != target.Ranks:
		return fmt.Errorf("a grid of %s does not have %d ranks; correct --grid or --ranks", target.Grid, target.Ranks)
	case len(traces) < 2:
		return errors.New("one size shows no trend; give traces of the same program at three or four sizes")
	}
	for i, t := range traces {
		if i > 0 && t.Ranks == traces[i-1].Ranks {
			return fmt.Errorf("two traces have %d ranks; give one for each size", t.Ranks)
		}
		if t.Outcome != session.Finished {
			return fmt.Errorf("the job of %d ranks did not finish (%s), so its trace is not whole; leave it out or record it again", t.Ranks, t.Outcome)
		}
		for node := range trace.Walk(t.Nodes) {
			if node.Has(trace.Irregular) && len(node.Body) > 0 {
				return fmt.Errorf("%s does not fit the model: at %d ranks it comes in no regular order with %d other calls; only a regular program can be extrapolated",
					node.Body[0].Name(), t.Ranks, len(node.Body)-1)
			}
		}
	}
	return nil
}

func isTooLongToRefold(t *trace.Trace) bool {
	busiest, _ := t.Operations()
	return busiest > trace.MostListed
}

func sameSites(traces []*trace.Trace) bool {
	sitesOf := func(t *trace.Trace) (sites []string) {
		for node := range trace.Walk(t.Nodes) {
			sites = append(sites, node.Site)
		}
		slices.Sort(sites)
		return slices.Compact(sites)
	}
	first := sitesOf(traces[0])
	return !slices.ContainsFunc(traces[1:], func(t *trace.Trace) bool { return !slices.Equal(sitesOf(t), first) })
}

// search returns the first model that explains every call of every trace, the simplest being tried first.
func search(target Target, traces []*trace.Trace) (*model, error) {
	inputs := make([]input, len(traces))
	for i, t := range traces {
		inputs[i].Trace = t
		for rank := range t.Ranks {
			inputs[i].programs = append(inputs[i].programs, t.Program(rank))
		}
	}
	furthest := &refusal{fmt.Sprintf("the traces show no grid of %d dimensions; leave out --grid", len(target.Grid)), -2}
	layouts := layoutsOf(inputs, target)
	attempt := func(layout layout, schemes []scheme) (*model, error) {
		grid, gridErr := layout.targetGrid(target)
		if gridErr != nil {
			grid = layout.grids[len(inputs)-1] // only to learn whether the layout is the right one
		}
		for _, scheme := range schemes {
			m := newModel(inputs, layout.grids, grid, scheme)
			refused := m.fit()
			if refused == nil {
				return m, gridErr
			}
			if scheme == schemes[plainSchemes-1] && layout.distance == layouts[0].distance {
				refused.progress += 1e-9 // of equals, the usual scheme on the likeliest grid has the true reason
			}
			if refused.progress > furthest.progress {
				furthest = refused
			}
		}
		return nil, nil
	}
	if line := slices.IndexFunc(layouts, func(l layout) bool { return len(l.grids[0]) == 1 }); line > 0 {
		if m, err := attempt(layouts[line], schemes[:plainSchemes]); m != nil {
			return m, err
		}
	}
	for _, layout := range layouts {
		if m, err := attempt(layout, schemes); m != nil {
			return m, err
		}
	}
	return nil, furthest
}
