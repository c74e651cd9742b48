package agent

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// simulateVariables gives each rank of a simulated job a value of its own, and the stuck one another step.
func (a *agent) simulateVariables(size int) {
	a.readVariables = func(ctx context.Context, _ time.Duration, targets []stat.Target, _ ...string) []stat.Sample {
		samples := a.sample(ctx, targets)
		for _, sample := range samples {
			step := map[bool]string{true: "2", false: "3"}[sample.Rank == stuckRank(size)]
			read := []stat.Variable{{Name: "local", Value: fmt.Sprint(sample.Rank, ".5")}, {Name: "step", Value: step}}
			sample.Threads[0].Variables = []stat.FrameVariables{{Frame: 2, Variables: read}}
		}
		return samples
	}
}

func TestVariablesSplitNoClassOfALargeJob(t *testing.T) {
	const agents, each = 2 * fanOut, 64
	root, dir := simulate(t, agents, each)
	var without, with Digest
	request := hang
	_ = root.Inspect(request, &without)
	request.Variables = true
	_ = root.Inspect(request, &with)
	if len(without.Common.Variables.Variables) > 0 || len(with.Classes) != len(without.Classes) || len(with.Common.Samples.Samples) != len(without.Common.Samples.Samples) {
		t.Errorf("%d classes have become %d", len(without.Classes), len(with.Classes))
	}
	if values := with.Common.Variables.Variables[0].Values; len(values) > 10 {
		t.Errorf("%d values have travelled", len(values))
	}
	var read variables.Table
	_ = root.ReadVariables(protocol.Reading{}, &read)
	_ = root.Flush(struct{}{}, new(protocol.Flushed))
	s, err := session.Open(string(dir))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	stored, _ := s.Jobs[0].Variables()
	stuck := stuckRank(agents * each)
	for name, table := range map[string]variables.Table{"sampled": unpack(with).Moment.Variables, "read": read, "stored": stored} {
		suspects := rankset.Of(stuck)
		lines := variables.Lines(table.Select(variables.Query{Suspects: suspects}), suspects)
		sound := len(lines) == 2 && strings.HasSuffix(lines[0], fmt.Sprintf("  2 [%d]", stuck)) &&
			strings.Contains(lines[1], fmt.Sprintf("%d.5 [%[1]d]  0.5 to %d.5 ▁", stuck, agents*each-1))
		if !sound {
			t.Errorf("%s: %q", name, lines)
		}
	}
}

func TestStacksOfADeathAreStoredBeforeVariablesAreRead(t *testing.T) {
	const size = 4
	dir, err := store.Create(t.TempDir(), session.Manifest{Outcome: session.Running})
	if err != nil {
		t.Fatal(err)
	}
	a, err := newAgent(protocol.Config{Session: dir, Started: time.Now(), JournalLimit: 1 << 40, DetailLimit: protocol.DefaultDetailLimit}, "host", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	var j *job
	a.do(func() { j = a.simulateJob(simulatedWorld(size), 0, size) })
	stored := func() *session.Moment {
		s, err := session.Open(string(dir))
		if err != nil || len(s.Jobs) == 0 {
			t.Fatal("the job is not stored: ", err)
		}
		defer s.Close()
		moment, err := s.Jobs[0].Moment()
		if err != nil {
			t.Fatal(err)
		}
		return moment
	}
	read := a.readVariables
	a.readVariables = func(ctx context.Context, limit time.Duration, targets []stat.Target, _ ...string) []stat.Sample {
		if moment := stored(); len(moment.Samples) == 0 || len(moment.Samples[0][0].Threads) == 0 || !strings.Contains(moment.Variables.Missing, "killed before") {
			t.Errorf("a host that is killed now leaves %+v, and %+v", moment.Samples, moment.Variables)
		}
		return read(ctx, limit, targets)
	}
	j.sampleDeath(session.Crashed)
	if table := stored().Variables; len(table.Variables) != 2 || table.Missing != "" {
		t.Errorf("the variables are %+v", table)
	}
}
