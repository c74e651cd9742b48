package trace

import (
	"encoding/binary"
	"slices"
)

// log is one rank's calls before they are folded into loops.
type log struct {
	signatures *numbering[Signature] // shared by all ranks
	records    numbering[record]
	calls      []logged
	which      []int64

	longest int     // the most calls that are folded at once
	steps   []*Step // of the calls before these
}

type record struct {
	signature int32
	values    [Which]int64
}

type logged struct {
	record      int32
	gap, inside float32
	which       int
}

// numbering gives equal values one number.
type numbering[Value comparable] struct {
	numbers map[Value]int32
	values  []Value
}

func (n *numbering[Value]) of(value Value) int32 {
	number, found := n.numbers[value]
	if !found {
		if n.numbers == nil {
			n.numbers = map[Value]int32{}
		}
		number = int32(len(n.values))
		n.numbers[value], n.values = number, append(n.values, value)
	}
	return number
}

func (l *log) add(signature Signature, values [Which]int64, which []int64, gap, inside float64) {
	if len(l.calls) >= l.longest {
		l.foldPart()
	}
	values[Requests] = int64(len(which))
	l.calls = append(l.calls, logged{l.records.of(record{l.signatures.of(signature), values}), float32(gap), float32(inside), len(l.which)})
	l.which = append(l.which, which...)
}

// item is one call, or one run of a loop. Loops with the same body have the same symbol, however many turns they take.
type item struct {
	symbol int32 // a signature's number, or negative for a loop
	index  int32 // among the calls, or among the loops' runs
}

type loopRun struct {
	items []item // of all turns
	width int    // of the body
}

type folder struct {
	*log
	bodies numbering[string]
	runs   []loopRun
}

// fold returns the program of all calls.
func (l *log) fold() []*Step {
	f := folder{log: l}
	return joinPrograms(l.steps, f.program(f.findLoops()), l.longest)
}

// findLoops goes from the shortest bodies up. Its work is bounded by a multiple of the calls.
func (f *folder) findLoops() []item {
	items := make([]item, len(f.calls))
	for i := range items {
		items[i] = f.callItem(i)
	}
	restarts := 16*len(items) + 1<<14
	for widest := 1; widest <= len(items); {
		before := len(items)
		items, restarts = f.foldRepeats(items, widest), restarts-before
		if widest *= 2; len(items) < before && restarts > 0 {
			widest = 1
		}
	}
	return items
}

func (f *folder) callItem(call int) item {
	return item{f.records.values[f.calls[call].record].signature, int32(call)}
}

// foldRepeats makes a loop of each stretch that repeats a body of at most that width.
func (f *folder) foldRepeats(items []item, widest int) []item {
	const mostCandidates = 16
	next := nextAlike(items)
	folded, done := items[:0], 0 // the items from done on are not in folded yet
	for i := 0; i < len(items); i++ {
		for j, tried := int(next[i]), 0; j > 0 && j-i <= widest && tried < mostCandidates; j, tried = int(next[j]), tried+1 {
			width, start, end := j-i, i, j
			for end < len(items) && items[end].symbol == items[end-width].symbol {
				end++
			}
			for start > done && items[start-1].symbol == items[start-1+width].symbol {
				start--
			}
			if turns := (end - start) / width; turns > 1 {
				loop := f.loop(items[start:start+turns*width], width)
				folded, done = append(append(folded, items[done:start]...), loop), start+turns*width
				i = done - 1
				break
			}
			if end-j > mostCandidates {
				i += (end - j) / 2 // the same near miss would be found from each of these
				break
			}
		}
	}
	return append(folded, items[done:]...)
}

// nextAlike returns for each item the place of the next with its symbol, or 0.
func nextAlike(items []item) []int32 {
	var least, greatest int32
	for _, it := range items {
		least, greatest = min(least, it.symbol), max(greatest, it.symbol)
	}
	next, latest := make([]int32, len(items)), make([]int32, greatest-least+1)
	for i, it := range slices.Backward(items) {
		next[i], latest[it.symbol-least] = latest[it.symbol-least], int32(i)
	}
	return next
}

func (f *folder) loop(items []item, width int) item {
	body := make([]byte, 0, 4*width)
	for _, it := range items[:width] {
		body = binary.LittleEndian.AppendUint32(body, uint32(it.symbol))
	}
	f.runs = append(f.runs, loopRun{slices.Clone(items), width})
	return item{-1 - f.bodies.of(string(body)), int32(len(f.runs) - 1)}
}

// step sums up all the runs of one place in the program.
func (f *folder) step(runs []item) *Step {
	if runs[0].symbol >= 0 {
		return f.callStep(runs)
	}
	step, turns := &Step{Signature: Signature{Flags: Loop}, Runs: int64(len(runs))}, make([]int64, len(runs))
	places := make([][]item, f.runs[runs[0].index].width)
	for i, it := range runs {
		run := f.runs[it.index]
		turns[i] = int64(len(run.items) / run.width)
		for k, inner := range run.items {
			places[k%run.width] = append(places[k%run.width], inner)
		}
	}
	step.Values[Turns] = SeriesOf(turns)
	for _, place := range places {
		step.Body = append(step.Body, f.step(place))
	}
	return step
}

func (f *folder) callStep(runs []item) *Step {
	step := &Step{Signature: f.signatures.values[runs[0].symbol], Runs: int64(len(runs)), gaps: make([]float32, len(runs))}
	var values []int64
	for _, field := range step.Fields() {
		values = values[:0]
		for _, it := range runs {
			call := &f.calls[it.index]
			if record := &f.records.values[call.record]; field == Which {
				values = append(values, f.which[call.which:][:record.values[Requests]]...)
			} else {
				values = append(values, record.values[field])
			}
		}
		step.Values[field] = SeriesOf(values)
	}
	for i, it := range runs {
		step.gaps[i] = f.calls[it.index].gap
		step.Inside += float64(f.calls[it.index].inside) / float64(len(runs))
	}
	step.Before = &Timing{Histogram: histogramOf(step.gaps), Runs: step.Runs}
	return step
}
