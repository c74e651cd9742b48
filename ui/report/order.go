package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/plain"
	"unhang/internal/store"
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
	// Library and SendLibrary are the library functions that are called at Site and SendSite, if any.
	Library     string `json:"library,omitempty"`
	SendLibrary string `json:"send_library,omitempty"`
}

// orderOf is a rank's receives, read a window at a time. There may be billions.
type orderOf struct {
	job      *store.Job
	rank     int
	receives store.ReceiveRange
	sites    map[session.SiteID]string
	defined  map[session.SiteID]session.Site
	// doubtfulFrom is the first receive whose send or clock may be wrong, or 0.
	doubtfulFrom uint64
}

func openOrder(job *session.Job, rank int) (*orderOf, error) {
	ranges, err := store.JobOf(job).Receives()
	if err != nil {
		return nil, err
	}
	definitions, err := job.Definitions()
	o := &orderOf{job: store.JobOf(job), rank: rank, receives: ranges[rank], sites: map[session.SiteID]string{}, defined: definitions.Sites}
	for id, site := range definitions.Sites {
		o.sites[id] = site.String()
	}
	return o, err
}

// write puts the heading before the first row, so that a journal that cannot be read gives only an error.
func (o *orderOf) write(out *bufio.Writer, heading string, writeRow func(Receive) error) error {
	for w, err := range o.job.Windows(history.Limits{}) {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		fmt.Fprint(out, heading)
		heading = ""
		first, last := w.OwnReceives(o.rank)
		if w.Doubtful && o.doubtfulFrom == 0 && first <= last {
			o.doubtfulFrom = first
		}
		for n := first; n <= last; n++ {
			e := w.Receive(o.rank, n)
			row := Receive{
				n, e.Source, e.Tag, e.Bytes, e.Wildcard, e.Clock, w.Ranks[o.rank].OutOfOrder(n),
				o.sites[e.Site], o.sites[e.SendSite], o.sites[e.ProbeSite], o.defined[e.Site].Library, o.defined[e.SendSite].Library,
			}
			if err := writeRow(row); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil || last >= o.receives.Last {
			return err
		}
	}
	return nil
}

// WriteOrderJSON streams a rank's receives.
func WriteOrderJSON(w io.Writer, job *session.Job, rank int) error {
	o, err := openOrder(job, rank)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	heading := fmt.Sprintf(`{"rank": %d, "skipped": %d, "receives": [`, rank, o.receives.Skipped)
	separator := "\n"
	err = o.write(out, heading, func(receive Receive) error {
		text, err := json.Marshal(receive)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(out, "%s  %s", separator, text)
		separator = ",\n"
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprint(out, "\n]")
	if o.doubtfulFrom > 0 {
		fmt.Fprintf(out, `, "doubtful_from": %d`, o.doubtfulFrom)
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

const orderRow = "%9v %-2s %6v %6v %9v %9v  %-*s  %s\n"

// WriteOrder streams a rank's receives as a table.
func WriteOrder(w io.Writer, job *session.Job, rank int) error {
	o, err := openOrder(job, rank)
	if err != nil {
		return err
	}
	heading := fmt.Sprintf("Rank %d completed %s. * marks a wildcard, ! a receive out of logical order.\n", rank, words.Count(o.receives.Last, "receive"))
	if skipped := o.receives.Skipped; skipped > 0 {
		heading += fmt.Sprintf("The journal's size limit dropped the first %d, and clocks count from there. `unhang replay -o DIR --journal-limit SIZE` writes them again.\n", skipped)
	}
	siteWidth := len("received at")
	for id, site := range o.defined {
		o.sites[id] = plain.Text(site.Label())
		siteWidth = max(siteWidth, len(o.sites[id]))
	}
	heading += fmt.Sprintf(orderRow, "n", "", "from", "tag", "bytes", "clock", siteWidth, "received at", "sent at")
	out := bufio.NewWriter(w)
	if err := o.write(out, heading, func(e Receive) error { return writeOrderRow(out, e, siteWidth) }); err != nil {
		return err
	}
	if o.doubtfulFrom > 0 {
		fmt.Fprintf(out, "From receive %d on, clocks and the sites of sends may be wrong or missing: too many operations were in flight to keep them all.\n", o.doubtfulFrom)
	}
	return out.Flush()
}

func writeOrderRow(out io.Writer, e Receive, siteWidth int) error {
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
	_, err := fmt.Fprintf(out, orderRow, e.N, marks, from, e.Tag, e.Bytes, e.Clock, siteWidth, e.Site, e.SendSite)
	return err
}
