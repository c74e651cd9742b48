package report

import (
	"fmt"
	"io"

	"unhang/analysis/diagnosis"
	"unhang/internal/plain"
)

// Queues is what one rank has outstanding, and its last calls.
type Queues struct {
	Rank       int    `json:"rank"`
	Doing      []Item `json:"doing"`
	Pending    []Item `json:"pending"`
	Unreceived []Item `json:"unreceived"`
	LastCalls  []Item `json:"last_calls"`
	whole      bool
}

// Item is one line of a queue.
type Item struct {
	Text string `json:"text"`
	Site string `json:"site"`
	// Library is the library function that is called at Site, if any.
	Library string `json:"library,omitempty"`
	label   string
}

func queuesOf(in diagnosis.Input, ranks []int, whole bool) (all []Queues) {
	convert := func(items []diagnosis.Item) []Item {
		converted := []Item{}
		for _, item := range items {
			converted = append(converted, Item{item.Text, item.Site.String(), item.Site.Library, item.Site.Label()})
		}
		return converted
	}
	for i, queues := range diagnosis.QueuesOf(in, ranks...) {
		all = append(all, Queues{ranks[i], convert(queues.Doing), convert(queues.Pending), convert(queues.Unreceived), convert(queues.Recent), whole})
	}
	return all
}

func (q Queues) writeText(w io.Writer) {
	const brief = 4
	if len(q.Doing)+len(q.Pending)+len(q.Unreceived)+len(q.LastCalls) == 0 {
		return
	}
	fmt.Fprintf(w, "\nRank %d:\n", q.Rank)
	section := func(heading string, items []Item) {
		for i, item := range items {
			if i == brief && !q.whole {
				item = Item{Text: fmt.Sprintf("%d more; `unhang report --rank %d` lists all", len(items)-brief, q.Rank)}
			} else if i > brief && !q.whole {
				return
			}
			if item.label != "" {
				item.Text += "  " + item.label
			}
			fmt.Fprintf(w, "  %-11s %s\n", heading, plain.Text(item.Text))
			heading = ""
		}
	}
	section("now", q.Doing)
	section("pending", q.Pending)
	section("unreceived", q.Unreceived)
	if !q.whole {
		q.LastCalls = q.LastCalls[max(0, len(q.LastCalls)-brief):]
	}
	section("last calls", q.LastCalls)
}
