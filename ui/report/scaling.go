package report

import (
	"fmt"
	"io"

	"unhang/analysis/scaling/benchgen"
	"unhang/internal/plain"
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
		fmt.Fprintf(w, "Wrote %s. To run them:\n  %s && mpirun -n %d ./a.out\n", count(uint64(b.Lines), "line"), plain.Text(plain.Command("mpicc", "-O2", b.File)), b.Ranks)
	}
	writeParagraphs(w, b.Deadlocks)
	writeParagraphs(w, b.Notes)
}

func writeParagraphs(w io.Writer, paragraphs []string) {
	for _, paragraph := range paragraphs {
		fmt.Fprintf(w, "\n%s\n", plain.Text(paragraph))
	}
}
