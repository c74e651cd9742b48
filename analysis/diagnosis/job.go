package diagnosis

import (
	"slices"
	"sync"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
)

var callFinalize = mpi.Named("Finalize")

// job is a moment, indexed for the questions that a diagnosis asks.
type job struct {
	Input
	ranks  []*rank
	mail   mail
	series map[session.CommID]*journal.Series
	locks  map[session.CommID]map[int32][]heldLock // by window and target

	comms   map[session.CommID]*comm
	rounds  map[roundID]*round
	holders map[lockRequest]*holders

	leads        map[session.SiteID]stat.Frame
	lines, paths map[session.SiteID]string
	uses         map[int][]rankUse // by rank
	usesByPath   map[usePath][]rankUse
	guesses      map[string]bool // among the details of findings

	libraryErrors func() map[int]string
	busyComms     func() [][]session.CommID
	anyRank       func() *group
	helpers       func() helpers
	// These two need judgeRanks.
	stuck    func() rankset.Set
	partings func() partings

	proven rankset.Set // the ranks that wait for ever; set by judgeRanks
}

// posture is a rank's part in a hang.
type posture uint8

const (
	outside    posture = iota // it could move by itself, as far as MPI is concerned
	waiting                   // in a call or a polling loop
	finalizing                // in MPI_Finalize or past it
	dead                      // ended or ending without MPI_Finalize
)

type rank struct {
	session.RankState
	number  int
	process session.Process
	samples []stat.Sample // oldest first
	waits   []*wait       // of all threads; the end of any one lets the rank move
	alone   *group
	posture posture // set by judgeRanks
}

func newJob(in Input) *job {
	if in.Moment == nil {
		in.Moment = &session.Moment{}
	}
	j := &job{
		Input: in, series: map[session.CommID]*journal.Series{},
		comms: map[session.CommID]*comm{}, rounds: map[roundID]*round{}, holders: map[lockRequest]*holders{},
		leads: map[session.SiteID]stat.Frame{}, lines: map[session.SiteID]string{}, paths: map[session.SiteID]string{},
		uses: map[int][]rankUse{}, guesses: map[string]bool{},
	}
	j.libraryErrors = sync.OnceValue(j.findLibraryErrors)
	j.busyComms = sync.OnceValue(j.findBusyComms)
	j.anyRank = sync.OnceValue(func() *group { return &group{rankset.Range(0, len(j.ranks)-1), true} })
	j.helpers = sync.OnceValue(j.findHelpers)
	j.stuck = sync.OnceValue(j.likelyStuck)
	j.partings = sync.OnceValue(j.findPartings)
	j.addRanks()
	for i := range in.Moment.State.Collectives {
		series := &in.Moment.State.Collectives[i]
		j.series[series.Comm] = series
	}
	j.matchMessages()
	j.indexLocks()
	for _, r := range j.ranks {
		j.addWaits(r)
	}
	return j
}

func (j *job) addRanks() {
	moment := j.Moment
	size := max(len(moment.State.Ranks), len(moment.Processes))
	for _, round := range moment.Samples {
		size = max(size, len(round))
	}
	rounds := len(moment.Samples)
	ranks, groups, samples := make([]rank, size), make([]group, size), make([]stat.Sample, size*rounds)
	j.ranks = make([]*rank, 0, size)
	for number := range size {
		r := &ranks[number]
		groups[number].ranks = rankset.Range(number, number)
		r.number, r.alone, r.samples = number, &groups[number], samples[number*rounds:][:0:rounds]
		if number < len(moment.Processes) {
			r.process = moment.Processes[number]
		}
		if r.process.Recorded = r.process.Recorded && number < len(moment.State.Ranks); r.process.Recorded {
			r.RankState = moment.State.Ranks[number]
		}
		j.ranks = append(j.ranks, r)
	}
	for _, round := range moment.Samples {
		for _, sample := range round {
			if r := j.rank(sample.Rank); r != nil {
				r.samples = append(r.samples, sample)
			}
		}
	}
}

// rank returns nil for a number that is no rank of the job.
func (j *job) rank(number int) *rank {
	if number < 0 || number >= len(j.ranks) {
		return nil
	}
	return j.ranks[number]
}

func (j *job) ranksWhere(holds func(*rank) bool) rankset.Set { return numbersOf(where(j.ranks, holds)) }

