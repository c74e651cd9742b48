// Package planted makes up correct MPI programs from a seed, and plants one fault in each.
//
// A program is a loop over steps with a few phases, such as a halo exchange or a solver. It has the habits of real programs
// that look like faults: a root that calls from its own line, ranks that only sometimes have work, edges with MPI_PROC_NULL.
package planted

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Program is one source file with what to expect of it.
type Program struct {
	File, Source string
	// Library is the source of a library in C that the program may call. It is to be built without debug information.
	Library      string
	Optimization string
	Ranks        int

	// Fault is empty for a correct program.
	Fault  string
	Guilty int
	// Lines has that of the fault, if it has an MPI call. For a branch it has the calls on either side, since a record knows only calls.
	Lines []string
	// Condition is the line with the condition that brings the fault about.
	Condition string
}

// generator writes a program. All its choices but the fault's are the same with and without one.
type generator struct {
	*rand.Rand
	code
	ranks, steps int

	fault        string
	guilty, when int
	condition    int            // its line
	candidates   map[string]int // how many places each kind of fault has had so far
	place        int            // among those of its kind, from 1
}

// Generate returns the program of a seed, with at most that many ranks.
func Generate(seed uint64, mostRanks int, withFault bool) Program {
	correct := write(seed, mostRanks, "", 0)
	if !withFault {
		return correct.program()
	}
	choice := rand.New(rand.NewPCG(seed, 2))
	var kinds []string
	for kind := range correct.candidates {
		kinds = append(kinds, kind)
	}
	slices.Sort(kinds)
	kind := kinds[choice.IntN(len(kinds))]
	return write(seed, mostRanks, kind, 1+choice.IntN(correct.candidates[kind])).program()
}

func write(seed uint64, mostRanks int, fault string, place int) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), fault: fault, place: place, candidates: map[string]int{}}
	g.language = languages[g.IntN(len(languages))]
	g.ranks = min(pick(g, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8, 12, 16, 32), mostRanks)
	g.steps = 6 + g.IntN(30)
	g.guilty, g.when = g.IntN(g.ranks), 1+g.IntN(g.steps-1)
	g.optimization = fmt.Sprint("-O", g.IntN(4))
	g.writeProgram()
	return g
}

func (g *generator) program() Program {
	p := Program{
		File: "planted" + g.language.suffix, Source: strings.Join(g.lines, "\n") + "\n", Library: library,
		Optimization: g.optimization, Ranks: g.ranks, Fault: g.fault, Guilty: g.guilty,
	}
	for _, line := range g.marked {
		p.Lines = append(p.Lines, fmt.Sprint(p.File, ":", line))
	}
	if g.condition > 0 {
		p.Condition = fmt.Sprint(p.File, ":", g.condition)
	}
	return p
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// plants reports whether the fault goes here. Every place that could take one of a kind must ask, once.
func (g *generator) plants(kind string) bool {
	g.candidates[kind]++
	return kind == g.fault && g.candidates[kind] == g.place
}

// trigger holds on the guilty rank, in one step.
func (g *generator) trigger() string {
	return g.onNextLine(fmt.Sprintf("me == %d && step == %d", g.guilty, g.when))
}

// onNextLine notes where the fault's condition is about to be written.
func (g *generator) onNextLine(condition string) string {
	g.condition = len(g.lines) + 1
	return condition
}

const library = `#include <mpi.h>
static __attribute__((noinline)) void add_up(double *x) { MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }
void vector_norm_(double *x) {
  add_up(x);
  *x /= 2;
}
`
