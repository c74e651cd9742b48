package trace

import (
	"slices"

	"unhang/internal/mpi"
)

// callSet has the numbers of the signatures within a node, ascending.
type callSet []int32

func (m *Merger) callsIn(step *Step) (set callSet) {
	for inner := range Steps([]*Step{step}) {
		if !inner.Has(Loop) {
			set = append(set, m.signatures.of(inner.Signature))
		}
	}
	return set.with(nil)
}

func (s callSet) with(other callSet) callSet {
	both := slices.Concat(s, other)
	slices.Sort(both)
	return slices.Compact(both)
}

// likeness is what merging a step into a draft saves. Collectives count most, since their ranks belong together.
func (m *Merger) likeness(d *draft, step *Step, calls callSet) (saved int32) {
	if d.Signature != step.Signature {
		return 0
	}
	for _, call := range calls {
		if _, found := slices.BinarySearch(d.holds, call); found && m.signatures.values[call].Call.Kind() == mpi.Collective {
			saved += 16
		} else if found {
			saved++
		}
	}
	return saved
}

// align returns the drafts with those added that the steps need, so that the steps are among them in their order.
func (m *Merger) align(drafts []*draft, steps []*Step, placed map[*Step]*draft) (merged []*draft) {
	calls := make([]callSet, len(steps))
	for j, step := range steps {
		calls[j] = m.callsIn(step)
	}
	partners := pair(len(drafts), len(steps), func(i, j int) int32 { return m.likeness(drafts[i], steps[j], calls[j]) })
	// A new draft goes as late as it can: just before the next partner.
	places := append(slices.Clone(partners), len(drafts))
	for j := len(steps) - 1; j >= 0; j-- {
		if places[j] < 0 {
			places[j] = places[j+1]
		}
	}
	done := 0
	for j, step := range steps {
		d := newDraft(step)
		merged, done = append(merged, drafts[done:places[j]]...), places[j]
		if partners[j] >= 0 {
			d, done = drafts[done], done+1
		}
		d.holds, placed[step], merged = d.holds.with(calls[j]), d, append(merged, d)
		if step.Has(Irregular) {
			d.addChoices(step.Body, placed)
		} else if step.Has(Loop) {
			d.body = m.align(d.body, step.Body, placed)
		}
	}
	return append(merged, drafts[done:]...)
}

// addChoices is align for an irregular loop, whose body has no order.
func (d *draft) addChoices(steps []*Step, placed map[*Step]*draft) {
	for _, step := range steps {
		at, found := slices.BinarySearchFunc(d.body, step.Label, func(choice *draft, label int64) int { return int(choice.label - label) })
		if !found {
			d.body = slices.Insert(d.body, at, newDraft(step))
		}
		placed[step] = d.body[at]
	}
}

// pair returns for each of m things its partner among n others, or -1, so that the order is kept and the
// sum of the weights is greatest. Where that would take too long, it pairs only what is at the same place.
func pair(n, m int, weight func(i, j int) int32) []int {
	const mostCells = 1 << 21
	partners := slices.Repeat([]int{-1}, m)
	if n*m > mostCells {
		for j := range min(n, m) {
			if weight(j, j) > 0 {
				partners[j] = j
			}
		}
		return partners
	}
	best := make([]int32, (n+1)*(m+1))
	from := func(i, j int) *int32 { return &best[i*(m+1)+j] }
	for i := n - 1; i >= 0; i-- {
		for j := m - 1; j >= 0; j-- {
			*from(i, j) = max(*from(i+1, j), *from(i, j+1), *from(i+1, j+1)+weight(i, j))
		}
	}
	for i, j := 0, 0; i < n && j < m; {
		switch w := weight(i, j); {
		case w > 0 && *from(i, j) == *from(i+1, j+1)+w:
			partners[j], i, j = i, i+1, j+1
		case *from(i, j) == *from(i+1, j):
			i++
		default:
			j++
		}
	}
	return partners
}