func (j *job) ranksThatAre(p posture) rankset.Set {
	return j.ranksWhere(func(r *rank) bool { return r.posture == p })
}

// among returns those of some ranks for which something holds.
func (j *job) among(ranks rankset.Set, holds func(*rank) bool) rankset.Set {
	return numbersOf(where(j.each(ranks), holds))
}

// setOf leaves out what is no rank of the job.
func (j *job) setOf(peers ...int32) rankset.Set {
	numbers := make([]int, 0, len(peers))
	for _, peer := range peers {
		if j.rank(int(peer)) != nil {
			numbers = append(numbers, int(peer))
		}
	}
	return rankset.Of(numbers...)
}

func (j *job) anyRecorded() bool {
	return slices.ContainsFunc(j.ranks, func(r *rank) bool { return r.process.Recorded })
}

func (j *job) since(then time.Duration) time.Duration { return j.Moment.Time - then }

// lastCall is zero for a rank that made none.
func (r *rank) lastCall() session.Event {
	if len(r.Recent) == 0 {
		return session.Event{}
	}
	return r.Recent[len(r.Recent)-1]
}

// finalizeCall returns the call by which the rank left MPI for good. The end of a session is none, as another may follow.
func (r *rank) finalizeCall() (session.Event, bool) {
	for _, w := range r.waits {
		if w.Call == callFinalize {
			return w.Event, true
		}
	}
	last := r.lastCall()
	return last, r.Finalized && len(r.waits) == 0 && last.Call == callFinalize
}

func (r *rank) hasCalledFinalize() bool {
	_, finalizes := r.finalizeCall()
	return finalizes || r.Finalized && r.process.Gone
}

// mayCallFromOtherThreads is for findings. Where nobody has watched the rank's thread pools, it goes by their last stacks.
func (r *rank) mayCallFromOtherThreads() bool {
	idle := r.process.IdleThreads
	if r.process.Doubt == session.NotWatched && len(r.samples) > 0 {
		idle = min(r.process.PoolThreads, len(where(r.samples[len(r.samples)-1].Threads, stat.Stack.AwaitsWork)))
	}
	return r.mayCallFromThreadsBeyond(idle)
}

// mayCallFromThreadsBeyond leaves out so many idle threads. It also believes what the rank has done,
// since programs ask for too low a level and get away with it.
func (r *rank) mayCallFromThreadsBeyond(idle int) bool {
	inside := 0
	for _, thread := range r.Threads {
		inside += min(1, len(thread.Inside))
	}
	shared := slices.ContainsFunc(r.Recent, func(call session.Event) bool { return call.Thread != 0 })
	return (r.process.ManyThreads || shared) && r.process.Threads > inside+idle
}

// judgeRanks weighs the stacks against the record, which a proof does without.
func (j *job) judgeRanks() {
	j.proven = j.deadlocked()
	for _, r := range j.ranks {
		r.posture = j.postureOf(r)
	}
	for _, n := range j.needsOf(j.ranksThatAre(waiting)) {
		if n.reason == underWay {
			n.likely = j.absentPartners(n)
		}
	}
}

func (j *job) postureOf(r *rank) posture {
	// A call younger than this is part of a loop that still turns.
	const settled = 300 * time.Millisecond
	switch p := r.process; {
	case p.Signal != 0 || p.Aborted || p.Fatal.Call != "":
		return dead
	case j.Moment.Outcome == session.Crashed && j.endedByLibrary(r):
		return dead // the launcher may end before its ranks do
	case j.proven.Contains(r.number):
		return waiting
	case r.hasCalledFinalize():
		return finalizing
	case p.Gone, p.Exited && p.Recorded && !r.Finalized && len(r.waits) == 0:
		return dead
	case !slices.ContainsFunc(r.waits, func(w *wait) bool { return w.Polling || j.since(w.Time) >= settled }), r.stackShowsAbsence():
		return outside
	}
	return waiting
}

func (j *job) each(ranks rankset.Set) (found []*rank) {
	for number := range ranks.All() {
		found = append(found, j.ranks[number])
	}
	return found
}

func numbersOf(ranks []*rank) rankset.Set {
	return ranksOf(ranks, func(r *rank) int { return r.number })
}
