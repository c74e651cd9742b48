package export

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

// drawJobs returns one job twice: to be read whole, and in tiny windows.
func drawJobs(t *testing.T, r *rapid.T) (whole, windowed *session.Job) {
	dir := sessiontest.RandomJob{
		Seed: rapid.Uint64().Draw(r, "seed"), Ranks: rapid.IntRange(1, 4).Draw(r, "ranks"), Steps: 300,
		Hosts: 2, Skew: rapid.Int64Range(0, 100).Draw(r, "skew"), Leaks: rapid.Bool().Draw(r, "leaks"),
	}.Write(t)
	whole, windowed = sessiontest.Open(t, dir).Jobs[0], sessiontest.Open(t, dir).Jobs[0]
	store.JobOf(windowed).ForceLimits(history.Limits{Size: rapid.IntRange(1, 30).Draw(r, "size"), Ahead: rapid.IntRange(1, 10).Draw(r, "ahead"), Behind: 1})
	return whole, windowed
}

func TestWindowsGiveThePerfettoEventsOfTheWhole(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		eventsOf := func(job *session.Job) (events []string) {
			var text strings.Builder
			var trace struct{ TraceEvents []json.RawMessage }
			if err := Perfetto(&text, job); err != nil {
				r.Fatal(err)
			}
			if err := json.Unmarshal([]byte(text.String()), &trace); err != nil {
				r.Fatal(err)
			}
			for _, event := range trace.TraceEvents {
				events = append(events, string(event))
			}
			return slices.Sorted(slices.Values(events))
		}
		whole, windowed := drawJobs(t, r)
		want, got := eventsOf(whole), eventsOf(windowed)
		if !slices.Equal(got, want) {
			r.Fatalf("the windows give %d events, and the whole %d others", len(got), len(want))
		}
		ranges, _ := store.JobOf(whole).Receives()
		var receives int
		for _, rank := range ranges {
			receives += int(rank.Last)
		}
		if arrows := strings.Count(strings.Join(got, ""), `"ph":"f"`); arrows != receives {
			r.Fatalf("there are %d arrows for %d receives", arrows, receives)
		}
	})
}

func TestWindowsGiveThePageTheReceivesOfTheWhole(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		receivesOf := func(job *session.Job) (receives []string) {
			var p page
			if err := p.addOrders(job, newLinker(nil)); err != nil {
				r.Fatal(err)
			}
			for _, order := range p.Orders {
				if len(order.Receives) != int(min(order.Total, shownReceives)) {
					r.Fatalf("rank %d shows %d of %d receives", order.Rank, len(order.Receives), order.Total)
				}
				for _, e := range order.Receives {
					receives = append(receives, fmt.Sprint(order.Rank, e.N, e.Source, e.Clock, e.SendSite))
				}
			}
			return receives
		}
		if whole, windowed := drawJobs(t, r); !slices.Equal(receivesOf(windowed), receivesOf(whole)) {
			r.Fatal("the receives differ")
		}
	})
}
