package stat

import (
	"context"
	"errors"
	"maps"
	"slices"

	"unhang/stat/internal/symbols"
	"unhang/stat/internal/unwind"
)

// StepKind says how a step treats calls.
type StepKind uint8

// The kinds of step.
const (
	StepOver StepKind = iota // to the next line of the function, or back to its caller
	StepInto                 // also into a function of the user's that the line calls
	StepOut                  // to the caller
)

// Why a step does not end at a line. After ErrNoLine the rank has not moved.
var (
	ErrNoLine      = errors.New("its own code has no line numbers; compile it with -g")
	ErrLeftProgram = errors.New("it has left the program's last line")
)

// lineStep is one step under way. It sets a breakpoint at every line where it may end, and lets the rank run at
// full speed. That includes the callers' lines, since an exception may lead there.
type lineStep struct {
	tracee *Tracee
	thread int
	levels []level // innermost first
	exit   uint64  // where the outermost level returns to
}

// level is a physical frame of the user's that was on the stack when the step began.
type level struct {
	loaded loadedModule
	body   symbols.Body
	cfa    uint64 // tells it from other calls of its function
	goals  map[uint64]goal
}

// goal is where a step may end.
type goal struct {
	frames    []Frame
	statement symbols.Statement // zero in the middle of a line
}

// Step moves the thread that last stopped at a line, else the one in an MPI call. It passes breakpoints.
func (l *LineStepper) Step(ctx context.Context, kind StepKind) (LineStop, error) {
	stop, stack, err := l.steppedThread()
	if err != nil {
		return LineStop{}, err
	}
	if inlined, found := l.inlinedCall(stack); found && kind == StepInto {
		return l.arrive(stop, inlined), nil
	}
	shown := l.at.frames
	l.at = position{}
	clear(l.passages)
	step, err := l.planStep(stop, stack, shown, kind)
	if err != nil {
		return LineStop{}, err
	}
	stop, reached, err := step.take(ctx, stop, kind)
	// A worker of OpenMP has finished its share, and the program goes on in another thread.
	if errors.Is(err, ErrLeftProgram) && step.thread != l.tracee.pid {
		return l.stepMainThread(ctx)
	}
	if err != nil {
		return LineStop{}, err
	}
	if reached.statement.Line > 0 {
		loaded, _ := l.tracee.space.moduleAt(stop.PC)
		*l.passageOf(stop.Thread, loaded.instanceOf(reached.statement, reached.frames)) = passage{columns: []int{reached.statement.Column}, stopped: true}
	}
	return l.arrive(stop, reached.frames), nil
}

func (l *LineStepper) stepMainThread(ctx context.Context) (LineStop, error) {
	stop, err := l.tracee.Where(l.tracee.pid)
	if err != nil {
		return LineStop{}, err
	}
	l.at = position{Stop: stop}
	return l.Step(ctx, StepOver)
}

// steppedThread prefers a thread in an MPI call, then one at an instruction of the user's, then the main one.
func (l *LineStepper) steppedThread() (stop Stop, stack []TracedFrame, err error) {
	if l.at.Thread != 0 {
		return l.at.Stop, l.tracee.Frames(l.at.Stop), nil
	}
	best, err := -1, ErrEnded
	for _, thread := range l.tracee.Threads() {
		candidate, problem := l.tracee.Where(thread)
		if problem != nil {
			continue
		}
		frames, fit := l.tracee.Frames(candidate), 0
		if isInShim(frames) {
			fit = 2
		} else if len(frames) > 0 && hasOwnLine(frames[0]) {
			fit = 1
		}
		if fit > best {
			stop, stack, best, err = candidate, frames, fit, nil
		}
	}
	return stop, stack, err
}

func isOwnLine(f Frame) bool { return f.Own() && f.Line > 0 }

func hasOwnLine(physical TracedFrame) bool { return slices.ContainsFunc(physical.Frames, isOwnLine) }

func innermostOwnLine(frames []Frame) int {
	for i, frame := range slices.Backward(frames) {
		if isOwnLine(frame) {
			return i
		}
	}
	return -1
}

// isInShim is true while the user's innermost code waits for the shim, as in an MPI call.
func isInShim(stack []TracedFrame) bool {
	called := stack[:max(0, slices.IndexFunc(stack, hasOwnLine))]
	return slices.ContainsFunc(called, func(physical TracedFrame) bool { return physical.Frames[0].Kind == Shim })
}

func exactly(pc uint64) unwind.Frame { return unwind.Frame{PC: pc, Exact: true} }

// inlinedCall finds a function of the user's that begins at the very instruction where the thread stands.
func (l *LineStepper) inlinedCall(stack []TracedFrame) (frames []Frame, found bool) {
	depth := len(l.at.frames)
	if depth == 0 || depth >= len(stack[0].Frames) || stack[0].Frames[depth-1].Line != l.at.frames[depth-1].Line {
		return nil, false
	}
	return stack[0].Frames[:depth+1], isOwnLine(stack[0].Frames[depth])
}

