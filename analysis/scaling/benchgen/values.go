package benchgen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
)

// condition returns C that is true on these ranks and on none of the others within.
func (g *generator) condition(ranks, within trace.List) string {
	if ranks.Equal(within) {
		return "1"
	}
	direct := g.anyOf(ranks, false)
	if len(ranks) == 1 && len(ranks[0].Dims) == 0 {
		return direct
	}
	if negated := g.anyOf(trace.ListOf(slices.DeleteFunc(slices.Collect(within.All()), ranks.Contains)), true); negated != "" && len(negated) < len(direct) {
		return negated
	}
	return direct
}

func (g *generator) anyOf(ranks trace.List, negate bool) string {
	var tests []string
	for _, box := range ranks {
		test := g.inBox(box)
		switch {
		case negate && strings.Contains(test, "=="):
			test = strings.Replace(test, "==", "!=", 1)
		case negate && strings.HasPrefix(test, "AMONG"):
			test = "!" + test
		case negate:
			test = "!(" + test + ")"
		case len(ranks) > 1 && strings.Contains(test, "&&"):
			test = "(" + test + ")"
		}
		tests = append(tests, test)
	}
	return strings.Join(tests, map[bool]string{false: " || ", true: " && "}[negate])
}

func (g *generator) inBox(box trace.Box) string {
	if len(box.Dims) == 0 {
		return fmt.Sprint("rank == ", box.Start)
	}
	dim := box.Dims[0]
	after := box.Start + dim.Count*dim.Stride
	switch reachesEnd := after >= int64(g.trace.Ranks); {
	case len(box.Dims) > 1:
	case dim.Stride == 1 && box.Start == 0:
		return fmt.Sprint("rank < ", after)
	case dim.Stride == 1 && reachesEnd:
		return fmt.Sprint("rank >= ", box.Start)
	case dim.Stride == 1:
		return fmt.Sprintf("rank >= %d && rank < %d", box.Start, after)
	case box.Start < dim.Stride && reachesEnd:
		return fmt.Sprintf("rank %% %d == %d", dim.Stride, box.Start)
	}
	text := fmt.Sprint("AMONG(", box.Start)
	for _, dim := range slices.Backward(box.Dims) {
		text += fmt.Sprintf(", %d, %d", dim.Count, dim.Stride)
	}
	return text + ")"
}

// choose returns an expression that gives each rank its variant.
func (g *generator) choose(value *trace.Value, within trace.List, write func(trace.Series) string) (text string) {
	for i, variant := range value.Variants {
		if i < len(value.Variants)-1 {
			text += g.condition(variant.Ranks, within) + " ? " + write(variant.Series) + " : "
		} else {
			text += write(variant.Series)
		}
	}
	return text
}

var tableNames = map[trace.Field]string{
	trace.Peer: "peers", trace.Tag: "tags", trace.Bytes: "sizes", trace.Source: "sources", trace.SourceTag: "tags", trace.Room: "sizes",
	trace.Requests: "counts", trace.Which: "places", trace.Turns: "counts", trace.Order: "order",
}

// value returns a field as an expression. Each use has tables of its own, since reading one advances it.
func (g *generator) value(node *trace.Node, field trace.Field, within scope) string {
	value, name := &node.Values[field], tableNames[field]
	convert := func(number string) string {
		switch {
		case value.Base == trace.Around:
			return fmt.Sprintf("around(%s, %s)", number, g.comms.name(node.Comm))
		case field.IsRank():
			return "peer(" + number + ")"
		case value.Base == trace.Own:
			number = strings.TrimSuffix(strings.Replace("rank + "+number, "+ -", "- ", 1), " + 0")
		}
		if field == trace.SourceTag {
			return "tag(" + number + ")"
		}
		return number
	}
	if len(value.Variants) > 2 && 2*len(value.Variants) > g.trace.Ranks {
		if field == trace.Which {
			return "&" + g.tables.seriesByRank(name, value, node.Ranks, g.trace.Ranks)
		}
		return convert(g.tables.valueByRank(name, value, node.Ranks, g.trace.Ranks))
	}
	return g.choose(value, node.Ranks, func(series trace.Series) string {
		number, fixed := series.Fixed()
		switch {
		case field == trace.Which && fixed && number == 0:
			return "NULL"
		case field == trace.Which:
			return "&" + g.tables.series(name, series)
		case !fixed:
			return convert(g.varying(name, series, within))
		case field.IsRank() && number == trace.NoRank+journal.PeerAny:
			return "MPI_ANY_SOURCE"
		case field.IsRank() && trace.IsNoRank(number):
			return "MPI_PROC_NULL"
		case value.Base == trace.Around:
			return convert(fmt.Sprintf("%+d", number))
		case value.Base == trace.Own || field == trace.SourceTag && number < 0:
			return strings.Replace(convert(fmt.Sprint(number)), "tag(-1)", "MPI_ANY_TAG", 1)
		}
		return fmt.Sprint(number)
	})
}

// varying writes a series with the loop's counter where that is simple, and else as a table.
func (g *generator) varying(name string, series trace.Series, within scope) string {
	first, counter, step := series.Pieces[0], within.counter, series.Drift
	switch simple := counter != "" && len(series.Pieces) == 1 && len(first.Values) == 1; {
	case simple && first.Length == 1 && within.period == 0:
	case simple && series.Drift == 0 && within.period == first.Length:
		step = first.Step
	case simple && series.Drift == 0 && within.period == 0:
		counter, step = fmt.Sprint(counter, " % ", first.Length), first.Step
	default:
		return "next(&" + g.tables.series(name, series) + ")"
	}
	if step != 1 {
		counter = fmt.Sprint(counter, " * ", step)
	}
	return strings.TrimPrefix(fmt.Sprint(first.Values[0], " + ", counter), "0 + ")
}

// time returns the microseconds before a call, drawn from the histogram where their spread matters.
func (g *generator) time(node *trace.Node) (text string) {
	for i, timing := range node.Before {
		time := decimal(timing.Mean())
		if timing.Runs > 1 && timing.Deviation()*float64(timing.Runs) > float64(g.trace.Duration.Microseconds())/200 {
			time = "draw(&" + g.tables.histogram(&timing) + ")"
		}
		if i < len(node.Before)-1 {
			time = g.condition(timing.Ranks, node.Ranks) + " ? " + time + " : "
		}
		text += time
	}
	return text
}

// decimal writes four digits, without an exponent.
func decimal(number float64) string {
	if number == 0 {
		return "0"
	}
	text := strconv.FormatFloat(number, 'f', max(0, 3-int(math.Floor(math.Log10(number)))), 64)
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}
