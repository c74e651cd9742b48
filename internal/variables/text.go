package variables

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"unhang/internal/plain"
	"unhang/internal/rankset"
)

const (
	shownRuns = 4
	gap       = "  "
)

// Shown returns the values for one line. Of many, a few stay apart, such as those of NaNs and suspects,
// and the other numbers become a range with a sparkline.
func (v Variable) Shown(suspects rankset.Set) []Value {
	const fewValues, mostApart = 6, 3
	values := slices.Clone(v.Values)
	if len(values) > fewValues {
		values = summarize(values, suspects, mostApart)
	}
	for i, value := range values {
		if value.Spread != nil {
			values[i].Text = strings.TrimSpace(value.Text + " " + value.Spread.sparkline())
		}
		values[i].Text = plain.Text(values[i].Text)
	}
	return values
}

func summarize(values []Value, suspects rankset.Set, mostApart int) []Value {
	if suspects.Len() >= mostApart {
		suspects = rankset.Set{}
	}
	all := ranksOf(values).Len()
	var apart, rest []Value
	for _, value := range byWorth(values, suspects) {
		standsOut := !value.isNumeric() || overlap(suspects, value.Ranks) || 2*value.Ranks.Len() > all
		if standsOut && value.Spread == nil && len(apart) < mostApart {
			apart = append(apart, value)
		} else {
			rest = append(rest, value)
		}
	}
	sortByRank(apart)
	return append(apart, fold(rest)...)
}

// Label is the value's ranks in brackets.
func (v Value) Label() string { return "[" + v.Ranks.Brief(shownRuns) + "]" }

const nanMark = gap + "<- NaN"

// Text returns the values on one line: "689 [0]  690 [1-3]".
func (v Variable) Text() string { return v.oneLine(v.Shown(rankset.Set{})) }

func (v Value) withLabel() string { return plain.Text(v.Text) + " " + v.Label() }

func (v Variable) oneLine(shown []Value) string {
	var pieces []string
	for _, value := range shown {
		pieces = append(pieces, value.withLabel())
	}
	line := strings.Join(pieces, gap)
	if v.HasNaN() {
		line += nanMark
	}
	return line
}

func lineEach(values []Value) (lines []string) {
	for _, value := range values {
		line := value.withLabel()
		if value.NaN {
			line += nanMark
		}
		lines = append(lines, line)
	}
	return lines
}

// Heading says where the variable was read: "solve at solver.c:27 [0], solver.c:21 [1-3]".
func (v Variable) Heading() string {
	const shownSites = 4
	var sites []string
	for _, site := range v.Sites[:min(len(v.Sites), shownSites)] {
		sites = append(sites, site.Site+" ["+site.Ranks.Brief(shownRuns)+"]")
	}
	if len(v.Sites) > shownSites {
		sites = append(sites, "...")
	}
	function := v.Function
	if v.Depth > 0 {
		function += fmt.Sprintf(" (call %d of a recursion)", v.Depth+1)
	}
	return plain.Text(function + " at " + strings.Join(sites, ", "))
}

// ByFunction groups a selection. The groups are in the order of their first variables.
// Each variable gets the sites of its whole group, so that any of them gives the group's Heading.
func ByFunction(selected []Variable) (groups [][]Variable) {
	groupAt := map[call]int{}
	for _, v := range selected {
		at, known := groupAt[v.key().call]
		if !known {
			at = len(groups)
			groupAt[v.key().call] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], v)
	}
	for _, group := range groups {
		sites := sitesOf(group)
		for i := range group {
			group[i].Sites = sites
		}
	}
	return groups
}

func sitesOf(group []Variable) (sites []Site) {
	var joined valueSet
	for _, v := range group {
		for _, site := range v.Sites {
			joined.add(Value{Text: site.Site, Ranks: site.Ranks})
		}
	}
	for _, site := range joined.list() {
		sites = append(sites, Site{Site: site.Text, Ranks: site.Ranks})
	}
	return sites
}

// NameWidth is that of a column of names. A few long ones may stick out.
func NameWidth(list []Variable) (width int) {
	const widest = 24
	for _, v := range list {
		if own := utf8.RuneCountInString(plain.Text(v.Name)); own <= widest {
			width = max(width, own)
		}
	}
	return width
}

// Lines returns names and values in two columns. Values that are too long for one line get a line each.
func Lines(list []Variable, suspects rankset.Set) (lines []string) {
	const longestLine = 110
	width := NameWidth(list)
	for _, v := range list {
		shown := v.Shown(suspects)
		pieces := []string{v.oneLine(shown)}
		if utf8.RuneCountInString(pieces[0]) > longestLine {
			pieces = lineEach(shown)
		}
		lines = append(lines, column(v.Name, width, pieces)...)
	}
	return lines
}

// LinesInFull is Lines with a line for each value, however many there are.
func LinesInFull(list []Variable) (lines []string) {
	width := NameWidth(list)
	for _, v := range list {
		lines = append(lines, column(v.Name, width, lineEach(v.Values))...)
	}
	return lines
}

func column(name string, width int, pieces []string) (lines []string) {
	for _, piece := range pieces {
		lines = append(lines, fmt.Sprintf("%-*s%s%s", width, plain.Text(name), gap, piece))
		name = ""
	}
	return lines
}

var asciiBars = strings.NewReplacer("▁", "_", "▂", ".", "▃", ":", "▄", "-", "▅", "=", "▆", "+", "▇", "*", "█", "#")

// InLocale redraws sparklines in ASCII, unless the user's locale is UTF-8.
func InLocale(text string) string {
	if plain.IsUTF8Locale(os.Getenv) {
		return text
	}
	return asciiBars.Replace(text)
}
