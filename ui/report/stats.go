package report

import (
	"fmt"
	"io"

	"unhang/analysis/stats"
	"unhang/internal/plain"
	"unhang/internal/wording"
	"unhang/internal/words"
)

// Stats are a job's counts and sizes.
type Stats struct{ stats.Stats }

// WriteText writes the counts, and a table of the sizes.
func (s Stats) WriteText(w io.Writer) {
	fmt.Fprintf(w, "%s, %s and %s.\n", words.Count(s.Ranks, "rank"), words.Count(s.Calls, "MPI call"), words.Count(s.FailedPolls, "failed poll"))
	fmt.Fprintf(w, "%s sent with %s; %s.\n", words.Count(s.Messages, "message"), wording.Size(int64(s.BytesSent)), words.Count(s.Receives, "receive"))
	const layout = "%-42s %12v %12s %9s\n"
	heading := func(title string) { fmt.Fprintf(w, "\n"+layout, title, "bytes", "per receive", "per call") }
	row := func(name string, size *stats.Size) {
		if size != nil {
			fmt.Fprintf(w, layout, "  "+name, size.Bytes, share(size.PerReceive), share(size.PerCall))
		}
	}
	if stages := s.Stages; stages != nil && stages.Receives > 0 {
		fmt.Fprintf(w, "%s (%.1f%%) out of logical order.\n", words.Count(stages.OutOfOrder, "receive"), 100*stages.OutOfOrderShare)
		heading("Receives and failed polls, by stage")
		row("raw rows", &stages.Raw)
		row("(gzip of the raw rows)", &stages.Gzip)
		row("redundancy elimination", &stages.Redundancy)
		row("permutation", &stages.Permutation)
		row("linear prediction", &stages.Prediction)
		row("zstd", &stages.Zstd)
	}
	if s.Calls > 0 {
		heading("The whole order, which replay needs")
		row("as stored here", &s.Order.Stored)
		row("saved with --codec senders", &s.Order.Senders)
		row("saved with --codec clock-delta", s.Order.ClockDelta)
		row("saved with --codec auto", &s.Order.Auto)
	}
	if s.Journal != nil {
		heading("The journal of calls")
		row("as stored here", s.Journal)
	}
	for _, missing := range s.Missing {
		fmt.Fprintf(w, "\n%s\n", plain.Text(missing))
	}
}

func share(bytes float64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f", bytes)
}
