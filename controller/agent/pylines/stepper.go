package pylines

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"unhang/internal/condition"
	"unhang/internal/pysource"
	"unhang/rempi"
	"unhang/stat"
)

// Stepper moves a thread by the statements of its Python source, as stat.LineStepper does for compiled code.
// It takes effect when the thread next enters or leaves an MPI call, such as the one at which it is held.
type Stepper struct {
	thread      *thread
	breakpoints []breakpoint
}

type breakpoint struct {
	stat.LineBreakpoint
	condition *condition.Condition // nil always holds
}

// StepLines returns one that the caller must Detach.
func StepLines(rank Rank) (*Stepper, error) {
	t, err := openThread(rank)
	if err != nil {
		return nil, err
	}
	s := &Stepper{thread: t}
	t.onFile = func(*file) { s.publishBreakpoints() }
	return s, nil
}

// Detach lets the thread run.
func (s *Stepper) Detach() { s.thread.close() }

// DetachStopped leaves the rank where it is, as after SIGSTOP.
func (s *Stepper) DetachStopped() {
	const patience = 5 * time.Second
	process := s.thread.rank.Process
	process.Signal(syscall.SIGSTOP)
	for began := time.Now(); process.Alive() && !process.Suspended() && time.Since(began) < patience; {
		time.Sleep(time.Millisecond)
	}
	s.Detach()
}

// Arm replaces the breakpoints. One in a module that is not yet imported waits for that.
func (s *Stepper) Arm(breakpoints []stat.LineBreakpoint) error {
	s.breakpoints = nil
	defer s.publishBreakpoints()
	if len(breakpoints) > rempi.PythonBreakpoints/linesOfAHead {
		return fmt.Errorf("a Python rank can have %d breakpoints on lines", rempi.PythonBreakpoints/linesOfAHead)
	}
	for _, b := range breakpoints {
		parsed, err := b.ParseCondition()
		if err != nil {
			return err
		}
		s.breakpoints = append(s.breakpoints, breakpoint{b, parsed})
	}
	return nil
}

// linesOfAHead is how many of a statement's lines are watched. Python need not begin one with its first.
const linesOfAHead = 8

func (s *Stepper) publishBreakpoints() {
	events, count := s.thread.events, uint32(0)
	for _, f := range s.thread.files {
		for _, b := range s.breakpoints {
			first, last := b.Line, b.Line
			if statement := f.statementAt(uint32(b.Line)); statement != nil {
				first, last = statement.First, min(statement.Last, statement.First+linesOfAHead-1)
			}
			for line := first; line <= last && b.IsIn(f.path) && count < rempi.PythonBreakpoints; line++ {
				events.Breakpoints[count].Store(uint64(f.number)<<32 | uint64(line))
				count++
			}
		}
	}
	events.BreakpointCount.Store(count)
}

// Run goes on until the thread comes to a breakpoint whose condition holds.
func (s *Stepper) Run(ctx context.Context) (stat.LineStop, error) {
	s.thread.events.Step.Store(rempi.StepNone)
	for {
		e, err := s.thread.advance(ctx)
		if err != nil {
			return stat.LineStop{}, err
		}
		if !e.beginsStatement() {
			continue
		}
		if stop, stops := s.decide(e); stops {
			return stop, nil
		}
	}
}

// Step goes to the next statement of the user's, past any breakpoints.
func (s *Stepper) Step(ctx context.Context, kind stat.StepKind) (stat.LineStop, error) {
	events := s.thread.events
	events.Step.Store(map[stat.StepKind]uint32{stat.StepOver: rempi.StepOver, stat.StepInto: rempi.StepInto, stat.StepOut: rempi.StepOut}[kind])
	events.StepSerial.Add(1)
	defer events.Step.Store(rempi.StepNone)
	for {
		e, err := s.thread.advance(ctx)
		if err != nil {
			return stat.LineStop{}, err
		}
		if e.has(rempi.StopEndsStep) && e.beginsStatement() {
			return s.stopAt(e, s.thread.inspect()), nil
		}
	}
}

// beginsStatement is false for the further lines of one, and for the return to a `with` when its block is left.
func (e event) beginsStatement() bool {
	from, to := e.file.statementAt(e.From), e.file.statementAt(e.Line)
	switch {
	case e.Kind != rempi.StopAtLine:
		return false
	case to == nil || from == nil:
		return true
	case from == to:
		return repeats(to, e)
	}
	return to.Keyword != "with" || !to.Contains(from)
}

// repeats is true for the next round of a loop that has only one line.
func repeats(s *pysource.Statement, e event) bool {
	return s.IsLoop() && s.HasInlineBody() && e.From == e.Line
}

func (s *Stepper) stopAt(e event, in *stat.Inspection) stat.LineStop {
	frame := stat.ScriptFrame("", e.file.path, int(e.Line))
	if frames := in.Frames(); len(frames) > 0 {
		frame.Function = frames[len(frames)-1].Function
	}
	if statement := e.file.statementAt(e.Line); statement != nil {
		frame.Line = statement.First
	}
	return stat.LineStop{Frame: frame, Thread: s.thread.rank.Thread}
}

// decide also stops where a condition cannot be worked out, since going on might miss what the user waits for.
func (s *Stepper) decide(e event) (_ stat.LineStop, stops bool) {
	in, statement := s.thread.inspect(), e.file.statementAt(e.Line)
	for _, b := range s.breakpoints {
		isHere := b.Line == int(e.Line) || statement != nil && statement == e.file.statementAt(uint32(b.Line))
		if !isHere || !b.IsIn(e.file.path) {
			continue
		}
		holds, err := b.condition == nil, error(nil)
		if !holds {
			holds, err = b.condition.Holds(func(path string) (string, error) { return s.numberAt(in, path) })
		}
		if !holds && err == nil {
			continue
		}
		stop := s.stopAt(e, in)
		if err != nil {
			stop.Note = fmt.Sprint("its condition cannot be told: ", err)
		}
		return stop, true
	}
	return stat.LineStop{}, false
}

// rankName stands for the rank's number in a condition, where the program has no variable of that name.
const rankName = "rank"

func (s *Stepper) numberAt(in *stat.Inspection, path string) (string, error) {
	found, err := in.Lookup(len(in.Frames())-1, path)
	switch {
	case errors.Is(err, stat.ErrNoVariable) && path == rankName:
		return strconv.Itoa(s.thread.rank.Number), nil
	case err != nil:
		return "", err
	case found[0].Missing:
		return "", fmt.Errorf("%s: %s", path, found[0].Value)
	case len(found) == 1 && found[0].Type == "NoneType":
		return "0", nil
	case len(found) > 1 || found[0].Number == "":
		return "", fmt.Errorf("%s is no number", path)
	}
	return found[0].Number, nil
}
