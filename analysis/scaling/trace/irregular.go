package trace

import (
	"maps"
	"slices"
)

// program turns what folding left into steps. Where the same few calls come again
// and again in no order, it lists each once, with the order as a series.
func (f *folder) program(items []item) (steps []*Step) {
	const often, long = 32, 200
	written := map[int32]int{}
	for _, it := range items {
		f.eachWritten(it, func(symbol int32) { written[symbol]++ })
	}
	firstCall := make([]int, len(items)+1)
	for i, it := range items {
		firstCall[i+1] = firstCall[i] + f.weight(it)
	}
	isMainLoop := func(i int) bool { return firstCall[i+1]-firstCall[i] > max(long, len(f.calls)/20) }
	repeated := func(i int) (calls int) {
		f.eachWritten(items[i], func(symbol int32) {
			if written[symbol] >= often {
				calls++
			}
		})
		return calls
	}
	for i := 0; i < len(items); {
		end, size := i+1, 0
		for k := i; k < len(items) && !isMainLoop(k) && (k > i || repeated(k) > 0); k++ {
			if calls := repeated(k); calls > 0 {
				end, size = k+1, size+calls
			}
		}
		if size >= long {
			steps, i = append(steps, f.irregular(firstCall[i], firstCall[end])), end
		}
		for ; i < end; i++ {
			steps = append(steps, f.step(items[i:i+1]))
		}
	}
	return steps
}

// eachWritten visits the calls that it takes to write an item down.
func (f *folder) eachWritten(it item, visit func(symbol int32)) {
	if it.symbol >= 0 {
		visit(it.symbol)
		return
	}
	run := f.runs[it.index]
	for _, inner := range run.items[:run.width] {
		f.eachWritten(inner, visit)
	}
}

// weight counts the calls that an item makes.
func (f *folder) weight(it item) (calls int) {
	if it.symbol >= 0 {
		return 1
	}
	for _, inner := range f.runs[it.index].items {
		calls += f.weight(inner)
	}
	return calls
}

func (f *folder) irregular(from, to int) *Step {
	runs, order := map[int32][]item{}, make([]int64, to-from)
	for i := range order {
		it := f.callItem(from + i)
		runs[it.symbol], order[i] = append(runs[it.symbol], it), int64(it.symbol)
	}
	loop := &Step{Signature: Signature{Flags: Loop | Irregular}, Runs: 1}
	loop.Values[Turns], loop.Values[Order] = Constant(int64(len(order))), SeriesOf(order)
	for _, symbol := range slices.Sorted(maps.Keys(runs)) {
		call := f.callStep(runs[symbol])
		call.Label, loop.Body = int64(symbol), append(loop.Body, call)
	}
	return loop
}
