package variables

import (
	"cmp"
	"slices"

	"unhang/internal/rankset"
	"unhang/stat"
)

// Of merges what stat.Sampler.SampleVariables has read.
func Of(samples []stat.Sample) Table {
	m := newMerger()
	for _, sample := range samples {
		m.addSample(sample)
	}
	return m.finish()
}

func (m *merger) addSample(sample stat.Sample) {
	rank := rankset.Of(sample.Rank)
	m.ranks = append(m.ranks, rank)
	if why := cmp.Or(sample.Problem, sample.Unread); why != "" {
		m.unread.add(Value{Text: why, Ranks: rank, Absent: true})
	}
	reading := rankReading{merger: m, rank: rank, calls: map[call]bool{}, taken: map[variableKey]bool{}}
	threads := slices.Clone(sample.Threads)
	slices.SortStableFunc(threads, func(a, b stat.Stack) int { return interestOf(b) - interestOf(a) })
	for _, thread := range threads {
		reading.addThread(thread)
	}
}

// interestOf decides which of several threads in one function speaks for the rank. Among equals it is the main thread, which comes first.
func interestOf(thread stat.Stack) int {
	switch {
	case slices.ContainsFunc(thread.Frames, stat.Frame.CallsHandler):
		return 2
	case slices.ContainsFunc(thread.Frames, func(frame stat.Frame) bool { return frame.Kind == stat.MPI }):
		return 1
	}
	return 0
}

// rankReading gives a rank at most one value for each variable.
type rankReading struct {
	merger *merger
	rank   rankset.Set
	calls  map[call]bool
	taken  map[variableKey]bool
}

func (r rankReading) addThread(thread stat.Stack) {
	read := map[int]stat.FrameVariables{}
	for _, frame := range thread.Variables {
		read[frame.Frame] = frame
	}
	frames, indexes := ownFrames(thread)
	for i, frame := range slices.Backward(frames) {
		if r.calls[frame.call()] {
			continue
		}
		r.calls[frame.call()] = true
		frame.Level = len(frames) - 1 - i
		frame.Ranks = r.rank
		r.merger.addFrame(frame)
		r.merger.partial = r.merger.partial || read[indexes[i]].More
		for _, variable := range read[indexes[i]].Variables {
			r.addVariable(frame, variable)
		}
	}
}

// ownFrames returns the user's frames, outermost first, and their places in the stack.
func ownFrames(thread stat.Stack) (frames []Frame, indexes []int) {
	depths := map[call]int{}
	for index, frame := range thread.Frames {
		if !frame.Own() {
			continue
		}
		outermost := call{function: frame.Name(), file: frame.File}
		frames = append(frames, Frame{Function: frame.Name(), File: frame.File, Line: frame.Line, Depth: depths[outermost]})
		indexes = append(indexes, index)
		depths[outermost]++
	}
	return frames, indexes
}

func (r rankReading) addVariable(frame Frame, read stat.Variable) {
	variable := Variable{Name: read.Name, Type: read.Type, File: frame.File}
	if read.Role == stat.Global {
		variable.UsedIn = []string{frame.Function}
	} else {
		variable.Function, variable.Depth = frame.Function, frame.Depth
	}
	if !r.taken[variable.key()] {
		r.taken[variable.key()] = true
		variable.Values = []Value{{Text: read.Value, Ranks: r.rank, NaN: read.NaN, Absent: read.Missing}}
	}
	r.merger.addVariable(variable)
}
