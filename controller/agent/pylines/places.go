package pylines

import (
	"slices"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/internal/pysource"
	"unhang/internal/statement"
	"unhang/stat"
)

// function is the flow graph of one.
type function struct {
	*pysource.Graph
	flow     *flow.Graph
	toReturn *flow.Approach
}

// aim is a destination, as seen from a function on its call path.
type aim struct {
	*flow.Approach
	target int // the node that makes the call, or leads to it
}

// place is a statement, as reached by one path of calls.
type place struct {
	*pysource.Statement
	function  *function
	node      int
	condition int     // in the path's list
	aims      [2]*aim // nil where the destination lies in another call
	paths     []string
	isFork    bool

	// ledInto is true once a call from it has gone on towards a destination, so that the choice lies deeper.
	ledInto [2]bool
	// wasBusy is true if it is known to have made a call, in the time that it has now been running.
	wasBusy bool
}

// places makes them as they are reached.
type places struct {
	thread       *thread
	destinations branch.Destinations
	functions    map[*pysource.Statement]*function
	byKey        map[string]*place
}

func newPlaces(t *thread, destinations branch.Destinations) places {
	for side, frames := range destinations {
		frames = slices.DeleteFunc(branch.OwnFrames(frames), func(f stat.Frame) bool { return !f.IsScript() })
		for i := range frames {
			frames[i].File = t.script.RealPath(frames[i].File)
		}
		destinations[side] = frames
	}
	return places{t, destinations, map[*pysource.Statement]*function{}, map[string]*place{}}
}

// placeOf returns that of a frame's line, or nil if no statement of a followed file is there.
func (p *path) placeOf(callers []stat.Frame, frame stat.Frame) *place {
	s := p.thread.fileNamed(frame.File).statementAt(uint32(frame.Line))
	isPartOfStatement := frame.Function != "<module>" && frame.Function[len(frame.Function)-1] == '>'
	if s == nil || isPartOfStatement {
		return nil
	}
	frame.Line = s.First
	condition := branch.Condition{Frame: frame, Callers: slices.Clip(callers)}
	key := condition.Key() + frame.Function
	if known, is := p.byKey[key]; is {
		return known
	}
	at := &place{Statement: s, function: p.functionOf(s), condition: len(p.Conditions), paths: s.Paths()}
	node, found := at.function.Node(s)
	// The body of `def f(): return x` has the line of its head.
	if isOwnHead := s.Keyword == "def" && s.HasInlineBody(); !found || isOwnHead {
		return nil
	}
	at.node = node
	for side, destination := range p.destinations {
		if at.aims[side] = p.aimOf(destination, &condition, at.function); at.aims[side] != nil {
			// Sites name a method without its class.
			condition.Function = destination[len(callers)].Function
			at.isFork = at.isFork || slices.Contains(at.aims[side].Forks(), node) || at.mayPassBy(side)
		}
	}
	at.isFork = at.isFork || slices.Contains(at.function.toReturn.Forks(), node)
	condition.Incidental = !at.isFork
	describe(&condition, s)
	p.Conditions = append(p.Conditions, condition)
	p.byKey[key] = at
	return at
}

func (p *places) functionOf(s *pysource.Statement) *function {
	head := s.Function()
	if p.functions[head] == nil {
		graph := pysource.GraphOf(head)
		ways := &flow.Graph{Next: graph.Next}
		p.functions[head] = &function{graph, ways, ways.Approach([]int{pysource.Returns})}
	}
	return p.functions[head]
}

func (p *places) aimOf(destination []stat.Frame, at *branch.Condition, f *function) *aim {
	depth := len(at.Callers)
	if depth >= len(destination) || branch.SharedFrames(at.Callers, destination) < depth || destination[depth].File != at.File {
		return nil
	}
	target, isHere := f.Node(p.thread.fileNamed(at.File).statementAt(uint32(destination[depth].Line)))
	if !isHere {
		return nil
	}
	return &aim{f.flow.Approach([]int{target}), target}
}

// mayPassBy is true for a destination's own line if that need not make the call, as in `if rank: comm.Barrier()`.
func (at *place) mayPassBy(side int) bool {
	isTarget := at.aims[side] != nil && at.aims[side].target == at.node
	return isTarget && (at.Chooses() || at.Tests() && at.HasInlineBody())
}

var jumps = map[string]statement.Jump{
	"break": statement.Break, "continue": statement.Continue, "return": statement.Return, "raise": statement.Throw, "exit": statement.Exit,
}

func describe(c *branch.Condition, s *pysource.Statement) {
	const longestSource = 300
	c.Source = s.Text
	if runes := []rune(s.Text); len(runes) > longestSource {
		c.Source = string(runes[:longestSource]) + "..."
	}
	c.First, c.Last = s.First, s.End()
	c.Keyword, c.Jump = statement.If, jumps[s.Jump()]
	if s.IsLoop() {
		c.Keyword = statement.Loop
	}
	if loop := s.Loop(); loop != nil && len(loop.Body) > 0 {
		c.Loop = [2]int{loop.First, loop.Body[len(loop.Body)-1].End()}
	}
}
