// Package benchgen writes a C program that communicates as a trace does. No text of the job gets into it.
package benchgen

import (
	"fmt"
	"strings"

	"unhang/analysis/scaling/simulate"
	"unhang/analysis/scaling/trace"
	"unhang/internal/wording"
	"unhang/session"
)

// Options choose how the program differs from the record.
type Options struct {
	ComputeScale  float64 // multiplies the times between calls
	KeepWildcards bool
}

// Program is a generated program.
type Program struct {
	Source string `json:"-"`
	// Deadlocks says in sentences how the trace can deadlock, and Notes where the program departs from it.
	Deadlocks []string `json:"deadlocks"`
	Notes     []string `json:"notes"`
}

type generator struct {
	Options
	trace *trace.Trace
	body  []byte
	depth int

	tables     tables
	comms      comms
	objects    string               // the statements that make files and windows
	negligible map[*trace.Node]bool // times that are left out
	standIns   map[string][]string  // the calls that are not reproduced, by what takes their place
}

// Generate writes the program.
func Generate(t *trace.Trace, options Options) (Program, error) {
	affordable := simulate.Affordable(t)
	review, err := reviewOf(t, affordable, options)
	if err != nil {
		return Program{}, err
	}
	g := &generator{Options: options, trace: joinCollectives(t, affordable), depth: 1, standIns: map[string][]string{}}
	sizes, err := measure(g.trace)
	if err != nil {
		return Program{}, err
	}
	g.negligible, g.comms = sizes.negligible, planComms(g.trace)
	g.nodes(g.trace.Nodes, scope{ranks: trace.ListOf(t.Comms[0].Groups[0].Members), once: true})
	g.ends()
	program := Program{Source: g.assemble(sizes, review), Deadlocks: review.deadlocks, Notes: review.notes}
	for _, instead := range []string{barrier, pause} {
		if names := g.standIns[instead]; len(names) > 0 {
			program.Notes = append(program.Notes, fmt.Sprintf("%s takes the place of %s.", instead, strings.Join(names, ", ")))
		}
	}
	return program, nil
}

func (g *generator) line(format string, arguments ...any) {
	g.body = append(g.body, strings.Repeat("  ", g.depth)...)
	g.body = fmt.Appendf(g.body, format+"\n", arguments...)
}

// block writes a statement with a body, and nothing if that is empty.
func (g *generator) block(head string, fill func()) {
	outer := g.body
	g.body = nil
	g.depth++
	fill()
	g.depth--
	inner := string(g.body)
	switch g.body = outer; {
	case inner == "":
	case strings.Count(inner, "\n") == 1 && len(head)+len(inner) < 120 && !strings.HasPrefix(head, "switch"):
		g.line("%s %s", head, strings.TrimSpace(inner))
	default:
		g.line("%s {\n%s%s}", head, inner, strings.Repeat("  ", g.depth))
	}
}

// scope is what is known at a place in the program.
type scope struct {
	ranks   trace.List
	once    bool   // the place is reached once
	counter string // of the loop around it, if that says how often the place was reached
	period  int64  // unless 0, the counter says so only modulo this
}

func (g *generator) nodes(nodes []*trace.Node, within scope) {
	for len(nodes) > 0 {
		inner, count := within, 1
		for inner.ranks = nodes[0].Ranks; count < len(nodes) && nodes[count].Ranks.Equal(inner.ranks); {
			count++
		}
		fill := func() {
			for _, node := range nodes[:count] {
				g.node(node, inner)
			}
		}
		if inner.ranks.Equal(within.ranks) {
			fill()
		} else {
			g.block("if ("+g.condition(inner.ranks, within.ranks)+")", fill)
		}
		nodes = nodes[count:]
	}
}

func (g *generator) node(node *trace.Node, within scope) {
	if !node.Has(trace.Loop) {
		if !g.negligible[node] {
			g.line("compute(%s);", g.time(node))
		}
		g.call(node, within)
		return
	}
	inner := scope{ranks: node.Ranks, counter: fmt.Sprint("i", g.depth)}
	turns, fixed := node.Values[trace.Turns].Variants[0].Series.Fixed()
	head := fmt.Sprintf("for (long %s = 0; %[1]s < %d; %[1]s++)", inner.counter, turns)
	if !fixed || len(node.Values[trace.Turns].Variants) > 1 {
		head, turns = fmt.Sprintf("for (long %s = 0, turns = %s; %[1]s < turns; %[1]s++)", inner.counter, g.value(node, trace.Turns, within)), -1
	}
	if !within.once {
		inner.period = turns
	}
	g.block(head, func() {
		if !node.Has(trace.Irregular) {
			g.nodes(node.Body, inner)
			return
		}
		g.block("switch ("+g.value(node, trace.Order, inner)+")", func() {
			for _, choice := range node.Body {
				g.line("case %d:", choice.Label)
				g.depth++
				g.node(choice, scope{ranks: choice.Ranks})
				g.line("break;")
				g.depth--
			}
		})
	})
}

func (g *generator) ends() {
	all := trace.ListOf(g.trace.Comms[0].Groups[0].Members)
	for _, end := range g.trace.Ends {
		statement := map[trace.Fate]string{
			trace.Computing: "stay(); /* outside MPI to the end */",
			trace.Exited:    fmt.Sprintf("exit(%d); /* without MPI_Finalize */", end.Code),
			trace.Killed:    fmt.Sprintf("raise(%d); /* %s */", end.Code, wording.Signal(int(end.Code))),
		}[end.Fate]
		if end.Fate != trace.Computing || g.trace.Outcome != session.Finished {
			g.line("if (%s) %s", g.condition(end.Ranks, all), statement)
		}
	}
}
