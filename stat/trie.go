package stat

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"

	"unhang/internal/rankset"
)

// Options say what to merge, and what counts as the same place.
type Options struct {
	ByFunction bool        // merge all lines of a function; the default is by line
	AllThreads bool        // the default is the main thread and those that run program code and are not idle
	Ranks      rankset.Set // empty for all
	// Short leaves out the frames by which a library calls the user's code, and merges all lines of a library function that the user calls.
	Short bool
}

// place is a path from the root of a trie, shared by all the stacks that pass through it.
type place struct {
	step
	id       int // index in trie.places
	parent   *place
	children map[step]*place
	program  *place // the innermost program frame on the path, else the root
	own      *place // the same for the user's own code
}

// trie maps stacks to places. Most ranks share a few stacks, so each distinct one is
// presented only once.
type trie struct {
	opts   Options
	root   *place
	places []*place // parents before their children
	seen   map[uint64][]seenStack
	shared map[*Stack][]*place // the leaves of the samples without a process id, which share their threads
}

type seenStack struct {
	frames []Frame
	from   *place
	leaf   *place
}

func newTrie(opts Options) *trie {
	root := &place{}
	root.program, root.own = root, root
	return &trie{opts: opts, root: root, places: []*place{root}, seen: map[uint64][]seenStack{}, shared: map[*Stack][]*place{}}
}

func (t *trie) child(parent *place, s step) *place {
	key := s
	key.Inlined, key.FunctionLine = false, 0
	key.Module = filepath.Base(s.Module) // a staged library has another path on each node
	if t.opts.ByFunction {
		key.File = ""
	}
	if known := parent.children[key]; known != nil {
		return known
	}
	p := &place{step: s, id: len(t.places), parent: parent, program: parent.program, own: parent.own}
	if s.isProgram() {
		p.program = p
	}
	if s.Own() {
		p.own = p
	}
	if parent.children == nil {
		parent.children = map[step]*place{}
	}
	parent.children[key] = p
	t.places = append(t.places, p)
	return p
}

func (t *trie) leaf(from *place, frames []Frame) *place {
	hash := hashOfFrames(frames)
	for _, seen := range t.seen[hash] {
		if seen.from == from && sameFrames(seen.frames, frames) {
			return seen.leaf
		}
	}
	leaf := from
	steps := present(frames, t.opts.ByFunction)
	if t.opts.Short {
		steps = shorten(steps)
	}
	for _, s := range steps {
		leaf = t.child(leaf, s)
	}
	t.seen[hash] = append(t.seen[hash], seenStack{frames, from, leaf})
	return leaf
}

// leaves returns where each of a sample's chosen threads ends; at least one place.
func (t *trie) leaves(sample *Sample) []*place {
	if sample.PID != 0 || sample.Problem != "" || len(sample.Threads) == 0 {
		return t.findLeaves(sample)
	}
	key := &sample.Threads[0]
	if t.shared[key] == nil {
		t.shared[key] = t.findLeaves(sample)
	}
	return t.shared[key]
}

func (t *trie) findLeaves(sample *Sample) []*place {
	from := t.root
	if sample.Problem != "" {
		from = t.child(from, step{Frame: Frame{Function: sample.Problem, Kind: System}, problem: true})
	}
	var leaves []*place
	for _, thread := range sample.Threads {
		leaf := t.leaf(from, thread.Frames)
		if leaf != from && (thread.Main || t.opts.AllThreads || leaf.program != t.root && !sample.Idle(thread)) {
			leaves = append(leaves, leaf)
		}
	}
	if len(leaves) == 0 {
		return []*place{from}
	}
	return leaves
}

// innermost is [Innermost] for the path to p. It is zero if that has no program frame.
func (p *place) innermost() Frame {
	if p.own.parent != nil {
		return p.own.Frame
	}
	for at := range p.outward() {
		if at.isProgram() && at.Function != "" {
			return at.Frame
		}
	}
	return p.program.Frame
}

// library is [LibraryCall] for the path to p.
func (p *place) library() string {
	var frames []Frame
	for at := p; at != p.own; at = at.parent {
		frames = append(frames, at.Frame)
	}
	frames = append(frames, p.own.Frame)
	slices.Reverse(frames)
	if p.own.parent == nil {
		return ""
	}
	return LibraryCall(frames, 0)
}

// outward yields p and its ancestors, without the root.
func (p *place) outward() iter.Seq[*place] {
	return func(yield func(*place) bool) {
		for at := p; at.parent != nil && yield(at); at = at.parent {
		}
	}
}

// histories yields the chosen ranks in ascending order, each with its samples, oldest first, which are valid until the next.
func histories(rounds [][]Sample, ranks rankset.Set) iter.Seq2[int, []*Sample] {
	return func(yield func(int, []*Sample) bool) {
		type numbered struct {
			rank, round int
			sample      *Sample
		}
		longest := 0
		for _, samples := range rounds {
			longest = max(longest, len(samples))
		}
		// Rounds mostly list the ranks alike, and this order is then sorted already.
		all := make([]numbered, 0, longest*len(rounds))
		for i := range longest {
			for round, samples := range rounds {
				if i < len(samples) && (ranks.Empty() || ranks.Contains(samples[i].Rank)) {
					all = append(all, numbered{samples[i].Rank, round, &samples[i]})
				}
			}
		}
		slices.SortFunc(all, func(a, b numbered) int { return cmp.Or(a.rank-b.rank, a.round-b.round) })
		var history []*Sample
		for i, entry := range all {
			history = append(history, entry.sample)
			if i+1 == len(all) || all[i+1].rank != entry.rank {
				if !yield(entry.rank, history) {
					return
				}
				history = history[:0]
			}
		}
	}
}
