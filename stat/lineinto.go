package stat

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
)

// findCall goes through a line instruction by instruction, until it calls a function of the user's or ends.
// It returns the zero goal for a line that loops for long, which the caller then runs through at full speed.
func (s *lineStep) findCall(ctx context.Context, stop Stop) (_ Stop, reached goal, err error) {
	const mostInstructions = 5000
	level := s.levels[0]
	if !level.covers(stop.PC) {
		stop, reached, err = s.returnToLevel(ctx, stop)
	}
	for range mostInstructions {
		if err != nil || reached.frames != nil {
			break
		}
		if stop, err = s.tracee.Step(ctx, s.thread); err != nil {
			break
		}
		if stop.SP >= level.cfa {
			reached, err = s.goalAt(stop) // the function has returned
			break
		}
		if isCall := !level.covers(stop.PC) || stop.PC == level.body.Entry+level.loaded.bias; isCall {
			stop, reached, err = s.enterOrPass(ctx, stop)
		} else {
			reached, err = s.goalAt(stop)
		}
	}
	return stop, reached, err
}

func (l level) covers(pc uint64) bool { return l.body.Covers(pc - l.loaded.bias) }

func (s *lineStep) returnToLevel(ctx context.Context, stop Stop) (Stop, goal, error) {
	stack := s.tracee.Frames(stop)
	caller := stack[max(0, slices.IndexFunc(stack, hasOwnLine))]
	return s.runTo(ctx, caller.PC, caller.SP)
}

// runTo ends earlier at a goal.
func (s *lineStep) runTo(ctx context.Context, pc, sp uint64) (Stop, goal, error) {
	if err := s.tracee.SetBreakpoints(pc); err != nil {
		return Stop{}, goal{}, err
	}
	defer s.tracee.ClearBreakpoints(pc)
	return s.runUntil(ctx, func(stop Stop) bool { return stop.PC == pc && stop.SP >= sp })
}

const addressSize = 8

// topOfStack is the return address of a function that has just been called.
func (s *lineStep) topOfStack(stop Stop) uint64 {
	var word [addressSize]byte
	s.tracee.space.Read(word[:], stop.SP)
	return binary.LittleEndian.Uint64(word[:])
}

// enterOrPass is for a thread at the first instruction of a function.
func (s *lineStep) enterOrPass(ctx context.Context, call Stop) (Stop, goal, error) {
	returnAddress := s.topOfStack(call)
	entry, err := s.passStubs(ctx, call)
	if err != nil {
		return entry, goal{}, err
	}
	if stack := s.tracee.Frames(entry); len(stack) > 1 && isOwnLine(stack[0].Frames[0]) {
		return s.passPrologue(ctx, entry, stack)
	}
	return s.runTo(ctx, returnAddress, call.SP+addressSize)
}

// passStubs follows a call into a shared library. The first of its kind goes through the loader.
func (s *lineStep) passStubs(ctx context.Context, stop Stop) (_ Stop, err error) {
	const mostInstructions, longestInstruction = 200, 15
	for calledWith, steps := stop.SP, 0; err == nil && steps < mostInstructions && s.isStub(stop.PC); steps++ {
		before := stop
		if stop, err = s.tracee.Step(ctx, s.thread); err != nil || stop.SP > calledWith {
			break
		}
		returnAddress := s.topOfStack(stop)
		if isCall := stop.SP == before.SP-addressSize && returnAddress-before.PC <= longestInstruction; isCall {
			stop, _, err = s.runTo(ctx, returnAddress, before.SP)
		}
	}
	return stop, err
}

// isStub is true for the loader, for C++'s thunks, and for the tables that lead to other binaries. Not all of those have names.
func (s *lineStep) isStub(pc uint64) bool {
	space := s.tracee.space
	if space.maps.Find(pc) == nil {
		space.rereadMaps()
	}
	frame := space.frames(exactly(pc))[0]
	if isLoader(frame.Module) || strings.HasSuffix(frame.Function, "@plt") || strings.Contains(frame.Function, "thunk to ") {
		return true
	}
	const jumpThroughTable, pushFromTable = "\xff\x25", "\xff\x35"
	const branchTarget, branchPrefix = "\xf3\x0f\x1e\xfa", "\xf2"
	var code [8]byte
	space.Read(code[:], pc)
	first := strings.TrimPrefix(strings.TrimPrefix(string(code[:]), branchTarget), branchPrefix)
	return frame.Function == "" && (strings.HasPrefix(first, jumpThroughTable) || strings.HasPrefix(first, pushFromTable))
}

// passPrologue ends at a function's first line, where its arguments can be read.
func (s *lineStep) passPrologue(ctx context.Context, entry Stop, stack []TracedFrame) (Stop, goal, error) {
	opening := stack[0].Frames[:1:1]
	loaded, _ := s.tracee.space.moduleAt(entry.PC)
	statements := loaded.file.BodyAt(entry.PC - loaded.bias).Statements
	if len(statements) < 2 {
		return entry, goal{frames: opening}, nil
	}
	opening[0].Line = statements[0].Line
	inside := &lineStep{tracee: s.tracee, thread: s.thread, exit: stack[1].PC}
	callee := inside.newLevel(stack, opening, false)
	if isOneLine := len(callee.goals) == 0; isOneLine {
		callee.goals[statements[1].Address+loaded.bias] = goal{opening, statements[1]}
	}
	if reached, hasNoPrologue := callee.goals[entry.PC]; hasNoPrologue {
		return entry, reached, nil
	}
	inside.levels = append([]level{callee}, s.levels...)
	return inside.take(ctx, entry, StepOver)
}
