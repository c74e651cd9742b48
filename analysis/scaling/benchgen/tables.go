package benchgen

import (
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
)

// tables collects the program's data.
type tables struct {
	text   strings.Builder
	count  int
	arrays map[string]string // the name of each, by its contents
}

func (t *tables) declare(kind, name, brackets string, items []string) string {
	const width = 130
	t.count++
	name = fmt.Sprint(name, t.count)
	line := fmt.Sprintf("static %s %s%s = {", kind, name, brackets)
	for i, item := range items {
		if len(line)+len(item) > width {
			t.text.WriteString(strings.TrimSuffix(line, " ") + "\n")
			line = "  "
		}
		line += item + onlyIf(i < len(items)-1, ", ")
	}
	t.text.WriteString(line + "};\n")
	return name
}

func (t *tables) array(name string, numbers []int64) string {
	items := make([]string, len(numbers))
	for i, number := range numbers {
		if items[i] = fmt.Sprint(number); number == trace.Nobody {
			items[i] = "NOBODY"
		} else if number == trace.NoRank+journal.PeerAny {
			items[i] = "ANYBODY"
		}
	}
	contents := strings.Join(items, ",")
	if t.arrays == nil {
		t.arrays = map[string]string{}
	}
	if t.arrays[contents] == "" {
		t.arrays[contents] = t.declare("const long", name, "[]", items)
	}
	return t.arrays[contents]
}

func (t *tables) byRank(name string, numbers []int64) string {
	return t.array(name, numbers) + "[rank]"
}

func (t *tables) initializer(series trace.Series) string {
	if len(series.Pieces) == 0 {
		series = trace.Constant(0)
	}
	var numbers []int64
	for _, piece := range series.Pieces {
		numbers = append(append(numbers, piece.Length, piece.Step, int64(len(piece.Values))), piece.Values...)
	}
	return ".pieces = " + t.array("pieces", append(numbers, 0)) + onlyIf(series.Drift != 0, fmt.Sprint(", .drift = ", series.Drift))
}

func (t *tables) series(name string, series trace.Series) string {
	return t.declare("struct series", name, "", []string{t.initializer(series)})
}

func (t *tables) seriesByRank(name string, value *trace.Value, within trace.List, ranks int) string {
	items := slices.Repeat([]string{"{0}"}, ranks)
	for rank := range within.All() {
		items[rank] = "{" + t.initializer(value.On(rank)) + "}"
	}
	return t.declare("struct series", name, "[]", items) + "[rank]"
}

func (t *tables) valueByRank(name string, value *trace.Value, within trace.List, ranks int) string {
	numbers := make([]int64, ranks)
	for rank := range within.All() {
		number, fixed := value.On(rank).Fixed()
		if numbers[rank] = number; !fixed {
			return "next(&" + t.seriesByRank(name, value, within, ranks) + ")"
		}
	}
	return t.byRank(name, numbers)
}

func (t *tables) histogram(timing *trace.Timing) string {
	var bins []string
	for _, bin := range timing.Histogram {
		bins = append(bins, fmt.Sprintf("{%s, %s}", decimal(bin.Share), decimal(bin.Mean)))
	}
	return t.declare("struct histogram", "times", "", []string{fmt.Sprint(timing.Runs), fmt.Sprint(timing.Stride()), decimal(timing.Stagger), "{" + strings.Join(bins, ", ") + "}", "0"})
}
