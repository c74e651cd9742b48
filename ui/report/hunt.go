package report

import (
	"fmt"
	"io"

	"unhang/controller/hunt"
	"unhang/internal/plain"
	"unhang/internal/words"
)

// Hunt is what a hunt has tried, with the report on the failing session if it found one.
type Hunt struct {
	Found bool `json:"found"`
	hunt.Result
	*Report
}

// WriteText writes it for a person.
func (h Hunt) WriteText(w io.Writer) {
	if h.Found {
		h.Report.WriteText(w)
		if h.NoRace != "" {
			fmt.Fprintf(w, "\n%s\n", h.NoRace)
		}
		fmt.Fprintf(w, "\nFound in run %d; %s looked into it. The session is in %s; `unhang replay` repeats it.\n",
			h.Runs, words.Count(h.Reruns, "more run"), plain.Text(plain.Command(h.Session)))
		return
	}
	fmt.Fprintf(w, "Nothing found in %s: 1 unprovoked, %d with a flip, %d with delays (--seed %d).\n", words.Count(h.Runs, "run"), h.Flips, h.Delayed, h.Seed)
	if h.Kinds == 0 {
		fmt.Fprintln(w, "No receive or probe was seen that could have matched another message.")
	} else {
		fmt.Fprintf(w, "Tried %d of %s of race:\n", h.KindsFlipped, words.Count(h.Kinds, "kind"))
	}
	for _, site := range h.Sites {
		fmt.Fprintf(w, "  %s: %s\n", plain.Text(site.Site), words.Count(site.Flips, "flip"))
	}
	if h.Unreached > 0 {
		fmt.Fprintf(w, "In %s the order that was asked for did not come about.\n", words.Count(h.Unreached, "run"))
	}
	if h.Unconfirmed > 0 {
		fmt.Fprintf(w, "%s did not come back in a plain replay, and may have been unhang's doing.\n", words.Count(h.Unconfirmed, "failure"))
	}
	fmt.Fprintln(w, "That proves nothing about other orders. More --runs, more ranks or a --check of the results may find more.")
}
