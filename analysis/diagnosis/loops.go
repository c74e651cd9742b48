package diagnosis

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/trail"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
)

// rankLoop is a loop with the rank that is in it.
type rankLoop struct {
	*trail.Loop
	rank int
}

// communicates is false for a loop that may only spin on a lock or a flag in a window.
func (l rankLoop) communicates() bool {
	return slices.ContainsFunc(l.Calls, func(c trail.LoopCall) bool {
		return slices.Contains([]mpi.Kind{mpi.Send, mpi.Receive, mpi.Compound, mpi.Collective}, c.Call.Kind())
	})
}

// endlessLoop finds the loop that keeps a job from getting anywhere.
func (j *job) endlessLoop() []Finding {
	odd := where(j.turningLoops(), func(l rankLoop) bool { return l.IsOdd() })
	// A job that hangs though messages flow has run into its I/O timeout.
	wroteNothing := j.Moment.Outcome == session.Hung && slices.ContainsFunc(odd, rankLoop.communicates)
	if !j.stagnatesBy(session.EndlessLoop) && !wroteNothing {
		return nil
	}
	if !slices.ContainsFunc(odd, func(l rankLoop) bool { return l.SeemsEndless() }) || !j.holdUpTheJob(odd) {
		return nil
	}
	d := j.describeLoops(KindEndlessLoop, odd)
	d.Suspects = ranksOfLoops(odd)
	d.IsStagnation = true
	d.detail("This is not proven, since the loop may yet end. Look at the condition that leaves it.")
	d.told = d.Suspects
	d.addBystanders()
	return []Finding{d.Finding}
}

// whoLoops says which loop an interrupted job was in, and blames none. A long main loop looks the same, so one with many calls is left out.
func (j *job) whoLoops() []Finding {
	const fewCalls = 8
	loops := where(j.turningLoops(), func(l rankLoop) bool { return l.NotANumber != nil || len(l.Calls) <= fewCalls })
	if j.Moment.Outcome != session.Interrupted || len(loops) == 0 {
		return nil
	}
	d := j.describeLoops(KindWaiting, loops)
	d.detail("That need not be a fault.")
	return []Finding{d.Finding}
}

// turningLoops leaves out those in which a rank has come to a stop.
func (j *job) turningLoops() (loops []rankLoop) {
	const roundsMissed = 4
	pause := 5 * time.Second // ranks may have had their signal before they were sampled
	if j.Moment.Outcome == session.Hung {
		pause = time.Second / 2
	}
	for _, r := range j.ranks {
		loop := j.Summary.Loops[r.number]
		if loop == nil || j.proven.Contains(r.number) || r.hasCalledFinalize() {
			continue
		}
		round := (loop.Latest - loop.Began) / time.Duration(loop.Rounds)
		if j.since(loop.Latest) <= max(pause, roundsMissed*round) {
			loops = append(loops, rankLoop{loop, r.number})
		}
	}
	return loops
}

// holdUpTheJob is false if most ranks that call MPI are in other loops, or if the loops may only wait for a rank that is at work.
func (j *job) holdUpTheJob(loops []rankLoop) bool {
	halfway := loops[0].Began + (loops[0].Latest-loops[0].Began)/2
	others := rankset.Range(0, len(j.ranks)-1).Minus(ranksOfLoops(loops))
	calling := j.among(others, func(r *rank) bool { return r.lastCall().Time > halfway })
	atWork := j.among(others.Minus(calling), func(r *rank) bool { return r.posture == outside && r.process.Recorded })
	return calling.Len() <= len(loops) && atWork.Empty()
}

func ranksOfLoops(loops []rankLoop) rankset.Set {
	return ranksOf(loops, func(l rankLoop) int { return l.rank })
}