// planStep takes the frames that the user sees of the innermost physical one, if they are not simply all.
func (l *LineStepper) planStep(stop Stop, stack []TracedFrame, shown []Frame, kind StepKind) (*lineStep, error) {
	const mostLevels = 64 // of a deep recursion
	step := &lineStep{tracee: l.tracee, thread: stop.Thread}
	stopsOnReturn := false
	for i := 0; i+1 < len(stack) && len(step.levels) < mostLevels; i++ {
		from := stack[i].Frames[:innermostOwnLine(stack[i].Frames)+1]
		if i == 0 && shown != nil {
			from = shown
		}
		if len(from) == 0 {
			continue
		}
		isFirst := step.exit == 0
		step.exit = stack[i+1].PC
		if isFirst && kind == StepOut {
			from = from[:len(from)-1]
		}
		if len(from) > 0 {
			level := step.newLevel(stack[i:], from, isFirst && kind == StepInto)
			if stopsOnReturn {
				level.goals[stack[i].PC] = level.goalOnReturn(stack[i].PC, from)
			}
			step.levels = append(step.levels, level)
		}
		stopsOnReturn = isFirst
	}
	if step.exit == 0 {
		return nil, ErrNoLine
	}
	return step, nil
}

// newLevel finds the lines of the innermost function on a stack that are not the one in from.
func (s *lineStep) newLevel(stack []TracedFrame, from []Frame, entersInlined bool) level {
	loaded, _ := s.tracee.space.moduleAt(stack[0].PC)
	made := level{loaded: loaded, cfa: stack[1].SP, goals: map[uint64]goal{}}
	// A call that never returns may be its function's last instruction.
	if made.body = loaded.file.BodyAt(stack[0].PC - loaded.bias); len(made.body.Statements) == 0 {
		made.body = loaded.file.BodyAt(stack[0].PC - loaded.bias - 1)
	}
	for _, statement := range made.body.Statements {
		frames, known := loaded.framesOf(statement)
		depth := depthOfNewLine(from, frames)
		if isCalled := depth == 0 && len(frames) > len(from); isCalled && entersInlined && frames[len(from)].isProgram() {
			depth = len(from) + 1
		}
		if !known || depth == 0 {
			continue
		}
		reached := goal{frames: frames[:depth]}
		if depth == len(frames) {
			reached.statement = statement
		}
		made.goals[statement.Address+loaded.bias] = reached
	}
	return made
}

// depthOfNewLine returns how many of the frames a step shows that ends there. It is 0 if they are still in the line that it began in.
func depthOfNewLine(from, frames []Frame) int {
	for i := range min(len(from), len(frames)) {
		switch {
		case i > 0 && from[i].Function != frames[i].Function:
			return i // another inlined call in the caller's line
		case from[i].Line != frames[i].Line || from[i].File != frames[i].File:
			return i + 1
		}
	}
	if len(frames) < len(from) {
		return len(frames)
	}
	return 0
}

// goalOnReturn is the caller's line, unless the call was the last thing in it.
func (l level) goalOnReturn(address uint64, caller []Frame) goal {
	if next, begins := l.goals[address]; begins {
		return next
	}
	return goal{frames: caller}
}

func (s *lineStep) take(ctx context.Context, start Stop, kind StepKind) (Stop, goal, error) {
	addresses := []uint64{s.exit}
	for _, level := range s.levels {
		addresses = slices.AppendSeq(addresses, maps.Keys(level.goals))
	}
	if err := s.tracee.SetBreakpoints(addresses...); err != nil {
		return Stop{}, goal{}, err
	}
	defer s.tracee.ClearBreakpoints(addresses...)
	if kind == StepInto {
		if stop, reached, err := s.findCall(ctx, start); err != nil || reached.frames != nil {
			return stop, reached, err
		}
	}
	return s.runUntil(ctx, func(Stop) bool { return false })
}

// runUntil ends at a goal, or without one at a breakpoint that is wanted.
func (s *lineStep) runUntil(ctx context.Context, wanted func(Stop) bool) (Stop, goal, error) {
	for {
		stop, err := s.tracee.Run(ctx)
		if err != nil {
			return stop, goal{}, err
		}
		if stop.Thread != s.thread {
			continue
		}
		if reached, err := s.goalAt(stop); err != nil || reached.frames != nil || wanted(stop) {
			return stop, reached, err
		}
	}
}

// goalAt returns the zero goal unless the step ends there.
func (s *lineStep) goalAt(stop Stop) (goal, error) {
	isGoal := func(l level) bool { return l.goals[stop.PC].frames != nil }
	if stop.PC != s.exit && !slices.ContainsFunc(s.levels, isGoal) {
		return goal{}, nil
	}
	stack := s.tracee.Frames(stop)
	if !slices.ContainsFunc(stack, hasOwnLine) {
		return goal{}, ErrLeftProgram
	}
	for _, level := range s.levels {
		if !isGoal(level) || len(stack) < 2 || stack[1].SP != level.cfa {
			continue
		}
		reached := level.goals[stop.PC]
		if isOwn := stack[0].Frames[min(len(reached.frames), len(stack[0].Frames))-1].Own(); isOwn {
			return reached, nil
		}
	}
	return goal{}, nil
}
