package stat

import (
	"encoding/binary"
	"slices"

	"unhang/internal/rankset"
)

// Class is a set of ranks that behave alike, so that it is enough to look at one of them.
type Class struct {
	Ranks          rankset.Set `json:"ranks"`
	Representative int         `json:"representative"`
	// Moving is true if the ranks' program frames changed between rounds.
	Moving bool `json:"moving,omitempty"`
	// Frame is the representative's [Innermost] frame in the last round; zero if it has none.
	Frame   Frame  `json:"frame,omitzero"`
	Library string `json:"library,omitempty"` // the library function that Frame calls, if any
	Call    string `json:"call,omitempty"`    // the MPI call made from Frame or by that library, if any
	Problem string `json:"problem,omitempty"` // why the ranks were not sampled in the last round
}

// classKey is what the ranks of a class have in common.
type classKey struct {
	places  string
	call    string
	problem string
	moving  bool
}

// Classes puts each rank into one class; they come in the order of their lowest ranks.
// Stuck ranks are alike if their threads are in the same program frames and their main
// threads in the same MPI call. Moving ranks are alike if they never left the same frame.
func Classes(rounds [][]Sample, opts Options) []Class {
	paths := newTrie(opts)
	var classes []Class
	var members [][]int
	indexOf := map[classKey]int{}
	for rank, history := range histories(rounds, opts.Ranks) {
		class, key := classify(paths, history)
		index, known := indexOf[key]
		if !known {
			index = len(classes)
			indexOf[key] = index
			class.Representative = rank
			leaf := paths.leaves(history[len(history)-1])[0]
			class.Frame, class.Library = leaf.innermost(), leaf.library()
			classes, members = append(classes, class), append(members, nil)
		}
		members[index] = append(members[index], rank)
	}
	for i := range classes {
		classes[i].Ranks = rankset.Of(members[i]...)
	}
	return classes
}

func classify(paths *trie, history []*Sample) (Class, classKey) {
	last := history[len(history)-1]
	leaves := paths.leaves(last)
	here, places := leaves[0].program, programPlaces(leaves)
	class := Class{Call: leaves[0].mpiCall(), Problem: last.Problem}
	common := here
	for _, sample := range slices.Backward(history[:len(history)-1]) {
		if sample.Problem != "" || last.Problem != "" {
			continue
		}
		earlier := paths.leaves(sample)
		class.Moving = class.Moving || programPlaces(earlier) != places
		common = commonAncestor(common, earlier[0].program)
		if class.Call == "" && earlier[0].program == here {
			class.Call = earlier[0].mpiCall() // a polling loop is not always inside its call
		}
	}
	if class.Moving {
		return class, classKey{places: programPlaces([]*place{common}), moving: true}
	}
	return class, classKey{places: places, call: class.Call, problem: class.Problem}
}

// programPlaces encodes the set of the innermost program frames of some threads.
func programPlaces(leaves []*place) string {
	ids := make([]int, len(leaves))
	for i, leaf := range leaves {
		ids[i] = leaf.program.id
	}
	slices.Sort(ids)
	var encoded []byte
	for _, id := range slices.Compact(ids) {
		encoded = binary.AppendUvarint(encoded, uint64(id))
	}
	return string(encoded)
}

// mpiCall names the call that the innermost program frame above p is making.
func (p *place) mpiCall() string {
	for at := p; at != p.program; at = at.parent {
		if at.call {
			return at.Function
		}
	}
	return ""
}

func commonAncestor(a, b *place) *place {
	for a != b {
		if a.id > b.id {
			a = a.parent
		} else {
			b = b.parent
		}
	}
	return a
}
