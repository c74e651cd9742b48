package agent

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// simulateVariables gives each rank of a simulated job a value of its own, and the stuck one another step.
func (a *agent) simulateVariables(size int) {
	a.readVariables = func(ctx context.Context, targets []stat.Target, _ ...string) []stat.Sample {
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
