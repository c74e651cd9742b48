package stat

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"unhang/internal/plain"
)

// Graphviz reads backslash sequences and HTML entities in quoted labels too.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

// WriteDot writes the merged tree for Graphviz, with rank sets on the edges.
// An edge is dashed if all its ranks are moving.
func WriteDot(w io.Writer, rounds [][]Sample, opts Options) error {
	const runsPerLabel = 8
	fill := map[Kind]string{Program: "white", System: "gray90", MPI: "lightblue"}
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "digraph stacks {\n\tnode [shape=box, style=filled, fillcolor=white];\n\tn0 [label=\"all ranks\"];")
	last := 0
	var writeChildren func(parent *Node, parentID int)
	writeChildren = func(parent *Node, parentID int) {
		for _, node := range parent.Children {
			last++
			style := "solid"
			if node.Moving.Equal(node.Ranks) {
				style = "dashed"
			}
			label := dotEscaper.Replace(plain.Text(step{Frame: node.Frame}.label()))
			fmt.Fprintf(out, "\tn%d [label=\"%s\", fillcolor=%q];\n", last, label, fill[node.Kind])
			fmt.Fprintf(out, "\tn%d -> n%d [label=%q, style=%s];\n", parentID, last, node.Ranks.Brief(runsPerLabel), style)
			writeChildren(node, last)
		}
	}
	writeChildren(Merge(rounds, opts), 0)
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// WriteFolded writes the input of flame graph tools: each distinct stack on one line,
// with the number of times that it was seen.
func WriteFolded(w io.Writer, rounds [][]Sample, opts Options) error {
	paths := newTrie(opts)
	counts := map[*place]int{}
	for _, history := range histories(rounds, opts.Ranks) {
		for _, sample := range history {
			for _, leaf := range paths.leaves(sample) {
				counts[leaf]++
			}
		}
	}
	delete(counts, paths.root)
	lines := map[string]int{}
	for leaf, count := range counts {
		var labels []string
		for p := range leaf.outward() {
			// The format has no way to quote its separator.
			labels = append(labels, strings.ReplaceAll(plain.Text(p.label()), ";", ","))
		}
		slices.Reverse(labels)
		lines[strings.Join(labels, ";")] += count
	}
	out := bufio.NewWriter(w)
	for _, line := range slices.Sorted(maps.Keys(lines)) {
		fmt.Fprintln(out, line, lines[line])
	}
	return out.Flush()
}

// WritePprof writes a profile for pprof. Each sample has the numeric label "rank".
func WritePprof(w io.Writer, rounds [][]Sample, opts Options) error {
	mapping := &profile.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	prof := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
		Mapping:    []*profile.Mapping{mapping}, // its flags keep pprof from looking for the binaries
	}
	functions := map[[2]string]*profile.Function{}
	locations := map[profile.Line]*profile.Location{}
	locate := func(f Frame) *profile.Location {
		key := [2]string{plain.Text(f.Name()), plain.Text(f.File)}
		if functions[key] == nil {
			functions[key] = &profile.Function{ID: uint64(len(functions) + 1), Name: key[0], Filename: key[1]}
			prof.Function = append(prof.Function, functions[key])
		}
		line := profile.Line{Function: functions[key], Line: int64(f.Line)}
		if locations[line] == nil {
			locations[line] = &profile.Location{ID: uint64(len(locations) + 1), Mapping: mapping, Line: []profile.Line{line}}
			prof.Location = append(prof.Location, locations[line])
		}
		return locations[line]
	}

	paths := newTrie(opts)
	stacks := map[*place][]*profile.Location{}
	for rank, history := range histories(rounds, opts.Ranks) {
		// pprof drops a zero that has no unit.
		labels, units := map[string][]int64{"rank": {int64(rank)}}, map[string][]string{"rank": {"rank"}}
		for _, sample := range history {
			for _, leaf := range paths.leaves(sample) {
				if stacks[leaf] == nil {
					for p := range leaf.outward() {
						stacks[leaf] = append(stacks[leaf], locate(p.Frame))
					}
				}
				prof.Sample = append(prof.Sample, &profile.Sample{Location: stacks[leaf], Value: []int64{1}, NumLabel: labels, NumUnit: units})
			}
		}
	}
	return prof.Write(w)
}
