package attach

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"unhang/controller/agent"
	"unhang/controller/protocol"
	"unhang/internal/process"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// Sampler samples processes that have no shim, and stores them as a job without a record.
type Sampler struct {
	mutex   sync.Mutex
	sampler *stat.Sampler
	writer  *store.JobWriter
	size    int
}

// Sample returns a moment even if it cannot be stored.
func (b *Sampler) Sample(dir store.Dir, ranks map[int]process.Process, outcome session.Outcome, now time.Duration) (_ *session.Moment, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.sampler == nil {
		b.sampler = stat.NewSampler()
		b.sampler.Ownership = store.Ownership()
	}
	part, size := sampleBare(b.sampler, ranks), sizeOf(ranks)
	part.Time, part.Outcome = now, outcome
	moment := record.MergeParts(size, []record.Part{part}, session.Definitions{})
	if b.writer == nil || size != b.size {
		if b.writer, err = dir.CreateJob(session.JobInfo{Ranks: size}); err != nil {
			return moment, err
		}
		b.size = size
	}
	return moment, errors.Join(b.writer.WritePart(part), dir.AddSources(slices.Concat(part.Samples.Stacks...)))
}

func sampleBare(sampler *stat.Sampler, ranks map[int]process.Process) record.Part {
	part := record.Part{Final: true, State: session.State{Numbers: slices.Sorted(maps.Keys(ranks)), Ranks: make([]session.RankState, len(ranks))}}
	var targets []stat.Target
	for _, rank := range part.State.Numbers {
		targets = append(targets, stat.Target{Rank: rank, PID: ranks[rank].PID})
		part.Processes = append(part.Processes, session.Process{PID: ranks[rank].PID, Program: ranks[rank].Program()})
	}
	part.Samples = stat.Pack(agent.SampleInRounds(sampler.Sample, targets, protocol.SampleRounds), true)
	return part
}

// sizeOf returns the size of the job that these ranks belong to.
func sizeOf(ranks map[int]process.Process) (size int) {
	for rank, p := range ranks {
		if size = max(size, rank+1); rank > 0 || len(ranks) > 1 || p.HasMPI() {
			size = max(size, p.LaunchSize())
		}
	}
	return size
}
