package report

import (
	"fmt"
	"io"
	"strings"

	"unhang/analysis/scaling/benchgen"
	"unhang/analysis/scaling/extrapolate"
	"unhang/analysis/stats"
	"unhang/internal/plain"
	"unhang/internal/words"
)

// Benchmark is a generated program that was written to a file.
type Benchmark struct {
	benchgen.Program
	File  string `json:"file"`
	Ranks int    `json:"ranks"`
	Lines int    `json:"lines"`
}

// WriteText says how to run the program, and what to know about it.
func (b Benchmark) WriteText(w io.Writer) {
	if b.File != "" {
		fmt.Fprintf(w, "Wrote %s of C. Run the program with:\n  %s && mpirun -n %d ./a.out\n", words.Count(b.Lines, "line"), plain.Text(plain.Command("mpicc", b.File)), b.Ranks)
	}
	writeParagraphs(w, b.Deadlocks)
	writeParagraphs(w, b.Notes)
}

// Prediction is an extrapolated trace's counts, and what it rests on.
type Prediction struct {
	stats.Trace
	*extrapolate.Prediction
	File string `json:"file,omitempty"`
}

// WriteText writes the counts, the grids, and the formulas and curves.
func (p Prediction) WriteText(w io.Writer) {
	const most = 12
	TraceStats{p.Trace}.WriteText(w)
	if p.File != "" {
		fmt.Fprintf(w, "Written to %s.\n", plain.Text(p.File))
	}
	fmt.Fprintf(w, "\nThe grid (%s) is %s, after %s.\n", "x by y by z"[:5*len(p.Grid)-4], p.Grid, strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Grids), "[]"), " ", ", "))
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n", title)
		}
		for _, line := range lines[:min(most, len(lines))] {
			fmt.Fprintf(w, "  %s\n", plain.Text(line))
		}
		if len(lines) > most {
			fmt.Fprintf(w, "  and %d more, which --json lists\n", len(lines)-most)
		}
	}
	list("Apart from steps to other ranks on the grid, these depend on it:", p.Formulas)
	list("Times by the number of ranks:", p.Curves)
	writeParagraphs(w, p.Notes)
}

func writeParagraphs(w io.Writer, paragraphs []string) {
	for _, paragraph := range paragraphs {
		fmt.Fprintf(w, "\n%s\n", plain.Text(paragraph))
	}
}
