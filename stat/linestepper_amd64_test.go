package stat

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"unhang/internal/mpitest"
)

// steppedProgram checks each stop against a mark in the source.
type steppedProgram struct {
	*LineStepper
	t    *testing.T
	file string
}

func stepThrough(t *testing.T, program, file string, args ...string) steppedProgram {
	p := startWaiting(t, program, args...)
	stepper, err := sampler.StepLines(Target{Rank: 3, PID: p.pid})
	must(t, err)
	t.Cleanup(stepper.Detach)
	p.create("go")
	return steppedProgram{stepper, t, file}
}

func breakpointAt(t testing.TB, file, mark, condition string) LineBreakpoint {
	_, line, _ := strings.Cut(withSites(t, file+"@"+mark), ":")
	number, _ := strconv.Atoi(line)
	return LineBreakpoint{File: file, Line: number, Condition: condition}
}

func (p steppedProgram) breakAt(mark, condition string) {
	p.t.Helper()
	must(p.t, p.Arm([]LineBreakpoint{breakpointAt(p.t, p.file, mark, condition)}))
}

func (p steppedProgram) expect(stop LineStop, err error, mark string) {
	p.t.Helper()
	if want := withSites(p.t, p.file+"@"+mark); err != nil || stop.Frame.Site() != want || stop.Note != "" {
		p.t.Fatalf("stopped at %s (%q, %v), want %s, which is %s", stop.Frame.Site(), stop.Note, err, mark, want)
	}
}

func (p steppedProgram) runsTo(mark string) {
	p.t.Helper()
	stop, err := p.Run(p.t.Context())
	p.expect(stop, err, mark)
}

func (p steppedProgram) steps(kind StepKind, marks ...string) {
	p.t.Helper()
	must(p.t, p.Arm(nil))
	for _, mark := range marks {
		stop, err := p.Step(p.t.Context(), kind)
		p.expect(stop, err, mark)
	}
}

func (p steppedProgram) has(name, want string) {
	p.t.Helper()
	holds, err := breakpointAt(p.t, p.file, "", name+" == "+want).ParseCondition()
	must(p.t, err)
	if is, err := p.evaluate(p.at.Stop, armedLine{frames: p.at.frames, condition: holds}); !is {
		p.t.Fatalf("%s is not %s: %v", name, want, err)
	}
}

func (p steppedProgram) runsToItsEnd() {
	p.t.Helper()
	if stop, err := p.Run(p.t.Context()); !errors.Is(err, ErrEnded) {
		p.t.Fatalf("stopped at %+v, %v", stop, err)
	}
}

func forEachBuild(t *testing.T, compilers []string, source string, test func(t *testing.T, program string)) {
	for _, compiler := range compilers[:mpitest.ThoroughOr(len(compilers), 1)] {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(compiler+level, func(t *testing.T) { test(t, build(t, compiler, source, "-g", level)) })
		}
	}
}

func TestLinesOfC(t *testing.T) {
	library := build(t, "gcc", "lines.c", "-g", "-shared", "-fPIC", "-DLIBRARY")
	forEachBuild(t, []string{"gcc", "clang"}, "lines.c", func(t *testing.T, program string) {
		p := stepThrough(t, program, "lines.c", library)
		p.breakAt("opening", "whole < 0.3 && rank == 3")
		p.runsTo("half")
		p.has("whole", "0.25")
		p.breakAt("note", "")
		for _, call := range []string{"first", "second", "first"} {
			p.runsTo("note")
			p.expect(LineStop{Frame: p.at.frames[0]}, nil, call)
		}

		p.breakAt("loop", "iter >= 30")
		p.runsTo("loop")
		p.runsTo("loop")
		p.has("iter", "31")
		p.steps(StepOver, "first", "second")
		p.steps(StepInto, "note")
		p.breakAt("loop", "")
		p.runsTo("loop")
		p.steps(StepInto, "half")
		p.steps(StepOver, "halved")

		p.breakAt("long", "")
		p.runsTo("long")
		p.steps(StepInto, "recursion", "descend")
		p.steps(StepOver, "ascend")
		p.has("depth", "5")
		p.steps(StepOut, "system")
		p.steps(StepInto, "load")
		p.breakAt("plugged", "given == 7")
		p.runsTo("plugged")
		p.runsToItsEnd()
	})
}

