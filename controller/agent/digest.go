package agent

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/session"
	"unhang/stat"
)

// Digest is the answer to an Inspection on its way up the tree. In a large job its
// size follows the number of behaviours, and not that of the ranks.
type Digest struct {
	Size  int // of the job; 0 if no agent knows it
	Sites record.SiteMap
	Comms map[session.CommID]packedComm
	// Parts has each host's, in a small job.
	Parts []record.Part

	// Common has all but the ranks' own states, which are in Classes.
	Common  record.Part
	Classes []class
}

// packedComm keeps its groups short also in the relays' memory.
type packedComm struct {
	Comm            session.Comm
	Members, Remote journal.Runs
}

// class is ranks whose states differ only in their times. Peers count from the rank, and operations from its latest.
// Each time is the latest among the ranks, so that no call seems to have lasted longer than it has.
type class struct {
	Key      [16]byte
	Ranks    rankset.Set
	State    session.RankState
	Process  session.Process
	Channels []journal.Backlog
	Entered  []entered
}

type entered struct {
	Comm   session.CommID
	Rounds uint64
}

const (
	latestOperation = 1 << 40
	recentInClass   = 4
	roundsInDigest  = 4 // that all of a host's ranks have entered
)

func (j *job) digest(part record.Part) Digest {
	j.storeDefinitions()
	digest := Digest{Size: j.info.Ranks, Sites: maps.Clone(j.sites), Comms: maps.Clone(j.packedComms)}
	if j.inDetail() {
		digest.Parts = []record.Part{part}
		return digest
	}
	digest.Common, digest.Classes = part, classify(part, j.info.Ranks)
	digest.Common.Processes, digest.Common.State = nil, session.State{Forgetful: part.State.Forgetful}
	for _, series := range part.State.Collectives {
		least := slices.Min(slices.Collect(maps.Values(series.Entered)))
		series.Open = slices.DeleteFunc(slices.Clone(series.Open), func(r journal.Round) bool { return r.Number+roundsInDigest <= least })
		series.Entered = nil
		digest.Common.State.Collectives = append(digest.Common.State.Collectives, series)
	}
	return digest
}

func classify(part record.Part, size int) []class {
	state, places := part.State, map[int32]int{}
	classes := make([]class, len(state.Ranks))
	stopped := stoppedRanks(part.Samples)
	for i, number := range state.Numbers {
		places[int32(number)] = i
		c := &classes[i]
		c.Ranks, c.State, c.Process = rankset.Range(number, number), state.Ranks[i], part.Processes[i]
		c.keepLastCalls()
		c.State.Forgotten = inClass(c.State.Forgotten)
		// A process id gives its rank a class of its own. Only the advice to resume a rank needs one.
		if !stopped.Contains(number) {
			c.Process.PID = 0
		}
		for _, series := range state.Collectives {
			if rounds := series.Entered[int32(number)]; rounds > 0 {
				c.Entered = append(c.Entered, entered{series.Comm, rounds})
			}
		}
	}
	for _, backlog := range state.Channels {
		owner, sent := places[backlog.From]
		if !sent {
			owner = places[backlog.To]
		}
		classes[owner].Channels = append(classes[owner].Channels, backlog)
	}
	var key []byte
	for i, number := range state.Numbers {
		c := classes[i].moved(func(peer int32) int32 { return 1 + (peer-int32(number)+int32(size))%int32(size) }, latestOperation-state.Ranks[i].Operations)
		c.eachEvent(func(event *session.Event) { event.Arguments = event.Arguments.Common() })
		c.State.Counts, key = journal.Counts{Operations: latestOperation}, c.appendKey(key[:0])
		sum := sha256.Sum256(key)
		c.Key = [16]byte(sum[:])
		classes[i] = c
	}
	return mergeClasses(classes)
}

// inClass keeps only what a proof must know, so that ranks which have forgotten different numbers of operations stay alike.
func inClass(f journal.Forgotten) journal.Forgotten {
	if f.UpTo > 0 {
		f.UpTo = latestOperation
	}
	return f
}

// stoppedRanks returns those that a signal or a debugger held when they were sampled.
func stoppedRanks(samples stat.Packed) (ranks rankset.Set) {
	isStopped := func(thread stat.PackedThread) bool { return thread.State == "stopped" || thread.State == "traced" }
	for _, sample := range samples.Samples {
		if slices.ContainsFunc(sample.Threads, isStopped) {
			ranks = ranks.Union(sample.Ranks)
		}
	}
	return ranks
}

