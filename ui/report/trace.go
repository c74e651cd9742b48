package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"unhang/analysis/scaling/trace"
	"unhang/analysis/stats"
	"unhang/internal/plain"
	"unhang/internal/wording"
	"unhang/internal/words"
)

// Trace is a trace's counts and its pseudo-code.
type Trace struct {
	stats.Trace
	File string     `json:"file,omitempty"` // that it was written to
	Code []CodeLine `json:"code"`
}

// WriteText writes a summary and the pseudo-code.
func (t Trace) WriteText(w io.Writer) {
	TraceStats{t.Trace}.WriteText(w)
	if t.File != "" {
		fmt.Fprintf(w, "Written to %s.\n", plain.Text(t.File))
	}
	fmt.Fprintln(w)
	for _, line := range t.Code {
		text := fmt.Sprintf("%-88s  %s", strings.Repeat("  ", line.Depth)+line.Head+line.Rest, line.Site)
		fmt.Fprintln(w, plain.Text(strings.TrimRight(text, " ")))
	}
}

// TraceStats are a trace's counts.
type TraceStats struct{ stats.Trace }

// WriteText writes the counts.
func (s TraceStats) WriteText(w io.Writer) {
	fmt.Fprintf(w, "%s and %s in %s (%s).\n", words.Count(s.Ranks, "rank"), words.Count(s.Calls, "MPI call"), microseconds(s.Seconds*1e6), plain.Text(s.origin()))
	fmt.Fprintf(w, "%s sent with %s; %s.\n", words.Count(s.Messages, "message"), wording.Size(int64(s.BytesSent)), words.Count(s.Receives, "receive"))
	fmt.Fprintf(w, "The trace has %s and takes %s.\n", words.Count(s.Statements, "statement"), wording.Size(int64(s.FileBytes)))
}

func (s TraceStats) origin() string {
	if len(s.PredictedFrom) == 0 {
		return string(s.Outcome)
	}
	return "predicted from " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.PredictedFrom), "[]"), " ", ", ") + " ranks"
}

func microseconds(value float64) string {
	switch duration := time.Duration(value * float64(time.Microsecond)); {
	case duration >= 1000*time.Second:
		return duration.Round(time.Second).String()
	case duration >= 999500*time.Microsecond:
		return fmt.Sprintf("%.4g s", value/1e6)
	case duration >= 999500*time.Nanosecond:
		return fmt.Sprintf("%.3g ms", value/1e3)
	}
	return fmt.Sprintf("%.0f us", value)
}

// WriteCalls writes every call of every rank, without sites and times, so that two traces can be compared.
func WriteCalls(w io.Writer, t *trace.Trace) error {
	for rank := range t.Ranks {
		for call := range t.Calls(rank) {
			text := arguments(&call.Signature, func(field trace.Field) string {
				switch {
				case field == trace.Which:
					return fmt.Sprint(call.Which)
				case field == trace.Peer && call.Is[field] < 0 && !call.Sends():
					return ""
				case field.IsRank():
					return wording.Peer(int32(call.Is[field]))
				}
				return fmt.Sprint(call.Is[field])
			})
			if _, err := fmt.Fprintf(w, "%d: %s%s\n", rank, call.Written(), text); err != nil {
				return err
			}
		}
	}
	return nil
}
