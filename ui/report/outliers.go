package report

import (
	"fmt"
	"io"

	"unhang/analysis/outliers"
	"unhang/internal/plain"
	"unhang/internal/words"
)

// Outliers are the ranks that behave unlike their peers.
type Outliers struct{ outliers.Result }

// WriteText writes the most unusual ranks, and for a hang the least progressed.
func (o Outliers) WriteText(w io.Writer) {
	const most = 10
	switch {
	case o.Unjudged != "":
		fmt.Fprintln(w, o.Unjudged)
	case len(o.Outliers) == 0:
		fmt.Fprintf(w, "No outliers among %s.\n", words.Count(o.Ranks, "rank"))
	default:
		fmt.Fprintf(w, "%s among %s. Times are since the session began; a score of 1 is the most that a healthy rank has.\n",
			words.Count(len(o.Outliers), "outlier"), words.Count(o.Ranks, "rank"))
	}
	for i, rank := range o.Outliers[:min(most, len(o.Outliers))] {
		fmt.Fprintf(w, "\n%d. %s\n   Score %.1f.", i+1, plain.Text(rank.Summary), rank.Score)
		if len(rank.Frames) > 0 && rank.Frames[0].Function != "" {
			fmt.Fprintf(w, " %s is in %s.", plain.Text(rank.Sites[0]), plain.Text(rank.Frames[0].Function))
		}
		fmt.Fprintln(w)
	}
	if more := len(o.Outliers) - most; more > 0 {
		fmt.Fprintf(w, "\n--json also has the other %d.\n", more)
	}
	if len(o.LeastProgressed) > 0 {
		fmt.Fprintln(w, "\nLeast progress first; * holds the job up:")
	}
	for _, standing := range o.LeastProgressed[:min(most, len(o.LeastProgressed))] {
		mark := " "
		if standing.HoldsUp {
			mark = "*"
		}
		fmt.Fprintln(w, " "+mark, plain.Text(standing.String()))
	}
	for _, note := range o.Notes {
		fmt.Fprintf(w, "\n%s\n", plain.Text(note))
	}
}
