package acceptance

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

type traceEvent struct {
	Ph, Name string
	Tid, ID  int
	Ts, Dur  float64
	Args     struct{ Site string }
}

func (e traceEvent) begin() float64 { return math.Round(e.Ts * 1000) }
func (e traceEvent) end() float64   { return e.begin() + math.Round(e.Dur*1000) }

// checkTrace makes sure that each arrow points forwards, from within one call to within another.
func checkTrace(u *User, session string) (calls []traceEvent, arrows int) {
	u.T.Helper()
	var trace struct{ TraceEvents []traceEvent }
	u.Unhang("export", session, "--format", "perfetto").JSON(&trace)
	sent, ends := map[int]traceEvent{}, map[int][]traceEvent{}
	for _, event := range trace.TraceEvents {
		switch event.Ph {
		case "s":
			sent[event.ID], ends[event.Tid] = event, append(ends[event.Tid], event)
		case "f":
			if send, found := sent[event.ID]; !found || send.begin() >= event.begin() {
				u.T.Fatalf("the arrow from %+v ends at %+v", send, event)
			}
			delete(sent, event.ID)
			arrows, ends[event.Tid] = arrows+1, append(ends[event.Tid], event)
		case "X":
			calls = append(calls, event)
			ends[event.Tid] = slices.DeleteFunc(ends[event.Tid], func(end traceEvent) bool { return event.begin() < end.begin() && end.begin() < event.end() })
		}
	}
	for _, outside := range ends {
		if len(outside)+len(sent) > 0 {
			u.T.Fatalf("%d arrows never end, and %d ends lie in no call", len(sent), len(outside))
		}
	}
	return calls, arrows
}

func TestPerfettoHasEveryCallAndMessage(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sendrecv", "improbe", "persistent"} {
		u := NewUser(t)
		checkReplays(u, "s", 0, OpenMPI.Launch(4, OpenMPI.Build(t, "orders.c"), name))
		if calls, arrows := checkTrace(u, "s"); len(calls) != statsOf(u, "s").Calls || arrows != 150 {
			t.Errorf("%s: %d calls and %d arrows", name, len(calls), arrows)
		}
	}
}

func TestExportsOfAHangKeepTheJobsTextAsText(t *testing.T) {
	t.Parallel()
	const hostile, shown = "<script>\x1b[2J\u202e", `&lt;script&gt;\x1b[2J\u202e`
	u := NewUser(t)
	text := string(succeeds(os.ReadFile(Source("tag_race.c")))(t))
	source := u.Write(hostile+".c", strings.Replace(text, "/* the hang */", "/* </pre>"+hostile+" */", 1))
	u.Exec(OpenMPI.Tool("mpicc"), "-g", "-w", source, "-o", "race").Exits(0)
	script := u.Write("job", "#!/bin/sh\necho \"out$1\"\nshift\nexec \"$@\"\n")
	u.Unhang("run", "-t", "60", "-o", "s", "--", script, hostile, OpenMPI.Launch(4, "./race", 50, 500000)).Exits(124)

	page := u.Unhang("export", "s", "--format", "html").Exits(0).
		Says("MPI_Barrier", "<details open>", "(suspect)", "last 200 receives", "out"+shown, shown+".c:", "&lt;/pre&gt;"+shown).Stdout
	if active := regexp.MustCompile(`<script|\x1b|\x{202e}|src=|url\(|href="[^#]`).FindString(page); active != "" {
		t.Errorf("the page holds %q", active)
	}
	links := regexp.MustCompile(`href="#(\w+)"`).FindAllStringSubmatch(page, -1)
	if len(links) == 0 || slices.ContainsFunc(links, func(link []string) bool { return strings.Count(page, `id="`+link[1]+`"`) != 1 }) {
		t.Errorf("not all of these lead to one source line: %v", links)
	}

	calls, _ := checkTrace(u, "s")
	stuck := slices.DeleteFunc(calls, func(call traceEvent) bool { return !strings.HasSuffix(call.Name, "(never returned)") })
	if len(stuck) != 4 || !strings.HasPrefix(stuck[0].Args.Site, `<script>\x1b[2J\u202e.c:`) {
		t.Errorf("the calls that never returned are %+v", stuck)
	}
}
