package acceptance

import (
	"slices"
	"strings"
	"testing"

	"unhang/analysis/stats"
	"unhang/internal/history"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/sessiontest"
	"unhang/internal/store"
)

type measured struct {
	Ranks, Calls, Receives, Messages int
	BytesSent                        int `json:"bytes_sent"`
	FailedPolls                      int `json:"failed_polls"`
	Stages                           *struct {
		Raw, Gzip, Zstd struct{ Bytes int }
		Receives        int
	}
	Order   map[string]struct{ Bytes int }
	Missing []string
}

func statsOf(u *User, session string) (m measured) {
	u.T.Helper()
	u.Unhang("stats", session, "--json").JSON(&m)
	return m
}

func (m measured) counts() [6]int {
	return [...]int{m.Ranks, m.Calls, m.Receives, m.Messages, m.BytesSent, m.FailedPolls}
}

func TestStatsAreTheRealCountsAndSizes(t *testing.T) {
	t.Parallel()
	const messages = 4 * 300 * 19
	u := NewUser(t)
	checkReplays(u, "s", 0, OpenMPI.Launch(4, OpenMPI.Build(t, "particles.c"), 300))
	whole := statsOf(u, "s")
	if whole.counts() != [...]int{4, whole.Calls, messages, messages, 16 * messages, whole.FailedPolls} || whole.FailedPolls == 0 || len(whole.Missing) > 0 {
		t.Errorf("got %+v", whole)
	}
	if s := whole.Stages; s.Receives != messages || s.Raw.Bytes <= messages*162/8 || s.Gzip.Bytes >= s.Raw.Bytes || s.Zstd.Bytes >= s.Gzip.Bytes {
		t.Errorf("the stages are %+v", *s)
	}
	for _, codec := range []string{"auto", "senders", "clock-delta"} {
		u.Unhang("save", "s", "-fo", "saved", "--codec", codec).Exits(0)
		if got, want := statsOf(u, "saved").Order["stored"], whole.Order[strings.ReplaceAll(codec, "-", "_")]; got != want {
			t.Errorf("%s takes %v bytes, and stats said %v", codec, got, want)
		}
	}

	u.Unhang("save", "s", "-o", "order", "--order-only").Exits(0)
	if bare := statsOf(u, "order"); bare.counts() != whole.counts() || bare.Stages != nil {
		t.Errorf("with the order only: %+v", bare)
	}
	u.Unhang("stats", "order").Exits(0).Says("--codec senders", "no journal")
	u.Unhang("save", "order", "-o", "no", "--codec", "clock-delta").Exits(125).Says("unhang replay")
	u.Unhang("export", "order", "--format", "perfetto").Exits(125).Says("unhang replay")
	u.Unhang("export", "order", "--format", "html").Exits(0).Says("cannot be listed")
}

func TestACappedJournalIsMeasuredSavedAndExported(t *testing.T) {
	t.Parallel()
	const messages = 2 * 3000 * 19
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "-o", "s", "--journal-limit", "20K", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "particles.c"), 3000, 1)).Exits(0)
	capped := statsOf(u, "s")
	if capped.Messages != messages || capped.Receives != messages || capped.Stages.Receives >= messages || !strings.Contains(capped.Missing[0], "only the last") {
		t.Errorf("got %+v with %+v", capped, capped.Stages)
	}
	u.Unhang("save", "s", "-o", "saved", "--codec", "clock-delta").Exits(125).Says("--journal-limit", "--codec senders")
	u.Unhang("save", "s", "-o", "saved").Exits(0)
	checkTrace(u, "saved")
}

func TestStagesInTinyWindowsAreThoseOfOneWindow(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := OpenMPI.Launch(2, OpenMPI.Build(t, "particles.c"), 1000, 1)
	for name, limit := range map[string]string{"whole": "1G", "capped": "10K"} {
		u.Unhang("run", "-t", "60", "-o", name, "--journal-limit", limit, "--", launch).Exits(0)
		measure := func(limits history.Limits) stats.Stats {
			job := sessiontest.Open(t, u.Path(name)).Jobs[0]
			store.JobOf(job).ForceLimits(limits)
			s, err := stats.Of(job)
			if err != nil || s.Stages == nil || s.FailedPolls == 0 {
				t.Fatalf("%s: got %+v, %v", name, s, err)
			}
			return s
		}
		got, want := measure(history.Limits{Size: 200, Ahead: 10}), measure(history.Limits{})
		if *got.Stages != *want.Stages || !slices.Equal(got.Missing, want.Missing) {
			t.Errorf("%s: got %+v and %q, want %+v and %q", name, got.Stages, got.Missing, want.Stages, want.Missing)
		}
	}
}
