package attach

import (
	"context"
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
	"unhang/internal/variables"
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

// Sample returns a moment even if it cannot be stored. The starters add the ranks that agents know, on any host.
func (b *Sampler) Sample(dir store.Dir, ranks map[int]process.Process, starters []protocol.Starters, outcome session.Outcome, now time.Duration, withVariables bool) (
	_ *session.Moment, definitions session.Definitions, err error,
) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.sampler == nil {
		b.sampler = stat.NewSampler()
		b.sampler.Ownership = store.Ownership()
	}
	size := sizeOf(ranks)
	ranks = maps.Clone(ranks)
	definitions.Sites = map[session.SiteID]session.Site{}
	var parts []record.Part
	for _, host := range starters {
		parts = append(parts, host.Part)
		maps.Copy(definitions.Sites, host.Sites)
		for _, rank := range host.Part.State.Numbers {
			size = max(size, host.Size, rank+1)
			delete(ranks, rank)
		}
	}
	part := joinParts(append(parts, sampleBare(b.sampler, ranks, withVariables)))
	part.Time, part.Outcome = now, outcome
	moment := record.MergeParts(size, []record.Part{part}, definitions)
	if b.writer == nil || size != b.size {
		if b.writer, err = dir.CreateJob(session.JobInfo{Ranks: size}); err != nil {
			return moment, definitions, err
		}
		b.size = size
	}
	frames, sites := slices.Concat(part.Samples.Stacks...), slices.Collect(maps.Values(definitions.Sites))
	for _, site := range sites {
		frames = append(frames, site.WholePath()...)
	}
	if len(sites) > 0 {
		err = b.writer.AppendDefinitions(sites, nil)
	}
	return moment, definitions, errors.Join(err, b.writer.WritePart(part), dir.AddSources(frames))
}

// joinParts is for parts without a state.
func joinParts(parts []record.Part) record.Part {
	processes := map[int]session.Process{}
	var samples []stat.Packed
	for _, part := range parts {
		samples = append(samples, part.Samples)
		for i, rank := range part.State.Numbers {
			processes[rank] = part.Processes[i]
		}
	}
	all := record.Part{Final: true, Samples: stat.Join(samples...), Variables: record.MergeVariables(parts)}
	all.State = session.State{Numbers: slices.Sorted(maps.Keys(processes)), Ranks: make([]session.RankState, len(processes))}
	for _, rank := range all.State.Numbers {
		all.Processes = append(all.Processes, processes[rank])
	}
	return all
}

func sampleBare(sampler *stat.Sampler, ranks map[int]process.Process, withVariables bool) record.Part {
	part := record.Part{Final: true, State: session.State{Numbers: slices.Sorted(maps.Keys(ranks)), Ranks: make([]session.RankState, len(ranks))}}
	var targets []stat.Target
	for _, rank := range part.State.Numbers {
		targets = append(targets, targetOf(rank, ranks[rank]))
		part.Processes = append(part.Processes, session.Process{PID: ranks[rank].PID, Program: ranks[rank].Program(), Awaited: session.Awaited(ranks[rank].Blocked())})
	}
	lastRound := sampler.Sample
	if withVariables {
		lastRound = func(ctx context.Context, targets []stat.Target) []stat.Sample {
			return sampler.SampleVariables(ctx, targets)
		}
	}
	rounds := agent.SampleInRounds(sampler.Sample, lastRound, targets, protocol.SampleRounds)
	part.Samples = stat.Pack(rounds, true)
	if withVariables {
		part.Variables = variables.Of(rounds[len(rounds)-1])
	}
	return part
}

// targetOf never names a process that has got the id of a rank that has ended.
func targetOf(rank int, p process.Process) stat.Target {
	if now, found := process.Find(p.PID); found && !now.Is(p) {
		return stat.Target{Rank: rank}
	}
	return stat.Target{Rank: rank, PID: p.PID}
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