// keepLastCalls drops the older calls, but not the fact that another thread made one.
// That thread may call MPI again, which rules out the proof of a deadlock.
func (c *class) keepLastCalls() {
	older := max(0, len(c.State.Recent)-recentInClass)
	if slices.ContainsFunc(c.State.Recent[:older], func(call session.Event) bool { return call.Thread != 0 }) {
		c.Process.ManyThreads = true
	}
	c.State.Recent = c.State.Recent[older:]
}

// moved returns a copy with other peers, and with an amount added to the numbers of operations.
// Rank 0 stays as it is, since it is so often the manager.
func (c class) moved(peer func(int32) int32, operations uint64) class {
	s := &c.State
	s.Threads, s.Pending, s.Recent, s.Locks, c.Channels = slices.Clone(s.Threads), slices.Clone(s.Pending), slices.Clone(s.Recent), slices.Clone(s.Locks), slices.Clone(c.Channels)
	for i := range s.Threads {
		thread := &s.Threads[i]
		thread.Inside, thread.Reports = slices.Clone(thread.Inside), slices.Clone(thread.Reports)
		for k := range thread.Reports {
			awaits := slices.Clone(thread.Reports[k].Awaits)
			for n := range awaits {
				awaits[n] += operations
			}
			thread.Reports[k].Awaits = awaits
		}
	}
	move := func(rank *int32) {
		if *rank > 0 {
			*rank = peer(*rank)
		}
	}
	c.eachEvent(func(event *session.Event) {
		if event.Call.Kind() != mpi.Collective {
			move(&event.Peer)
		}
		if event.Operation != 0 {
			event.Operation += operations
		}
	})
	for i := range c.Channels {
		move(&c.Channels[i].From)
		move(&c.Channels[i].To)
	}
	return c
}

func (c *class) eachEvent(visit func(*session.Event)) {
	each := func(events []session.Event) {
		for i := range events {
			visit(&events[i])
		}
	}
	each(c.State.Pending)
	each(c.State.Recent)
	each(c.State.Locks)
	for _, thread := range c.State.Threads {
		each(thread.Inside)
		for i := range thread.Reports {
			visit(&thread.Reports[i].Event)
		}
	}
	for i := range c.Channels {
		visit(&c.Channels[i].Last)
	}
}

func (c *class) appendKey(key []byte) []byte {
	add := func(words ...uint64) {
		for _, word := range words {
			key = binary.AppendUvarint(key, word)
		}
	}
	s, p := &c.State, &c.Process
	key = append(key, p.Program...)
	key = append(key, p.Doubt...)
	key = fmt.Append(key, p.Exit, p.Exception, p.Fatal, p.Awaited, p.RandomHashes)
	add(s.Forgotten.UpTo, uint64(asWord(s.Forgotten.Partners)), uint64(asWord(s.Forgotten.Rounds)))
	for _, flag := range []bool{s.Finalized, p.Recorded, p.ManyThreads, p.Exited, p.Aborted, p.Terminated, p.Gone} {
		add(uint64(asWord(flag)))
	}
	add(uint64(p.PID), uint64(p.Threads), uint64(p.PoolThreads), uint64(p.IdleThreads), uint64(p.ExitStatus), uint64(p.Signal))
	add(uint64(len(s.Pending)), uint64(len(s.Recent)), uint64(len(s.Locks)), uint64(len(s.Threads)), uint64(len(c.Channels)), uint64(len(c.Entered)))
	for _, thread := range s.Threads {
		add(uint64(thread.Thread), uint64(len(thread.Inside)), uint64(len(thread.Reports)))
		for _, report := range thread.Reports {
			add(uint64(len(report.Awaits)))
			add(report.Awaits...)
		}
	}
	for _, b := range c.Channels {
		add(uint64(b.Comm), uint64(b.From), uint64(b.To), uint64(b.Tag), uint64(b.Count))
	}
	for _, e := range c.Entered {
		add(uint64(e.Comm), e.Rounds)
	}
	c.eachEvent(func(e *session.Event) {
		add(uint64(e.Kind), uint64(e.Flags), uint64(e.Call), uint64(e.Thread), uint64(e.Site), uint64(e.Comm), uint64(e.Peer), uint64(e.Tag), uint64(e.Bytes), e.Back, e.Operation, e.Round)
		add(uint64(e.Via), uint64(e.Error), uint64(e.Count), uint64(len(e.Arguments)))
		key = append(key, e.Arguments...)
	})
	return key
}

