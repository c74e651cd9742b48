package follow

import (
	"fmt"
	"regexp"
	"slices"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/stat"
)

// program is the user's code in some binaries, as far as it has been asked for.
type program struct {
	sampler  *stat.Sampler
	find     func(module string) (stat.Binary, bool)
	routines map[*flow.Function]*routine
	sources  sources
}

func newProgram(sampler *stat.Sampler, find func(module string) (stat.Binary, bool)) *program {
	return &program{sampler, find, map[*flow.Function]*routine{}, sources{}}
}

// routine is a function as the compiler has made it, with all that is inlined.
type routine struct {
	*flow.Function
	binary     stat.Binary
	approaches map[string]*flow.Approach // by their targets
}

// call is one in a routine.
type call struct {
	flow.Call
	node int
}

func (p *program) routineAt(binary stat.Binary, address uint64) (*routine, error) {
	function, err := binary.Function(address)
	if err != nil {
		return nil, err
	}
	if p.routines[function] == nil {
		p.routines[function] = &routine{function, binary, map[string]*flow.Approach{}}
	}
	return p.routines[function], nil
}

// ownFrames returns the user's frames at an instruction. Whose code is whose depends on the callers.
func (p *program) ownFrames(callers []stat.Frame, r *routine, address uint64) []stat.Frame {
	frames := slices.Concat(callers, r.binary.FramesAt(address))
	p.sampler.MarkLibraries(frames)
	return branch.OwnFrames(frames[len(callers):])
}

// callee returns the routine of the user's that a call leads to, or nil.
func (p *program) callee(callers []stat.Frame, r *routine, c call) *routine {
	if c.Target == 0 || len(p.ownFrames(callers, r, c.Target)) == 0 {
		return nil
	}
	callee, _ := p.routineAt(r.binary, c.Target)
	return callee
}

// withTailCalls returns a routine, and those that can take its place on the stack.
func (p *program) withTailCalls(callers []stat.Frame, first *routine) []*routine {
	const most = 32
	if first == nil {
		return nil
	}
	all := []*routine{first}
	for i := 0; i < min(len(all), most); i++ {
		for _, c := range all[i].calls(isTail) {
			if next := p.callee(callers, all[i], c); next != nil && !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return all
}

func isTail(c call) bool { return c.IsTail }

func (r *routine) calls(isWanted func(call) bool) (found []call) {
	for node, block := range r.Blocks {
		for _, each := range block.Calls {
			if c := (call{each, node}); isWanted(c) {
				found = append(found, c)
			}
		}
	}
	return found
}

// callAt takes a return address, or one within a tail call.
func (r *routine) callAt(address uint64) (call, bool) {
	found := r.calls(func(c call) bool {
		if c.IsTail {
			return c.Address <= address && address < c.End
		}
		return c.End == address
	})
	if len(found) == 0 {
		return call{}, false
	}
	return found[0], true
}

// copiesOf returns the calls that stand for the same one in the source as a call of some routine.
func (r *routine) copiesOf(owner *routine, original call) []call {
	name, frames := owner.binary.CalleeName(original.Call), owner.binary.FramesAt(original.Address)
	return r.calls(func(c call) bool {
		if r.binary != owner.binary || r.binary.CalleeName(c.Call) != name {
			return false
		}
		own := r.binary.FramesAt(c.Address)
		return len(own) == len(frames) && branch.SharedFrames(own, frames) == len(frames)
	})
}

func nodesOf(calls []call) (nodes []int) {
	for _, c := range calls {
		nodes = append(nodes, c.node)
	}
	return nodes
}

func (r *routine) approach(targets []int) *flow.Approach {
	key := fmt.Sprint(targets)
	if r.approaches[key] == nil {
		r.approaches[key] = r.Approach(targets)
	}
	return r.approaches[key]
}

// The dead ends that a compiler or a library's header adds to a function.
var builtInFailure = regexp.MustCompile(`^(__stack_chk_fail|__assert|std::|_Unwind_|__clang_|__cxa_(throw_|bad_|call_)|_gfortran_(runtime|os)_error)`)

// departure returns the throw or exit to which an edge leads, if the routine could have returned by another.
func (r *routine) departure(edge flow.Edge) (call, bool) {
	if _, turns := r.approach(r.Returns()).Turn(edge); !turns || r.approach(r.Returns()).From(edge.To) != flow.Never {
		return call{}, false
	}
	nodes, seen := []int{edge.To}, map[int]bool{edge.To: true}
	for i := 0; i < len(nodes); i++ {
		if block := r.Blocks[nodes[i]]; block.Ending == flow.DeadEnd && len(block.Calls) > 0 {
			if last := block.Calls[len(block.Calls)-1]; !builtInFailure.MatchString(r.binary.CalleeName(last)) {
				return call{last, nodes[i]}, true
			}
		}
		for _, next := range r.Next[nodes[i]] {
			if !seen[next] {
				nodes, seen[next] = append(nodes, next), true
			}
		}
	}
	return call{}, false
}

// departures returns the branches that decide on a throw or an exit.
func (r *routine) departures() []int {
	return slices.DeleteFunc(r.approach(r.Returns()).Forks(), func(node int) bool {
		return !slices.ContainsFunc(r.Next[node], func(to int) bool {
			_, departs := r.departure(flow.Edge{From: node, To: to})
			return departs
		})
	})
}

// throwers returns the routines near some others in the graph of calls that may throw or exit.
func (p *program) throwers(callers []stat.Frame, start []*routine) []*routine {
	const deepest, most = 3, 256
	seen := slices.Clone(start)
	for depth, from := 0, 0; depth < deepest; depth++ {
		level := seen[from:]
		from = len(seen)
		for _, r := range level {
			for _, c := range r.calls(func(call) bool { return len(seen) < most }) {
				if callee := p.callee(callers, r, c); callee != nil && !slices.Contains(seen, callee) && len(seen) < most {
					seen = append(seen, callee)
				}
			}
		}
	}
	return slices.DeleteFunc(seen[len(start):], func(r *routine) bool { return len(r.departures()) == 0 })
}
