package report

import (
	"fmt"
	"io"
	"strings"

	"unhang/analysis/iocheck"
	"unhang/internal/plain"
	"unhang/internal/words"
)

// IOCheck is the check of a job's file accesses.
type IOCheck struct{ *iocheck.Result }

// WriteText writes the counts, each group of unsynchronized pairs, and what could not be checked.
func (c IOCheck) WriteText(w io.Writer) {
	const mostShown = 20
	fmt.Fprintf(w, "%s of %s, with %s.\n", accessCount(c.Accesses), words.Count(len(c.Files), "file"), words.Count(c.Conflicts, "conflict"))
	if k := c.Kinds; c.Conflicts > 0 {
		const layout = "  %-12s %14v %16v\n"
		fmt.Fprintf(w, layout, "", "same rank", "different ranks")
		fmt.Fprintf(w, layout, "read-write", k.ReadWriteSame, k.ReadWriteDifferent)
		fmt.Fprintf(w, layout, "write-write", k.WriteWriteSame, k.WriteWriteDifferent)
		verdict := "all are synchronized"
		if pairs := pairsIn(c.Unsynchronized); pairs == 1 {
			verdict = "1 is not synchronized"
		} else if pairs > 1 {
			verdict = fmt.Sprint(pairs, " are not synchronized")
		}
		fmt.Fprintf(w, "\nUnder the %s model (%s), %s.\n", c.Model, c.Model.Needs(), verdict)
	}
	groups := acrossFiles(c.Unsynchronized)
	for i, group := range groups[:min(len(groups), mostShown)] {
		writeUnsynchronized(w, i+1, group)
	}
	if len(groups) > mostShown {
		fmt.Fprintf(w, "\n%d more groups are left out; --json lists all.\n", len(groups)-mostShown)
	}
	fmt.Fprintln(w, "\nLimits:")
	for _, limit := range c.Limits {
		fmt.Fprintln(w, " ", plain.Text(limit))
	}
}

func accessCount(n int64) string {
	if n == 1 {
		return "1 access"
	}
	return fmt.Sprint(n, " accesses")
}

func pairsIn(findings []*iocheck.Finding) (pairs uint64) {
	for _, finding := range findings {
		pairs += uint64(finding.Pairs)
	}
	return pairs
}

// acrossFiles joins the findings of the same two lines, since a program may write a file at every step.
func acrossFiles(findings []*iocheck.Finding) (groups [][]*iocheck.Finding) {
	places := map[[2]string]int{}
	for _, finding := range findings {
		a, b := finding.Example[0].Does+finding.Example[0].Place(), finding.Example[1].Does+finding.Example[1].Place()
		key := [2]string{min(a, b), max(a, b)}
		if _, found := places[key]; !found {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], finding)
	}
	return groups
}

func writeUnsynchronized(w io.Writer, number int, group []*iocheck.Finding) {
	f := group[0]
	line := func(format string, values ...any) { fmt.Fprintln(w, plain.Text(fmt.Sprintf(format, values...))) }
	fmt.Fprintln(w)
	line("%d. %s on %s, %s, %s: %s", number, f.Kind, f.Path, iocheck.Extent(f.Offset, f.Length), f.Ranks.Phrase(), words.Count(f.Pairs, "pair"))
	if names := f.File.OtherNames; len(names) > 0 {
		line("   The file is also called %s.", strings.Join(names[:min(len(names), 3)], ", "))
	}
	for _, access := range f.Example {
		line("     %s", access)
	}
	line("   %s", f.Problem)
	line("   Fix: %s", f.Fix)
	if rest := group[1:]; len(rest) > 0 {
		line("   These lines have %s in %s, such as %s.", words.Count(pairsIn(rest), "more pair"), words.Count(len(rest), "other file"), rest[0].Path)
	}
}