// mergeClasses may change the classes that it is given.
func mergeClasses(all []class) (merged []class) {
	places := map[[16]byte]int{}
	var members [][]rankset.Set
	var times []time.Duration
	for _, c := range all {
		at, seen := places[c.Key]
		if !seen {
			places[c.Key], merged, members = len(merged), append(merged, c), append(members, []rankset.Set{c.Ranks})
			continue
		}
		into, next := &merged[at], 0
		members[at], times = append(members[at], c.Ranks), times[:0]
		c.eachEvent(func(e *session.Event) { times = append(times, e.Time) })
		into.eachEvent(func(e *session.Event) { e.Time, next = max(e.Time, times[next]), next+1 })
		for i, thread := range c.State.Threads {
			into.State.Threads[i].PolledAt = max(into.State.Threads[i].PolledAt, thread.PolledAt)
		}
		into.Process.GoneAt = max(into.Process.GoneAt, c.Process.GoneAt)
	}
	for i := range merged {
		merged[i].Ranks = rankset.Set{}.Union(members[i]...)
	}
	return merged
}

func mergeDigests(all []Digest) Digest {
	merged := Digest{Sites: map[session.SiteID]session.Site{}, Comms: map[session.CommID]packedComm{}}
	var common []record.Part
	var samples []stat.Packed
	var series [][]journal.Series
	for _, digest := range all {
		maps.Copy(merged.Sites, digest.Sites)
		maps.Copy(merged.Comms, digest.Comms)
		merged.Size, merged.Parts, merged.Classes = max(merged.Size, digest.Size), append(merged.Parts, digest.Parts...), append(merged.Classes, digest.Classes...)
		if len(digest.Classes) > 0 {
			common, samples, series = append(common, digest.Common), append(samples, digest.Common.Samples), append(series, digest.Common.State.Collectives)
		}
	}
	merged.Classes, merged.Common = mergeClasses(merged.Classes), record.Summarize(common)
	merged.Common.Samples, merged.Common.State.Collectives = stat.Join(samples...), journal.JoinSeries(series...)
	merged.Common.Variables = record.MergeVariables(common).Brief()
	return merged
}

// Unpack turns the digest of a whole tree into a moment, which is nil if no agent knows the job.
func (d Digest) Unpack() (*session.Moment, session.Definitions) {
	if d.Size == 0 {
		return nil, session.Definitions{}
	}
	definitions := session.Definitions{Sites: d.Sites, Comms: map[session.CommID]*session.Comm{}}
	groups := map[string]journal.Group{} // most communicators are duplicates
	unpack := func(runs journal.Runs) journal.Group {
		key := fmt.Sprint(runs)
		if groups[key] == nil {
			groups[key], _ = runs.Group()
		}
		return groups[key]
	}
	for id, packed := range d.Comms {
		packed.Comm.Members, packed.Comm.Remote = unpack(packed.Members), unpack(packed.Remote)
		definitions.Comms[id] = &packed.Comm
	}
	if len(d.Classes) > 0 {
		d.Parts = []record.Part{d.unpackClasses()}
	}
	return record.MergeParts(d.Size, d.Parts, definitions), definitions
}

func (d Digest) unpackClasses() record.Part {
	part := d.Common
	state, series := &part.State, map[session.CommID]map[int32]uint64{}
	state.Numbers, state.Ranks, part.Processes = make([]int, 0, d.Size), make([]session.RankState, 0, d.Size), make([]session.Process, 0, d.Size)
	for _, each := range state.Collectives {
		series[each.Comm] = each.Entered
	}
	for _, c := range d.Classes {
		for rank := range c.Ranks.All() {
			own := c.moved(func(peer int32) int32 { return (peer - 1 + int32(rank)) % int32(d.Size) }, 0)
			state.Numbers, state.Ranks, part.Processes = append(state.Numbers, rank), append(state.Ranks, own.State), append(part.Processes, own.Process)
			state.Channels = append(state.Channels, own.Channels...)
			for _, e := range c.Entered {
				series[e.Comm][int32(rank)] = e.Rounds
			}
		}
	}
	return part
}
