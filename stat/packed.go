package stat

import (
	"errors"
	"fmt"
	"slices"

	"unhang/internal/rankset"
)

// Packed is rounds of samples with each distinct stack, and each distinct sample, once.
// Its size follows the number of behaviours, not of ranks.
type Packed struct {
	Stacks  [][]Frame      `json:"stacks,omitempty"`
	Samples []PackedSample `json:"samples,omitempty"`
}

// PackedSample is what some ranks had in common in one round.
type PackedSample struct {
	Round   int            `json:"round"`
	Ranks   rankset.Set    `json:"ranks"`
	PID     int            `json:"pid,omitempty"`
	Threads []PackedThread `json:"threads,omitempty"`
	Problem string         `json:"problem,omitempty"`
}

// PackedThread is a Stack whose frames are Packed.Stacks[Frames].
type PackedThread struct {
	Thread int    `json:"thread,omitempty"`
	Name   string `json:"name,omitempty"`
	Main   bool   `json:"main,omitempty"`
	State  string `json:"state,omitempty"`
	Frames int    `json:"frames"`
}

type packer struct {
	Packed
	stacks  map[uint64][]int
	samples map[sampleKey][]int
	ranks   [][]rankset.Set // by sample
}

type sampleKey struct {
	round, pid int
	problem    string
	threads    uint64
}

func newPacker() *packer {
	return &packer{stacks: map[uint64][]int{}, samples: map[sampleKey][]int{}}
}

func (p *packer) addStack(frames []Frame) int {
	hash := hashOfFrames(frames)
	for _, known := range p.stacks[hash] {
		if sameFrames(p.Stacks[known], frames) {
			return known
		}
	}
	p.stacks[hash], p.Stacks = append(p.stacks[hash], len(p.Stacks)), append(p.Stacks, frames)
	return len(p.Stacks) - 1
}

func (p *packer) addSample(sample PackedSample) {
	key := sampleKey{round: sample.Round, pid: sample.PID, problem: sample.Problem}
	for _, thread := range sample.Threads {
		key.threads = key.threads*hashPrime + uint64(thread.Frames)
	}
	for _, known := range p.samples[key] {
		if slices.Equal(p.Samples[known].Threads, sample.Threads) {
			p.ranks[known] = append(p.ranks[known], sample.Ranks)
			return
		}
	}
	p.samples[key] = append(p.samples[key], len(p.Samples))
	p.Samples, p.ranks = append(p.Samples, sample), append(p.ranks, []rankset.Set{sample.Ranks})
}

func (p *packer) finish() Packed {
	for i, sets := range p.ranks {
		p.Samples[i].Ranks = rankset.Set{}.Union(sets...)
	}
	return p.Packed
}

// Pack packs samples. Without the ids of processes and threads, ranks that behave alike share one.
func Pack(rounds [][]Sample, withIDs bool) Packed {
	p := newPacker()
	for round, samples := range rounds {
		for _, sample := range samples {
			packed := PackedSample{Round: round, Ranks: rankset.Range(sample.Rank, sample.Rank), Problem: sample.Problem}
			for _, thread := range sample.Threads {
				packed.Threads = append(packed.Threads, PackedThread{Name: thread.Name, Main: thread.Main, State: thread.State, Frames: p.addStack(thread.Frames)})
				if withIDs {
					packed.Threads[len(packed.Threads)-1].Thread = thread.Thread
				}
			}
			if withIDs {
				packed.PID = sample.PID
			}
			p.addSample(packed)
		}
	}
	return p.finish()
}

// Join puts the samples of different ranks together.
func Join(parts ...Packed) Packed {
	p := newPacker()
	for _, part := range parts {
		places := make([]int, len(part.Stacks))
		for i, frames := range part.Stacks {
			places[i] = p.addStack(frames)
		}
		for _, sample := range part.Samples {
			sample.Threads = slices.Clone(sample.Threads)
			for i := range sample.Threads {
				sample.Threads[i].Frames = places[sample.Threads[i].Frames]
			}
			p.addSample(sample)
		}
	}
	return p.finish()
}

// Check reports whether this could be the samples of a job with so many ranks. The other methods rely on it.
func (p Packed) Check(ranks int) error {
	const mostRounds, mostFrames = 16, 16 * framesAtEachEnd
	if slices.ContainsFunc(p.Stacks, func(frames []Frame) bool { return len(frames) > mostFrames }) {
		return errors.New("a stack is deeper than any that is sampled")
	}
	all, sampled := rankset.Range(0, ranks-1), 0
	for _, sample := range p.Samples {
		if sample.Round < 0 || sample.Round >= mostRounds || !sample.Ranks.Minus(all).Empty() {
			return fmt.Errorf("a sample lies outside the job's %d ranks", ranks)
		}
		if sampled += sample.Ranks.Len(); sampled > mostRounds*ranks {
			return errors.New("ranks have more than one sample in a round")
		}
		if slices.ContainsFunc(sample.Threads, func(t PackedThread) bool { return t.Frames < 0 || t.Frames >= len(p.Stacks) }) {
			return errors.New("a sample lacks its stack")
		}
	}
	return nil
}

// Unpack returns each round with a sample for every rank. A rank that was sampled in fewer
// rounds repeats its last; one that never was gets what absent says as its Problem.
func (p Packed) Unpack(ranks int, absent func(rank int) string) (rounds [][]Sample) {
	for _, packed := range p.Samples {
		for len(rounds) <= packed.Round {
			rounds = append(rounds, slices.Repeat([]Sample{{Rank: -1}}, ranks))
		}
		sample := Sample{PID: packed.PID, Problem: packed.Problem}
		for _, t := range packed.Threads {
			sample.Threads = append(sample.Threads, Stack{Thread: t.Thread, Name: t.Name, Main: t.Main, State: t.State, Frames: p.Stacks[t.Frames]})
		}
		for sample.Rank = range packed.Ranks.All() {
			rounds[packed.Round][sample.Rank] = sample
		}
	}
	for i, round := range rounds {
		for rank := range round {
			if round[rank].Rank >= 0 {
				continue
			}
			if i > 0 {
				round[rank] = rounds[i-1][rank]
			} else {
				round[rank] = Sample{Rank: rank, Problem: absent(rank)}
			}
		}
	}
	return rounds
}

const hashPrime = 1099511628211

func hashOfFrames(frames []Frame) (hash uint64) {
	for i := range frames {
		hash = (hash ^ frames[i].Offset ^ uint64(frames[i].Line)<<32 ^ uint64(len(frames[i].Function))<<52) * hashPrime
	}
	return hash
}

// sameFrames is quick for the stacks that Unpack shares.
func sameFrames(a, b []Frame) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}
