// Package tracetest generates jobs call by call, and checks traces against the journals that they came from.
package tracetest

import (
	"fmt"
	"hash/fnv"
	"testing"
	"time"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// Rank writes one rank's journal. No call waits for another rank, and each takes a microsecond.
type Rank struct {
	Rank, Size int
	// Line is the site of the calls that follow, and Comm their communicator.
	Line int
	Comm session.CommID

	job    *job
	block  journal.Block
	shapes map[journal.Shape]uint16
	begun  uint64
	now    time.Duration
}

type job struct {
	t      testing.TB
	writer *store.JobWriter
	lines  map[int]bool
	comms  []*session.Comm
}

func (j *job) check(err error) {
	if err != nil {
		j.t.Fatal(err)
	}
}

// Job runs a program on each rank in turn, and returns the finished job.
func Job(t testing.TB, ranks int, program func(*Rank)) *session.Job {
	j := &job{t: t, lines: map[int]bool{}}
	dir, err := store.Create(t.TempDir(), session.Manifest{Outcome: session.Finished, Owner: record.ThisProcess()})
	j.check(err)
	j.writer, err = dir.CreateJob(session.JobInfo{Ranks: ranks, Recorded: true})
	j.check(err)
	j.comms = []*session.Comm{{ID: journal.World, Members: trace.World(ranks).Groups[0].Members}}
	for rank := range ranks {
		r := &Rank{Rank: rank, Size: ranks, Comm: journal.World, Line: 1, job: j, shapes: map[journal.Shape]uint16{}}
		r.enter("Init", journal.Shape{Peer: journal.PeerNone, Flags: journal.Returns})
		program(r)
		r.At(1).enter("Finalize", journal.Shape{Peer: journal.PeerNone, Flags: journal.Returns})
		r.flush()
	}
	var sites []session.Site
	for line := range j.lines {
		sites = append(sites, session.Site{ID: session.SiteID(line), Frame: stat.Frame{File: "/src/app.c", Line: line}})
	}
	j.check(j.writer.AppendDefinitions(sites, j.comms))
	s, err := session.Open(string(dir))
	j.check(err)
	t.Cleanup(s.Close)
	return s.Jobs[0]
}

// Trace is the trace of such a job, as its file gives it back.
func Trace(t testing.TB, ranks int, program func(*Rank)) *trace.Trace {
	return Of(t, Job(t, ranks, program))
}

// Of returns a job's trace, as its file gives it back.
func Of(t testing.TB, job *session.Job) *trace.Trace {
	t.Helper()
	compressed, err := trace.Of(job, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	file, err := compressed.Encode()
	if err == nil {
		compressed, err = trace.Decode(file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return compressed
}

func (r *Rank) add(shape journal.Shape) {
	at, found := r.shapes[shape]
	if !found {
		at = uint16(len(r.block.Shapes))
		r.shapes[shape], r.block.Shapes = at, append(r.block.Shapes, shape)
	}
	if shape.Begins() {
		r.begun++
	}
	r.block.Sequence, r.block.Times = append(r.block.Sequence, at), append(r.block.Times, r.now.Microseconds())
	if len(r.block.Sequence) == journal.MaxEvents {
		r.flush()
	}
}

func (r *Rank) flush() {
	if len(r.block.Sequence) > 0 {
		r.job.check(r.job.writer.AppendBlock(r.Rank, &r.block))
	}
	r.block = journal.Block{Operations: r.begun}
	clear(r.shapes)
}

// Request is an operation that has begun.
type Request struct {
	result journal.Shape
	number uint64
}

func (r *Rank) enter(call string, shape journal.Shape) Request {
	shape.Call, shape.Comm, shape.Site = mpi.Named(call), r.Comm, session.SiteID(r.Line)
	r.job.lines[r.Line] = true
	r.add(shape)
	shape.Kind, shape.Site, shape.Flags = journal.Done, 0, shape.Flags&^journal.Returns
	return Request{shape, r.begun}
}

func (r *Rank) complete(request Request, returns bool) {
	if request.result.Back = r.begun - request.number + 1; returns {
		request.result.Flags |= journal.Returns
		r.now += time.Microsecond
	}
	r.add(request.result)
}

// At sets the line.
func (r *Rank) At(line int) *Rank {
	r.Line = line
	return r
}

// Compute lets time pass.
func (r *Rank) Compute(d time.Duration) { r.now += d }

// Split makes and returns the communicator of these members.
func (r *Rank) Split(members []int32) session.CommID {
	r.Call("Comm_split", journal.PeerNone, 0, 0)
	hash := fnv.New64a()
	fmt.Fprint(hash, r.Line, members)
	id := session.CommID(hash.Sum64() | 2)
	if int(members[0]) == r.Rank {
		r.job.comms = append(r.job.comms, &session.Comm{ID: id, Parent: r.Comm, MadeBy: mpi.Named("Comm_split"), Site: session.SiteID(r.Line), Members: members})
	}
	return id
}

func (r *Rank) begin(kind journal.Kind, call string, peer, tag, bytes int, wildcard bool) Request {
	shape := journal.Shape{Kind: kind, Peer: int32(peer), Tag: int32(tag), Bytes: int64(bytes)}
	if mpi.Named(call).Is(mpi.Nonblocking) {
		shape.Flags = journal.Returns
	}
	if wildcard {
		shape.Flags, shape.Peer, shape.Bytes = shape.Flags|journal.AnySource, journal.PeerAny, 1<<20
	}
	request := r.enter(call, shape)
	if request.result.Peer, request.result.Bytes = int32(peer), int64(bytes); request.result.Receives() {
		request.result.Flags |= journal.Takes
	}
	return request
}

// Call makes a blocking send, receive or collective.
func (r *Rank) Call(call string, peer, tag, bytes int) {
	r.complete(r.begin(journal.Enter, call, peer, tag, bytes, false), true)
}

// ReceiveAny makes a wildcard receive that gets this message.
func (r *Rank) ReceiveAny(peer, tag, bytes int) {
	r.complete(r.begin(journal.Enter, "Recv", peer, tag, bytes, true), true)
}

// Start makes a nonblocking call.
func (r *Rank) Start(call string, peer, tag, bytes int) Request {
	return r.begin(journal.Enter, call, peer, tag, bytes, false)
}

// Exchange makes an MPI_Sendrecv.
func (r *Rank) Exchange(to, from, tag, bytes int) {
	r.enter("Sendrecv", journal.Shape{Peer: journal.PeerNone})
	send := r.begin(journal.Post, "Send", to, tag, bytes, false)
	r.complete(r.begin(journal.Post, "Recv", from, tag, bytes, false), false)
	r.complete(send, true)
}

// WaitAll completes requests, of which there must be some.
func (r *Rank) WaitAll(requests ...Request) {
	r.enter("Waitall", journal.Shape{Peer: journal.PeerNone})
	for i, request := range requests {
		r.complete(request, i == len(requests)-1)
	}
}
