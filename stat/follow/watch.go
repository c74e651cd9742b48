package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/stat"
)

// mostTraps is the budget of one path.
const mostTraps = 20_000

// watch is a process with probes.
type watch struct {
	Request
	recorder
	tracee       *stat.Tracee
	binaries     []stat.Loaded
	probes       probes
	program      *program
	destinations [2]*destination
	meanings     map[string]meaning // by the fork and the stack
	arrivals     map[fork]*arrival
	watched      map[*routine]bool
	muted        map[fork]bool
}

// run reports whether it has stopped at an exit.
func (w *watch) run(ctx context.Context) (isHeld bool) {
	for range mostTraps {
		stop, err := w.tracee.Run(ctx)
		if err == nil {
			err = w.probes.visit(ctx, stop, w.Thread)
		}
		switch {
		case w.path.HasExited && w.HoldAtExit:
			return true
		case errors.Is(err, context.Canceled), errors.Is(err, stat.ErrEnded):
			return false
		case err != nil:
			w.path.Reason, w.path.Problem = branch.Untraceable, err.Error()
			return false
		}
	}
	w.path.Reason = branch.Budget
	return false
}

func (w *watch) biasOf(r *routine) uint64 {
	return w.binaries[slices.IndexFunc(w.binaries, func(each stat.Loaded) bool { return each.Binary == r.binary })].Bias
}

// callersAt returns the user's frames outside the innermost physical one, and a key for them.
func (w *watch) callersAt(stop stat.Stop) (callers []stat.Frame, key string) {
	var addresses []uint64
	stack := w.tracee.Frames(stop)
	for _, physical := range slices.Backward(stack[min(1, len(stack)):]) {
		callers, addresses = append(callers, branch.OwnFrames(physical.Frames)...), append(addresses, physical.PC)
	}
	w.path.Resumed = min(w.path.Resumed, len(callers))
	return callers, fmt.Sprint(addresses)
}

func (w *watch) goalsIn(r *routine, callers []stat.Frame) []goal {
	return []goal{w.program.goalIn(w.destinations[0], r, callers), w.program.goalIn(w.destinations[1], r, callers)}
}

// passage is a thread at a fork.
type passage struct {
	meaning
	fork
	callers []stat.Frame
	values  [][]stat.Variable // by test
	truths  map[*flow.Test]bool
	jumps   int // of fused tests, the one that holds, or -1
}

func (w *watch) enter(f fork, stop stat.Stop) passage {
	callers, key := w.callersAt(stop)
	key = fmt.Sprint(w.biasOf(f.routine)+f.block().Last, key)
	m, known := w.meanings[key]
	if !known {
		m = w.program.meaningOf(f, callers, w.goalsIn(f.routine, callers))
		w.meanings[key] = m
	}
	p := passage{m, f, callers, make([][]stat.Variable, len(m.tests)), map[*flow.Test]bool{}, -1}
	for i, t := range m.tests {
		if t.part == nil {
			p.values[i] = w.read(stop, t.origin)
		}
		if t.part == nil && t.evidence == branch.Seen {
			if compared, found := w.comparedValue(stop, f, t.origin, p.values[i]); found {
				p.values[i] = withCompared(p.values[i], compared)
			}
		}
	}
	if m.isFused {
		p.jumps = whichHolds(w.tracee.Inspect(stop), m.tests)
	}
	return p
}

func (w *watch) read(stop stat.Stop, o origin) []stat.Variable {
	if len(o.names) == 0 {
		return nil
	}
	return valuesOf(w.tracee.Inspect(stop), o.frames[len(o.frames)-1], o.names)
}

// leave records a passage, and returns its conditions.
func (w *watch) leave(p passage, to int) (conditions []int) {
	for i, t := range p.tests {
		step := branch.Step{Address: p.block().Last, Outcome: uint64(to), Turns: [2]branch.Turn(p.turns[to]), Evidence: t.evidence, Variables: p.values[i]}
		if truth, seen := p.truths[t.part]; seen {
			step.Address, step.Outcome, step.IsPart = t.part.Set, 0, true
			if truth {
				step.Outcome = 1
			}
		} else if t.part != nil {
			step.Evidence = branch.Doubtful
		}
		if p.isFused && p.jumps >= 0 && p.jumps != i {
			step.Turns = [2]branch.Turn{}
		} else if p.isFused && p.jumps < 0 && (step.Turns[0].Partly || step.Turns[1].Partly) {
			step.Evidence = branch.Doubtful
		}
		conditions = append(conditions, w.add(w.program.sources.condition(p.callers, t.origin), step))
	}
	return conditions
}

