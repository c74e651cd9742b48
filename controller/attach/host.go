package attach

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"unhang/controller/agent"
	"unhang/controller/protocol"
	"unhang/controller/transport"
	"unhang/internal/process"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/spool"
	"unhang/internal/store"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// host serves the ranks of an attached job on this host. Its exported methods are called over net/rpc.
type host struct {
	dir       store.Dir
	name      string
	ranks     map[int]process.Process
	size      int // of the job
	sampler   *stat.Sampler
	terminals agent.Terminals
}

func newHost(dir store.Dir, ranks map[int]process.Process) *host {
	name, _ := os.Hostname()
	return &host{dir: dir, name: name, ranks: ranks, size: sizeOf(ranks), sampler: stat.NewSampler()}
}

// claim reports whether the host has ranks, and no other process on it has claimed them on this board.
func (h *host) claim(board transport.Board) bool {
	return len(h.ranks) > 0 && os.Mkdir(filepath.Join(string(board), h.name), 0o700) == nil
}

func (h *host) sampleFirst() error {
	if !h.claim(transport.BoardOf(string(h.dir))) {
		return nil
	}
	if _, err := h.dir.AddHost(h.name, spool.Direct(h.dir)); err != nil {
		return err
	}
	return h.store(h.sample())
}

func (h *host) sample() record.Part {
	part := sampleBare(h.sampler, h.ranks, true)
	part.Outcome = session.Running
	return part
}

// store replaces the host's part of the session.
func (h *host) store(part record.Part) error {
	info := session.JobInfo{Ranks: h.size}
	place, err := h.dir.ClaimJob(info, func(_ int, other session.JobInfo) bool { return other.Ranks == info.Ranks })
	if err != nil {
		return err
	}
	files := h.dir.ReopenHost(h.name, spool.Direct(h.dir))
	writer, err := files.JoinJob(place.Number)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info.Hosts = []session.Placement{{Host: h.name, Ranks: rankset.Of(part.State.Numbers...)}}
	sources := session.Sources{}
	sources.Add(slices.Concat(part.Samples.Stacks...))
	return errors.Join(writer.WriteInfo(info), writer.WritePart(part), files.WriteSources(sources))
}

// pidOf returns 0 for a rank that has ended, or is not here.
func (h *host) pidOf(rank int) int {
	if p, isHere := h.ranks[rank]; isHere && p.Alive() {
		return p.PID
	}
	return 0
}

func (h *host) hasLivingRank() bool {
	for _, p := range h.ranks {
		if p.Alive() {
			return true
		}
	}
	return false
}

// Processes gives the id of each rank's process.
func (h *host) Processes(_ struct{}, pids *map[int]int) error {
	*pids = map[int]int{}
	for rank, p := range h.ranks {
		(*pids)[rank] = p.PID
	}
	return nil
}

// Sampled is a host's answer to Sample.
type Sampled struct {
	Part    record.Part
	Ended   bool   // no rank is left, so the session keeps the sample before
	Problem string // why the part was not stored
}

// Sample samples the ranks again.
func (h *host) Sample(_ struct{}, sampled *Sampled) error {
	sampled.Part = h.sample()
	if sampled.Ended = !h.hasLivingRank(); sampled.Ended {
		return nil
	}
	if err := h.store(sampled.Part); err != nil {
		sampled.Problem = err.Error()
	}
	return nil
}

// Type takes a turn with a debugger.
func (h *host) Type(keys protocol.Keys, screen *protocol.Screen) error {
	*screen = h.terminals.Type(keys, h.name, func(protocol.Keys) (int, func()) { return h.pidOf(keys.Rank), func() {} })
	return nil
}

// ReadVariables returns what they hold now.
func (h *host) ReadVariables(reading protocol.Reading, table *variables.Table) error {
	var targets []stat.Target
	for _, rank := range slices.Sorted(maps.Keys(h.ranks)) {
		if reading.Ranks.Empty() || reading.Ranks.Contains(rank) {
			targets = append(targets, targetOf(rank, h.ranks[rank]))
		}
	}
	*table = variables.Of(h.sampler.SampleVariables(context.Background(), targets, reading.Names...))
	return nil
}
