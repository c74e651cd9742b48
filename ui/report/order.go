package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"unhang/internal/journal"
	"unhang/internal/plain"
	"unhang/internal/words"
	"unhang/session"
)

// Receive is one line of a rank's matching order.
type Receive struct {
	N          uint64 `json:"n"`
	Source     int32  `json:"source"`
	Tag        int32  `json:"tag"`
	Bytes      int64  `json:"bytes"`
	Wildcard   bool   `json:"wildcard"`
	Clock      uint64 `json:"clock"`
	OutOfOrder bool   `json:"out_of_order"`
	Site       string `json:"site"`
	SendSite   string `json:"send_site"`
	ProbeSite  string `json:"probe_site,omitempty"`
}

func receives(h *session.History, rank int) iter.Seq[Receive] {
	sites := map[session.SiteID]string{}
	for id, site := range h.Sites {
		sites[id] = site.String()
	}
	return func(yield func(Receive) bool) {
		r := &h.Ranks[rank]
		for n := r.Skipped + 1; n <= r.Receives(); n++ {
			e := h.Receive(rank, n)
			if !yield(Receive{n, e.Source, e.Tag, e.Bytes, e.Wildcard, e.Clock, r.OutOfOrder(n), sites[e.Site], sites[e.SendSite], sites[e.ProbeSite]}) {
				return
			}
		}
	}
}

// WriteOrderJSON streams a rank's receives, of which there may be millions.
func WriteOrderJSON(w io.Writer, h *session.History, rank int) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"rank": %d, "skipped": %d, "receives": [`, rank, h.Ranks[rank].Skipped)
	separator := "\n"
	for receive := range receives(h, rank) {
		text, err := json.Marshal(receive)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s  %s", separator, text)
		separator = ",\n"
	}
	fmt.Fprintln(out, "\n]}")
	return out.Flush()
}

// WriteOrder writes a rank's receives as a table.
func WriteOrder(w io.Writer, h *session.History, rank int) error {
	out, r := bufio.NewWriter(w), &h.Ranks[rank]
	fmt.Fprintf(out, "Rank %d completed %s. * marks a wildcard, ! a receive out of logical order.\n", rank, words.Count(r.Receives(), "receive"))
	if r.Skipped > 0 {
		fmt.Fprintf(out, "The journal's size limit dropped the first %d, and clocks count from there. `unhang replay -o DIR --journal-limit SIZE` writes them again.\n", r.Skipped)
	}
	siteWidth := len("received at")
	for _, site := range h.Sites {
		siteWidth = max(siteWidth, len(site.String()))
	}
	const row = "%9v %-2s %6v %6v %9v %9v  %-*s  %s\n"
	fmt.Fprintf(out, row, "n", "", "from", "tag", "bytes", "clock", siteWidth, "received at", "sent at")
	for e := range receives(h, rank) {
		marks := ""
		if e.Wildcard {
			marks += "*"
		}
		if e.OutOfOrder {
			marks += "!"
		}
		from := fmt.Sprint(e.Source)
		if e.Source == journal.PeerOutside {
			from = "other" // a process of another job
		}
		fmt.Fprintf(out, row, e.N, marks, from, e.Tag, e.Bytes, e.Clock, siteWidth, plain.Text(e.Site), plain.Text(e.SendSite))
	}
	return out.Flush()
}