// watchFork traps before the branch's comparison, and steps from there to where it leads.
func (w *watch) watchFork(f fork) {
	bias, block := w.biasOf(f.routine), f.block()
	taken, conditions := map[int]bool{}, map[int]bool{}
	hit := func(ctx context.Context, stop stat.Stop) (_ stat.Stop, err error) {
		p := w.enter(f, stop)
		for isLast := false; !isLast; {
			w.noteParts(p, stop, stop.PC-bias)
			isLast = stop.PC == bias+block.Last
			if stop, err = w.tracee.Step(ctx, stop.Thread); err != nil {
				return stop, err
			}
			if isInside := bias+block.Start <= stop.PC && stop.PC < bias+block.End; !isLast && !isInside {
				return stop, nil // a signal's handler runs
			}
		}
		next := f.routine.Next[f.node]
		if i := slices.IndexFunc(next, func(to int) bool { return bias+f.routine.Blocks[to].Start == stop.PC }); i >= 0 {
			taken[next[i]] = true
			w.explainArrival(fork{f.routine, next[i]})
			for _, condition := range w.leave(p, next[i]) {
				conditions[condition] = true
			}
		}
		return stop, nil
	}
	w.probes.add(&probe{address: bias + f.start(), hit: hit, goesLast: true, wornOut: func() {
		for condition := range conditions {
			w.path.Conditions[condition].Skipped = true
		}
		w.mute(f, taken)
	}})
}

func (w *watch) noteParts(p passage, stop stat.Stop, address uint64) {
	for i, t := range p.tests {
		if t.part != nil && address == t.part.Compare {
			p.values[i] = w.read(stop, t.origin)
		}
		if t.part != nil && address == t.part.Set {
			p.truths[t.part] = t.part.Condition.Holds(stop.Flags())
		}
	}
}

// watchReturn is for a call on the stack.
func (w *watch) watchReturn(r *routine, address uint64) {
	var p *probe
	p = w.probes.watch(w.biasOf(r)+address, func(stop stat.Stop) {
		w.probes.remove(p)
		callers, _ := w.callersAt(stop)
		if from, found := r.callAt(address); found {
			w.noteSettled(stop, r, from, callers)
		}
	}, nil)
}

// noteSettled finds a condition that was tested before the call from which the thread has returned, as in an unswitched loop.
func (w *watch) noteSettled(stop stat.Stop, r *routine, from call, callers []stat.Frame) {
	copies := r.copiesOf(r, from)
	for i, g := range w.goalsIn(r, callers) {
		best, worst := flow.Never, flow.Direct
		for _, c := range copies {
			best, worst = min(best, r.distanceAfter(c, g)), max(worst, r.distanceAfter(c, g))
		}
		frames := w.program.ownFrames(callers, r, from.Address)
		if best >= worst || len(frames) == 0 {
			continue
		}
		if found, ok := w.program.sources.settled(frames, g.frames); ok {
			step := branch.Step{Address: uint64(i), Outcome: from.Address, Evidence: found.evidence, Variables: w.read(stop, found)}
			if own := r.distanceAfter(from, g); own > best {
				step.Turns[i] = branch.Turn{Turn: flow.Turn{Missed: best, Left: own}, Away: true, Partly: true}
			}
			w.add(w.program.sources.condition(callers, found), step)
		}
	}
}

// watchDepartures sees the throws and exits of all code, also of that which has no probes.
func (w *watch) watchDepartures() {
	throws := func(stop stat.Stop) { w.path.Thrown = w.noteDeparture(stop, true) }
	exits := func(stop stat.Stop) { w.path.Exited, w.path.HasExited = w.noteDeparture(stop, false), true }
	for _, loaded := range w.binaries {
		if loaded.Kind() != stat.System {
			continue
		}
		for name, note := range map[string]func(stat.Stop){"__cxa_throw": throws, "exit": exits, "abort": exits} {
			if address, found := loaded.Exported(name); found {
				w.probes.watch(loaded.Bias+address, note, nil)
			}
		}
	}
}

// noteDeparture returns the user's frames.
func (w *watch) noteDeparture(stop stat.Stop, isThrow bool) []stat.Frame {
	frames, _ := w.callersAt(stop)
	if len(frames) == 0 {
		w.path.Resumed = 0
		return nil
	}
	steps := w.path.Steps
	wasSeen := len(steps) > 0 && steps[len(steps)-1].Turns[0].Ends
	if found := w.program.sources.around(frames); !wasSeen && (isThrow || found.statement != nil) {
		turn := branch.Turn{Turn: flow.Turn{Left: flow.Never}, Away: true, Partly: true, Ends: true}
		w.add(w.program.sources.condition(nil, found), branch.Step{Turns: [2]branch.Turn{turn, turn}, Evidence: found.evidence})
	}
	return frames
}

// recorder builds a path.
type recorder struct {
	path       branch.Path
	conditions map[string]int
}

func newRecorder() recorder {
	return recorder{branch.Path{Resumed: branch.NeverResumed}, map[string]int{}}
}

func (r *recorder) add(condition branch.Condition, step branch.Step) int {
	key := condition.Key()
	number, known := r.conditions[key]
	if !known {
		number = len(r.path.Conditions)
		r.conditions[key] = number
		r.path.Conditions = append(r.path.Conditions, condition)
	}
	step.Condition, step.Resumed = number, r.path.Resumed
	r.path.Steps = append(r.path.Steps, step)
	return number
}
