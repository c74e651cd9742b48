package report

import (
	"fmt"
	"io"

	"unhang/analysis/findings"
	"unhang/internal/plain"
	"unhang/internal/record"
	"unhang/internal/variables"
	"unhang/session"
)

// Why is the answer of `unhang why`.
type Why struct {
	record.Answer
	session *session.Session
}

// WhyOf is for an answer about one of the session's jobs.
func WhyOf(s *session.Session, answer record.Answer) Why { return Why{answer, s} }

// WriteText writes it for a person.
func (y Why) WriteText(w io.Writer) {
	finding := findings.OfAnswer(y.session, &y.Answer)
	fmt.Fprintln(w, plain.Text(finding.Summary))
	for _, detail := range finding.Details {
		fmt.Fprintln(w, "   ", variables.InLocale(plain.Text(detail)))
	}
}