// describeLoops tells in full of the one that most ranks are in.
func (j *job) describeLoops(kind string, loops []rankLoop) *draft {
	groups := groupBy(loops, func(l rankLoop) string { return linesText(j.loopFrames(l.Loop)) })
	slices.SortStableFunc(groups, func(a, b []rankLoop) int { return cmp.Compare(len(b), len(a)) })
	d := j.newDraft(kind, rankset.Set{})
	loop, ranks := groups[0][0].Loop, ranksOfLoops(groups[0])
	d.say("%s%s.", j.repetition(groups[0]), earlierPasses(loop.Exit))
	if loop.NotANumber != nil {
		d.say("%s keeps giving NaN, with which no test for convergence is ever true.", j.callAt(loop.NotANumber.Shape()))
		d.place(j.site(loop.NotANumber.Site), ranks)
	}
	d.addLoopCalls(loop)
	d.Leads = loopLeads(loop, ranks)
	if loop.Exit != nil {
		d.detail("It used to be left for %s, which has not come since.", j.callAt(loop.Exit.Shape()))
	}
	for i, alike := range first(groups, mostLines) {
		if i > 0 {
			d.detail("%s.", j.repetition(alike))
		}
		for _, frame := range j.loopFrames(alike[0].Loop) {
			d.place(frame, ranksOfLoops(alike))
		}
	}
	if loop.Exit != nil {
		d.place(j.site(loop.Exit.Site), ranks)
	}
	return d
}

func (d *draft) addLoopCalls(loop *trail.Loop) {
	var calls []string
	for _, call := range loop.Calls {
		if text := d.job.callAt(call.Shape()); !slices.Contains(calls, text) {
			calls = append(calls, text)
		}
	}
	d.detail("The loop calls %s.", listed(calls, mostLines))
}

// repetition is such as "lines 15-18 of app.c have repeated 500 times in 10.2 s on ranks 0-3".
func (j *job) repetition(alike []rankLoop) string {
	loop := alike[0].Loop
	frames := j.loopFrames(loop)
	verb := "has"
	if len(frames) > 1 {
		verb = "have"
	}
	rounds := words.Count(loop.Rounds, "time")
	if loop.Exit == nil && loop.NotANumber != nil {
		rounds = "at least " + rounds
	}
	return fmt.Sprintf("%s %s repeated %s in %s on %s", linesText(frames), verb, rounds, duration(loop.Latest-loop.Began), ranksOfLoops(alike).Phrase())
}

func earlierPasses(exit *trail.Exit) string {
	switch {
	case exit == nil:
		return ""
	case exit.Longest == 1:
		return fmt.Sprintf(", where the %d earlier passes through that loop took one round each", exit.Passes)
	}
	return fmt.Sprintf(", where the %d earlier passes through that loop took at most %d rounds", exit.Passes, exit.Longest)
}

// loopFrames returns the lines of a loop, in the innermost function from which all its calls are made.
func (j *job) loopFrames(loop *trail.Loop) (frames []stat.Frame) {
	var paths [][]stat.Frame
	for _, call := range loop.Calls {
		paths = append(paths, j.Definitions.Sites[call.Site].CallPath())
	}
	depth := j.helpers().lead(paths[0])
	for _, path := range paths[1:] {
		shared := 0
		for shared < min(depth, len(path)-1) && path[shared].Site() == paths[0][shared].Site() {
			shared++
		}
		depth = shared
	}
	for _, path := range paths {
		frame := path[depth]
		isNew := !slices.ContainsFunc(frames, func(known stat.Frame) bool { return known.Site() == frame.Site() })
		if isNew && frame.Site() != "" {
			frames = append(frames, frame)
		}
	}
	slices.SortStableFunc(frames, func(a, b stat.Frame) int { return cmp.Compare(a.Line, b.Line) })
	return frames
}

// linesText is such as "lines 15-18 of app.c". The frames are sorted by line.
func linesText(frames []stat.Frame) string {
	if len(frames) == 0 {
		return "a loop"
	}
	top, bottom := frames[0], frames[len(frames)-1]
	inOneFunction := top.Line > 0 && !slices.ContainsFunc(frames, func(frame stat.Frame) bool { return functionOf(frame) != functionOf(top) })
	switch {
	case len(frames) == 1:
		return "the loop around " + top.Place()
	case inOneFunction:
		return fmt.Sprintf("lines %d-%d of %s", top.Line, bottom.Line, filepath.Base(top.File))
	}
	var places []string
	for _, frame := range first(frames, mostLines) {
		places = append(places, frame.Place())
	}
	return "the calls at " + strings.Join(places, ", ")
}
