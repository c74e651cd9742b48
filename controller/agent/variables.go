package agent

import (
	"context"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/variables"
	"unhang/stat"
)

// ReadVariables returns what the current job's variables hold now. Nothing of it is stored.
func (t *Tree) ReadVariables(reading protocol.Reading, table *variables.Table) error {
	*table = variables.Merge(gather(t, "ReadVariables", reading, (*agent).answerReading)...)
	return nil
}

func (a *agent) answerReading(reading protocol.Reading) variables.Table {
	var targets []stat.Target
	inDetail := true
	a.do(func() {
		j := a.runningJob()
		if j == nil {
			return
		}
		inDetail = j.inDetail()
		for _, r := range j.living() {
			if reading.Ranks.Empty() || reading.Ranks.Contains(r.number) {
				targets = append(targets, stat.Target{Rank: r.number, PID: r.process.PID})
			}
		}
	})
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return tableOf(a.readVariables(ctx, targets, reading.Names...), inDetail)
}

// tableOf merges this host's samples. In a large job the table's size follows their behaviours, like the digest's.
func tableOf(samples []stat.Sample, inDetail bool) variables.Table {
	table := variables.Of(samples)
	if !inDetail {
		return table.Brief()
	}
	return table
}

func (a *agent) sampleWithVariables(ctx context.Context, targets []stat.Target) []stat.Sample {
	return a.readVariables(ctx, targets)
}
