package report

import (
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/wording"
)

// LineKind says what a line of pseudo-code is.
type LineKind string

// The kinds of line.
const (
	CallLine    LineKind = "call"
	ControlLine LineKind = "control" // a loop, or a condition on ranks
	DetailLine  LineKind = "detail"  // a time, an exception or a communicator
)

// CodeLine is a line of a trace's pseudo-code.
type CodeLine struct {
	Depth int      `json:"depth"`
	Kind  LineKind `json:"kind"`
	Head  string   `json:"head"`
	Rest  string   `json:"rest,omitempty"`
	Site  string   `json:"site,omitempty"`
}

const mostExceptions = 8

type pseudoCode struct {
	trace *trace.Trace
	lines []CodeLine
	runs  map[int]map[*trace.Node]int64 // by rank
}

// variant writes a field on some ranks of its node.
func (p *pseudoCode) variant(node *trace.Node, field trace.Field, variant trace.Variant) string {
	if _, fixed := variant.Series.Fixed(); fixed {
		return valueText(node, field, variant.Series, 1)
	}
	ranks, rank := node.Ranks, 0
	if variant.Ranks != nil {
		ranks = variant.Ranks
	}
	for rank = range ranks.All() {
		if node.Values[field].On(rank).Equal(variant.Series) {
			break
		}
	}
	if p.runs[rank] == nil {
		p.runs[rank] = map[*trace.Node]int64{}
		for step := range trace.Steps(p.trace.Program(rank)) {
			p.runs[rank][step.Node] = step.Runs
		}
	}
	return valueText(node, field, variant.Series, p.runs[rank][node])
}

// PseudoCode writes a trace for people. It shortens long lists and leaves out tiny times.
func PseudoCode(t *trace.Trace) []CodeLine {
	p := pseudoCode{t, []CodeLine{}, map[int]map[*trace.Node]int64{}}
	for place, family := range t.Comms[1:] {
		p.lines = append(p.lines, CodeLine{0, DetailLine, fmt.Sprint("comm ", place+1), fmt.Sprintf(", from %s: %s", family.MadeBy, groupsText(family)), family.Site})
	}
	p.nodes(t.Nodes, trace.ListOf(t.Comms[0].Groups[0].Members), 0)
	for _, end := range t.Ends {
		fate := map[trace.Fate]string{trace.Computing: "stay outside MPI", trace.Exited: fmt.Sprint("exit with status ", end.Code), trace.Killed: "die of " + wording.Signal(int(end.Code))}
		p.lines = append(p.lines, CodeLine{Kind: ControlLine, Head: "on " + end.Ranks.Phrase() + ":", Rest: " " + fate[end.Fate]})
	}
	return p.lines
}

