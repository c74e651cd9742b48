package agent

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/order"
	"unhang/internal/store"
	"unhang/internal/wording"
	"unhang/session"
)

// fingerprint is equal for events that a faithful replay must repeat, and 0 for those that depend on timing.
// Sites are left out, so that a rebuilt program replays.
func fingerprint(shape *journal.Shape) uint64 {
	comm, peer, tag, bytes := shape.Comm, shape.Peer, shape.Tag, shape.Bytes
	switch kind := shape.Call.Kind(); {
	case !shape.Begins() && !shape.Receives() && shape.Kind != journal.Sum:
		return 0
	case kind == mpi.Local && shape.Call.Is(mpi.Persistent):
		comm, peer, tag, bytes = 0, journal.PeerNone, 0, 0 // format 1 has these only where the request is started
	case kind == mpi.WaitsForAll || kind == mpi.Local:
		comm = 0 // sends that complete at once share a handle, so theirs is a guess
	case shape.Begins() && (kind == mpi.Receive || kind == mpi.MatchedReceive):
		bytes = 0 // only the room in the buffer
	}
	hash := uint64(0)
	for _, word := range [...]uint64{uint64(shape.Kind)<<16 | uint64(shape.Call), uint64(comm), uint64(uint32(peer))<<32 | uint64(uint32(tag)), uint64(bytes)} {
		hash = (hash ^ word) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return hash | 1
}

// verifier compares a rank's replay with its record: event by event where there is a journal, else by the order's checks.
type verifier struct {
	replay        *replay
	record        *recordedJob
	rank          *rank
	recordedCalls uint64
	callers       int    // threads that call MPI in the record
	callsBefore   uint64 // the journal's start
	threads       map[uint32]*verifiedThread

	nextBlock func() (*journal.Block, error, bool) // nil without a journal
	latest    *recordedBlock                       // the last that it gave
	skipTo    uint64                               // the first operation that the journal has
	synced    [2]bool                              // whether the record, and the replay, have got there
	reached   time.Duration                        // the recorded time of the latest event that was repeated
	prints    []uint64                             // of the shapes of the replay's current block
	hasLeft   bool
}

type verifiedThread struct {
	expected expectations
	checks   []order.Choice
	check    order.Check
	checked  uint64 // calls that are known to agree
	lastSite session.SiteID
	// Of the calls in the journal, loaded have been read. A flip repeats the thread only up to the entry into call number cut.
	loaded, cut uint64
}

func newVerifier(p *replay, rec *recordedJob, r *rank) *verifier {
	v := &verifier{replay: p, record: rec, rank: r, threads: map[uint32]*verifiedThread{}}
	for _, identity := range rec.order.Threads(r.number) {
		checks, err := rec.order.All(r.number, identity, order.Checks)
		p.checkRead(err)
		cut, restricted := rec.order.Cut(r.number, identity)
		if !restricted && len(checks) > 0 {
			cut.Calls = uint64(checks[len(checks)-1].Value)
		}
		if cut.Calls > 0 {
			if restricted {
				v.thread(identity) // pastAllCuts must know them all
			}
			v.recordedCalls += cut.Calls
			v.callers++
		}
	}
	start, err := rec.job.Start()
	if errors.Is(err, store.ErrPartialStart) {
		return v
	}
	if p.checkRead(err); err != nil || rec.job.HasJournal() != nil {
		return v
	}
	v.callsBefore = start.Ranks[r.number].Calls
	// Threads number their operations differently in each run, so the start of a tail cannot be found again.
	if v.skipTo = start.Ranks[r.number].Operations + 1; v.skipTo == 1 || v.callers == 1 {
		v.nextBlock, _ = iter.Pull2(store.JobOf(rec.job).Blocks(r.number))
	}
	return v
}

func (v *verifier) thread(identity uint32) *verifiedThread {
	if v.threads[identity] == nil {
		cut, restricted := v.record.order.Cut(v.rank.number, identity)
		if !restricted {
			cut.Calls = math.MaxUint64
		}
		v.threads[identity] = &verifiedThread{cut: cut.Calls}
		if cut.Calls > 0 && (identity == 0 || v.checksAllThreads()) {
			v.threads[identity].checks, _ = v.record.order.All(v.rank.number, identity, order.Checks) // newVerifier has read them
		}
	}
	return v.threads[identity]
}

// checksAllThreads is false among very many: two may have one identity, and the record may then have counted their calls apart.
func (v *verifier) checksAllThreads() bool {
	return len(v.record.order.Threads(v.rank.number)) < manyThreads
}

// load reads the next recorded block, and reports whether there was one.
func (v *verifier) load() bool {
	if v.nextBlock == nil || v.pastAllCuts() {
		return false
	}
	if v.needsLatestBlock() {
		v.latest.detach()
	}
	decoded, err, more := v.nextBlock()
	if v.replay.checkRead(err); !more || err != nil {
		v.nextBlock = nil
		return false
	}
	block := &recordedBlock{Block: *decoded, prints: make([]uint64, len(decoded.Shapes))}
	v.latest = block
	threads := make([]*verifiedThread, len(block.Shapes))
	for i := range block.Shapes {
		block.prints[i] = fingerprint(&block.Shapes[i])
		threads[i] = v.thread(block.Shapes[i].Thread)
	}
	for i, symbol := range block.Sequence {
		shape := &block.Shapes[symbol]
		v.synced[0] = v.synced[0] || shape.Begins()
		if v.synced[0] && block.prints[symbol] != 0 && threads[symbol].repeats(shape, v.callsBefore) {
			threads[symbol].expected.add(block, i)
		}
	}
	return true
}

func (v *verifier) needsLatestBlock() bool {
	for _, thread := range v.threads {
		if thread.expected.endsIn(v.latest) {
			return true
		}
	}
	return false
}

func (v *verifier) pastAllCuts() bool {
	for _, thread := range v.threads {
		if v.callsBefore+thread.loaded < thread.cut {
			return false
		}
	}
	return len(v.threads) > 0
}

func (t *verifiedThread) repeats(event *journal.Shape, callsBefore uint64) bool {
	within := callsBefore+t.loaded < t.cut
	if event.Kind == journal.Enter {
		t.loaded++
	}
	return within
}

func (v *verifier) peek(thread *verifiedThread) (expectation, bool) {
	for thread.expected.isEmpty() {
		if !v.load() {
			return expectation{}, false
		}
	}
	return thread.expected.first(), true
}

// compare takes the block's events from index from on. counts are the rank's before them.
func (v *verifier) compare(block *journal.Block, from int, counts journal.Counts) {
	if from == 0 {
		v.prints = v.prints[:0]
	}
	for i := len(v.prints); i < len(block.Shapes); i++ {
		v.prints = append(v.prints, fingerprint(&block.Shapes[i]))
	}
	var thread *verifiedThread
	var identity uint32
	for _, symbol := range block.Sequence[from:] {
		print, shape := v.prints[symbol], &block.Shapes[symbol]
		if print == 0 || v.replay.left != nil && (v.hasLeft || v.replay.left.contentsAt == 0) {
			continue
		}
		if thread == nil || identity != shape.Thread {
			thread, identity = v.thread(shape.Thread), shape.Thread
		}
		if shape.Begins() {
			counts.Operations++
			thread.lastSite = shape.Site
			v.synced[1] = v.synced[1] || v.skipTo != 0 && counts.Operations >= v.skipTo
		}
		if v.synced[1] {
			v.compareEvent(thread, shape, print, counts.Receives)
		}
		if shape.Kind == journal.Enter {
			v.compareCheck(thread, uint32(print), counts.Receives)
		}
		if shape.Kind == journal.Done {
			counts.Receives++
		}
	}
}

func (v *verifier) compareEvent(thread *verifiedThread, shape *journal.Shape, print, receives uint64) {
	next, found := v.peek(thread)
	if !found {
		return // past the end of its record, a thread is free
	}
	if next.print == print || isSameTruncatedMessage(shape, next) {
		thread.expected.dropFirst()
		v.reached = max(v.reached, next.time)
		return
	}
	if shape.Kind == journal.Sum && next.shape.Kind == journal.Sum {
		v.leaveForContents(thread, receives, shape, next)
		return
	}
	live := session.Definitions{Sites: v.rank.job.sites, Comms: v.rank.job.comms}
	expected, happened := v.describe(next.shape), "the program called "+live.Describe(*shape)
	if shape.Kind == journal.Done {
		happened = "it got " + describeMessage(shape)
	}
	v.leave(thread, receives, expected, happened)
}

// isSameTruncatedMessage ignores the size, for which MPICH gives whatever an earlier message left in its request.
func isSameTruncatedMessage(shape *journal.Shape, recorded expectation) bool {
	if shape.Kind != journal.Done || shape.Error.String() != "MPI_ERR_TRUNCATE" {
		return false
	}
	resized := *shape
	resized.Bytes = recorded.shape.Bytes
	return fingerprint(&resized) == recorded.print
}

func (v *verifier) leaveForContents(thread *verifiedThread, receives uint64, sum *journal.Shape, recorded expectation) {
	d := departure{Divergence: session.Divergence{Rank: v.rank.number, Receive: receives + 1}, site: thread.lastSite, contentsAt: recorded.time + 1}
	d.Expected = "the recorded contents in its " + wording.Summed(sum)
	d.Happened = fmt.Sprintf("the contents differ (checksum %08x, recorded %08x)", sum.Bytes, recorded.shape.Bytes)
	if sum.SumsCollective() && sum.Tag == journal.SumOfResult {
		d.contentsAt++ // within one microsecond, an input comes first
	}
	v.hasLeft = true
	v.replay.leave(d)
	v.rank.agent.announce()
}

func (v *verifier) compareCheck(thread *verifiedThread, print uint32, receives uint64) {
	thread.check.Add(print)
	if len(thread.checks) == 0 || uint64(thread.checks[0].Value) != thread.check.Calls {
		return
	}
	if uint32(thread.checks[0].A) != thread.check.Hash {
		v.leave(thread, receives, "the recorded calls",
			fmt.Sprintf("one of its calls %d to %d differs; the record has no journal for them that could say which", thread.checked+1, thread.check.Calls))
	}
	thread.checks, thread.checked = thread.checks[1:], thread.check.Calls
}

func describeMessage(shape *journal.Shape) string {
	return fmt.Sprintf("a message of %s from %s with tag %d", wording.Size(shape.Bytes), wording.Peer(shape.Peer), shape.Tag)
}

// describe puts a recorded event into words.
func (v *verifier) describe(shape *journal.Shape) string {
	if shape.Kind == journal.Sum {
		return "the checksum of its " + wording.Summed(shape)
	}
	if shape.Kind == journal.Done {
		return describeMessage(shape)
	}
	recorded, _ := store.JobOf(v.record.job).DefinitionsOf(map[session.CommID]bool{shape.Comm: true}) // without them there is only less to say
	text := recorded.Describe(*shape)
	if site := recorded.Sites[shape.Site].At(); site != "" {
		text += " (recorded" + site + ")"
	}
	return text
}

func (v *verifier) leave(thread *verifiedThread, receives uint64, expected, happened string) {
	v.hasLeft = true
	v.replay.leave(departure{Divergence: session.Divergence{Rank: v.rank.number, Receive: receives + 1, Expected: expected, Happened: happened}, site: thread.lastSite})
	v.rank.agent.announce()
}

// leftRecord takes the shim's word that it could not do as the record says.
func (v *verifier) leftRecord(identity uint32, how string) {
	thread, expected := v.thread(identity), "the recorded completion"
	if next, found := v.peek(thread); found && v.synced[1] {
		expected = v.describe(next.shape)
	}
	v.leave(thread, v.rank.job.tracker.Counts(v.rank.number).Receives, expected, how)
}

// earliest returns the first recorded event that has not been repeated.
func (v *verifier) earliest() (first expectation, known bool) {
	for more := v.synced[1]; more; more = !known && v.load() {
		for _, thread := range v.threads {
			if !thread.expected.isEmpty() && (!known || thread.expected.first().time < first.time) {
				first, known = thread.expected.first(), true
			}
		}
	}
	return first, known
}

func (v *verifier) recordLeft(counts journal.Counts) bool {
	_, known := v.earliest()
	return known || counts.Calls < v.recordedCalls
}

// departureAtRest describes a rank that does nothing more, though its record goes on.
func (v *verifier) departureAtRest(happened string) departure {
	counts := v.rank.job.tracker.Counts(v.rank.number)
	d := departure{Divergence: session.Divergence{Rank: v.rank.number, Receive: counts.Receives + 1, Happened: happened}, site: v.thread(0).lastSite}
	d.Expected = fmt.Sprintf("%d calls, of which it made %d", v.recordedCalls, counts.Calls)
	if next, known := v.earliest(); known {
		d.Expected, d.site = v.describe(next.shape), v.thread(next.shape.Thread).lastSite
	}
	return d
}
