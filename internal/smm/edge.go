package smm

// briefTimes is how many of the shortest times are only tallied. Where calls come fast enough for their cost to matter, all are such.
const briefTimes = 16

// edge is an Edge while it is being learned.
type edge struct {
	// A call leads to its site's state, and a return has nil here.
	trigger *state
	next    *edge // the one that followed last time
	// brief counts the times below briefBelow, which settle has not yet added to the rest.
	briefBelow uint64
	brief      [briefTimes]uint64

	Times
	from, to *state
	bins     *[bins]uint64 // from the second time on, which most edges never see
	phases   []Phase
	current  Phase
}

func (e *edge) take(took, began int64) {
	if e.Count == 1 && e.from != nil && (!e.from.inCall || !MayWait(e.from.site.Call)) {
		e.bins = new([bins]uint64)
		e.bins[BinOf(e.Longest)]++
	}
	if e.Count == 0 || took > e.Longest {
		e.Longest, e.LongestAt = took, began
	}
	if e.add(took, 1); e.Count > 1 {
		e.briefBelow = uint64(min(e.Longest+1, briefTimes))
	}
}

func (e *edge) add(took int64, count uint64) {
	total := took * int64(count)
	e.Count, e.Total, e.Squares = e.Count+count, e.Total+total, e.Squares+float64(took)*float64(total)
	if e.current.Count == 0 || took < e.current.Shortest {
		e.current.Shortest = took
	}
	e.current.Count, e.current.Total = e.current.Count+count, e.current.Total+total
	if e.bins != nil {
		e.bins[BinOf(took)] += count
	}
}

func (e *edge) settle() {
	for took, count := range e.brief[:e.briefBelow] {
		if count > 0 {
			e.add(int64(took), count)
			e.brief[took] = 0
		}
	}
}

// withCurrent appends the phase that has not ended, under its number.
func (e *edge) withCurrent(phases []Phase, number int64) []Phase {
	if e.settle(); e.current.Count == 0 {
		return phases
	}
	e.current.Number = number
	return append(phases, e.current)
}
