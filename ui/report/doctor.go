package report

import (
	"fmt"
	"io"
	"strings"

	"unhang/controller/doctor"
	"unhang/internal/plain"
)

// Doctor is what `unhang doctor` has found.
type Doctor struct{ doctor.Result }

// WriteText writes each check, with the remedy below it.
func (d Doctor) WriteText(w io.Writer) {
	const indent = "\n                      "
	for _, check := range d.Checks {
		text := check.Found
		if check.Remedy != "" {
			text += "\nRemedy: " + check.Remedy
		}
		fmt.Fprintf(w, "%-8s %-12s %s\n", check.Status, check.Name, strings.ReplaceAll(plain.Lines(text), "\n", indent))
	}
	if d.OK {
		fmt.Fprintln(w, "\nunhang works here. Try `unhang demo`.")
	}
}