func groupsText(family *trace.Family) string {
	var parts []string
	layouts := family.Layouts()
	for _, layout := range layouts[:min(len(layouts), mostExceptions)] {
		members, remote := layout.Group(int(layout.Firsts[0].Start))
		text := members.Phrase()
		if len(remote) > 0 && remote[0].Start == journal.PeerOutside {
			text += " facing " + wording.Peer(journal.PeerOutside)
		} else if len(remote) > 0 {
			text += " facing " + remote.Phrase()
		}
		if layout.Firsts.Len() > 1 {
			text += ", and alike from each of " + layout.Firsts.String()
		}
		parts = append(parts, text)
	}
	if len(layouts) > mostExceptions {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}

func (p *pseudoCode) nodes(nodes []*trace.Node, within trace.List, depth int) {
	for i, node := range nodes {
		inner := depth
		if !node.Ranks.Equal(within) {
			if inner++; i == 0 || !node.Ranks.Equal(nodes[i-1].Ranks) {
				p.lines = append(p.lines, CodeLine{Depth: depth, Kind: ControlLine, Head: "on " + node.Ranks.Phrase() + ":"})
			}
		}
		p.node(node, inner)
	}
}

func (p *pseudoCode) node(node *trace.Node, depth int) {
	usual := func(field trace.Field) string {
		variants := node.Values[field].Variants
		return p.variant(node, field, variants[len(variants)-1])
	}
	if node.Has(trace.Loop) {
		head := "repeat " + usual(trace.Turns) + " times"
		if node.Has(trace.Irregular) {
			head += ", in no regular order, one of"
		}
		p.lines = append(p.lines, CodeLine{Depth: depth, Kind: ControlLine, Head: head + ":"})
		p.exceptions(node, depth+2)
		p.nodes(node.Body, node.Ranks, depth+1)
		return
	}
	p.time(node, depth)
	p.lines = append(p.lines, CodeLine{depth, CallLine, node.Written().String(), arguments(&node.Signature, func(field trace.Field) string {
		if field == trace.Which || field == trace.Peer && !node.Sends() && node.Values[field].Is(trace.Nobody) {
			return ""
		}
		return usual(field)
	}), node.Site})
	p.exceptions(node, depth+2)
}

func (p *pseudoCode) time(node *trace.Node, depth int) {
	worthShowing := float64(p.trace.Duration.Microseconds()) / 200
	if !slices.ContainsFunc(node.Before, func(t trace.Timing) bool { return t.Mean() >= 1 && t.Mean()*float64(t.Runs) > worthShowing }) {
		return
	}
	var text string
	for _, timing := range slices.Backward(node.Before) {
		if text != "" {
			text += "; " + microseconds(timing.Mean()) + " on " + timing.Ranks.Phrase()
			continue
		}
		if text = " " + microseconds(timing.Mean()); timing.Runs > 1 && timing.Deviation() > timing.Mean()/10 {
			text += fmt.Sprintf(" (%s to %s)", microseconds(timing.Histogram[0].Mean), microseconds(timing.Histogram[len(timing.Histogram)-1].Mean))
		}
	}
	p.lines = append(p.lines, CodeLine{Depth: depth, Kind: DetailLine, Head: "compute", Rest: text})
}

func (p *pseudoCode) exceptions(node *trace.Node, depth int) {
	for _, field := range node.Fields() {
		variants := node.Values[field].Variants
		// What a receive got shows at its sends.
		if field == trace.Which || field == trace.Order || field == trace.Received {
			continue
		}
		if len(variants) > mostExceptions+1 || len(variants) > 3 && len(variants) == node.Ranks.Len() {
			p.lines = append(p.lines, CodeLine{Depth: depth, Kind: DetailLine, Head: "but", Rest: fmt.Sprintf(" the %s differs by rank, in %d ways", field, len(variants))})
			continue
		}
		for _, variant := range variants[:len(variants)-1] {
			text := fmt.Sprintf(" on %s the %s is %s", variant.Ranks.Phrase(), field, p.variant(node, field, variant))
			p.lines = append(p.lines, CodeLine{Depth: depth, Kind: DetailLine, Head: "but", Rest: text})
		}
	}
}

func valueText(node *trace.Node, field trace.Field, series trace.Series, runs int64) string {
	const shown = 4
	base := node.Values[field].Base
	write := func(number int64) string {
		switch {
		case field.IsRank() && trace.IsNoRank(number):
			return wording.Peer(int32(number - trace.NoRank))
		case base != trace.Zero:
			return strings.TrimSuffix(fmt.Sprintf("rank%+d", number), "+0")
		case field == trace.SourceTag && number == journal.TagAny:
			return "any"
		}
		return fmt.Sprint(number)
	}
	if number, fixed := series.Fixed(); fixed {
		return write(number)
	}
	var items []string
	for _, number := range series.First(shown) {
		items = append(items, write(number))
	}
	switch first := series.Pieces[0]; {
	case runs <= shown && (series.Drift != 0 || runs < series.Cycle()):
		items = items[:max(0, runs)]
	case series.Drift == 0 && series.Cycle() <= shown:
		items = items[:series.Cycle()]
	case series.Cycle() == 1:
		items = append(items[:2], "...", write(first.Values[0]+(runs-1)*series.Drift))
	case series.Drift == 0 && len(series.Pieces) == 1 && len(first.Values) == 1:
		items = append(items[:2], "...", write(first.Values[0]+(first.Length-1)*first.Step))
	default:
		items = append(items, "...")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

var outcomes = []struct {
	flags trace.Flags
	text  string
}{
	{trace.Started, "started"}, {trace.Refused | trace.Failed, "fails"}, {trace.Cancelled, "cancelled"}, {trace.Stuck, "never returns"}, {trace.Polling, "keeps failing"},
}

// arguments describes a call. It leaves out the fields for which value returns nothing.
func arguments(call *trace.Signature, value func(trace.Field) string) (text string) {
	var parts []string
	add := func(format string, field trace.Field, but string) {
		if !slices.Contains(call.Fields(), field) {
			return
		}
		shown := value(field)
		if call.NamesNoRank(field) {
			shown = "a rank that does not exist"
		}
		if shown != "" && shown != but {
			parts = append(parts, fmt.Sprintf(format, shown))
		}
	}
	wildcard := func(flag trace.Flags) string { return map[bool]string{true: " (wildcard)"}[call.Has(flag)] }
	switch {
	case call.Call.Kind() == mpi.Send || call.Exchanges():
		add("to %s", trace.Peer, "")
		add("tag %s", trace.Tag, "")
		add("%s bytes", trace.Bytes, "")
	case call.Call.Kind() == mpi.Collective:
		add("root %s", trace.Peer, "")
		add("%s bytes", trace.Bytes, "0")
	default:
		add("at %s", trace.Peer, "")
		add("code %s", trace.Tag, "0")
		add("%s bytes", trace.Bytes, "0")
	}
	add("from %s"+wildcard(trace.AnySource), trace.Source, "")
	add("tag %s"+wildcard(trace.AnyTag), trace.SourceTag, "")
	if call.Receives() {
		add("up to %s bytes", trace.Room, "")
	}
	add("%s requests", trace.Requests, "1")
	add("at %s", trace.Which, "")
	if call.Comm != 0 {
		parts = append(parts, fmt.Sprint("on comm ", call.Comm))
	}
	if call.Thread != 0 {
		parts = append(parts, fmt.Sprintf("in thread %x", call.Thread))
	}
	if len(parts) > 0 {
		text = " " + strings.Join(parts, ", ")
	}
	for _, outcome := range outcomes {
		if call.Has(outcome.flags) {
			text += " (" + outcome.text + ")"
		}
	}
	return text
}
