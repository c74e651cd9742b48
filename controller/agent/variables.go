package agent

import (
	"context"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// ReadVariables returns what the current job's variables hold now. Nothing of it is stored.
func (t *Tree) ReadVariables(reading protocol.Reading, table *variables.Table) error {
	*table = variables.Merge(gather(t, "ReadVariables", reading, (*agent).answerReading)...)
	return nil
}

func (a *agent) answerReading(reading protocol.Reading) variables.Table {
	var j *job
	a.do(func() { j = a.runningJob() })
	if j == nil {
		return variables.Table{}
	}
	return j.readVariables(reading, stat.VariablesLimit)
}

// readVariables runs outside the loop.
func (j *job) readVariables(reading protocol.Reading, limit time.Duration) variables.Table {
	a := j.agent
	var targets []stat.Target
	inDetail := true
	a.do(func() {
		inDetail = j.inDetail()
		for _, r := range j.living() {
			if reading.Ranks.Empty() || reading.Ranks.Contains(r.number) {
				targets = append(targets, stat.Target{Rank: r.number, PID: r.process.PID})
			}
		}
	})
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return tableOf(a.readVariables(ctx, limit, targets, reading.Names...), inDetail)
}

// tableOf merges this host's samples. In a large job the table's size follows their behaviours, like the digest's.
func tableOf(samples []stat.Sample, inDetail bool) variables.Table {
	table := variables.Of(samples)
	if !inDetail {
		return table.Brief()
	}
	return table
}

// limitForVariables is short for a job that is told to end, since the time until it is killed belongs to it.
func limitForVariables(outcome session.Outcome) time.Duration {
	if outcome == session.Interrupted {
		return 2 * time.Second
	}
	return stat.VariablesLimit
}

// addVariablesToDeath comes once the stacks are in the session. The ranks may be killed at any moment.
func (j *job) addVariablesToDeath(limit time.Duration) {
	a := j.agent
	a.do(func() { a.busy++ })
	table := j.readVariables(protocol.Reading{}, limit)
	a.do(func() {
		a.busy--
		if !j.closed && !table.Ranks.Empty() {
			j.kept.Variables = table
			j.storePart(j.kept)
		}
	})
	a.sync()
}