func TestStepIntoASharedLibraryAndOutOfTheProgram(t *testing.T) {
	library := build(t, "gcc", "lines.c", "-g", "-shared", "-fPIC", "-DLIBRARY")
	p := stepThrough(t, build(t, "gcc", "lines.c", "-g", "-O0", "-DLINKED", library), "lines.c")
	p.breakAt("call", "")
	p.runsTo("call")
	p.steps(StepInto, "plugged")
	var err error
	for steps := 0; steps < 6 && err == nil; steps++ {
		_, err = p.Step(t.Context(), StepOver)
	}
	if !errors.Is(err, ErrLeftProgram) {
		t.Errorf("the last step gives %v", err)
	}
}

func TestLinesOfCPlusPlus(t *testing.T) {
	forEachBuild(t, []string{"g++", "clang++"}, "lines.cpp", func(t *testing.T, program string) {
		p := stepThrough(t, program, "lines.cpp")
		p.breakAt("keep", "")
		p.runsTo("keep")
		p.runsTo("keep")
		p.has("value", "1.5")
		p.breakAt("scale", "")
		for range 6 {
			p.runsTo("scale")
		}
		p.breakAt("push", "steps == 4")
		p.runsTo("push")
		p.steps(StepInto, "count", "throw")
		stop, err := p.Step(t.Context(), StepOver)
		if must(t, err); stop.Frame.Function != "main" {
			t.Errorf("a step over the throw leads to %+v", stop.Frame)
		}
	})
}

func TestLinesOfFortran(t *testing.T) {
	forEachBuild(t, []string{"gfortran"}, "lines.F90", func(t *testing.T, program string) {
		p := stepThrough(t, program, "lines.F90")
		p.breakAt("relax", "MIDDLE%visits .eq. 6 .and. u(middle%visits - 1) .gt. 2d0")
		p.runsTo("relax")
		p.breakAt("call", "iter .ge. 39")
		p.runsTo("call")
		p.runsTo("call")
		p.has("iter", "40")
		p.steps(StepOver, "loop")
		// The optimiser moves the start of this line out of its loop.
		p.breakAt("kernel", "")
		for range 7 {
			p.runsTo("kernel")
		}
	})
}

func TestConditionThatIsOptimisedAwayStops(t *testing.T) {
	p := stepThrough(t, build(t, "gcc", "lines.c", "-g"), "lines.c")
	p.breakAt("system", "residual > 1e9")
	if stop, err := p.Run(t.Context()); err != nil || !strings.Contains(stop.Note, "residual: optimised away") {
		t.Errorf("stopped at %+v, %v", stop, err)
	}
}

func TestBreakpointThatCannotFireIsRefused(t *testing.T) {
	binaries := sampler.OpenBinaries(build(t, "gcc", "lines.c", "-g"))
	at := func(mark, condition string) LineBreakpoint { return breakpointAt(t, "lines.c", mark, condition) }
	inDirectory := at("loop", "iter > rank && sink != sink")
	inDirectory.File = "./testdata/lines.c"
	must(t, sampler.CheckBreakpoint(binaries, inDirectory))
	for b, want := range map[LineBreakpoint]string{
		at("comment", ""):           withSites(t, "the nearest that has is lines.c@second"),
		at("half", "iter == 3"):     "no variable iter is in scope",
		at("loop", "iter = 3"):      "write ==",
		{File: "ines.c", Line: 10}:  "no such source file",
		{File: "unistd.h", Line: 1}: "file has no code",
	} {
		if err := sampler.CheckBreakpoint(binaries, b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", b, err, want)
		}
	}
	bare := sampler.OpenBinaries(build(t, "gcc", "lines.c"))
	if err := sampler.CheckBreakpoint(bare, at("loop", "")); err == nil || !strings.Contains(err.Error(), "no debug information; compile it with -g") {
		t.Errorf("without -g: %v", err)
	}
}

// BenchmarkCondition is to be compared with BenchmarkTrap.
func BenchmarkCondition(b *testing.B) {
	p := startWaiting(b, build(b, "gcc", "traced.c", "-g", "-pthread"), "alone", "one thread")
	stepper, err := sampler.StepLines(Target{PID: p.pid})
	must(b, err)
	defer stepper.Detach()
	must(b, stepper.Arm([]LineBreakpoint{breakpointAt(b, "traced.c", "visit", "visits >= 0")}))
	p.create("go")
	for b.Loop() {
		if stop, err := stepper.Run(b.Context()); err != nil || stop.Note != "" {
			b.Fatal(stop, err)
		}
	}
}
