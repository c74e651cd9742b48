// Package sessiontest generates sessions, for tests that need exact contents
// and for benchmarks at sizes that no test machine can run.
package sessiontest

import (
	"testing"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// Builder writes one job's journal, a blocking call at a time. Each event takes a millisecond.
type Builder struct {
	Dir store.Dir
	// File is that of all call sites.
	File string

	t       testing.TB
	writer  *store.JobWriter
	blocks  []journal.Block
	symbols []map[journal.Shape]int // of each block
	begun   []uint64
	now     int64
	lines   map[int]bool
}

// New starts a session of a job that hung.
func New(t testing.TB, ranks int) *Builder {
	b := &Builder{File: "/src/app.c", t: t, blocks: make([]journal.Block, ranks), begun: make([]uint64, ranks), lines: map[int]bool{}}
	b.symbols = make([]map[journal.Shape]int, ranks)
	var err error
	b.Dir, err = store.Create(t.TempDir(), session.Manifest{
		Launch: []string{"mpirun", "./app"}, Started: time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC), Duration: time.Minute,
		Outcome: session.Hung, Owner: record.ThisProcess(),
	})
	b.check(err)
	b.writer, err = b.Dir.CreateJob(session.JobInfo{Ranks: ranks, Recorded: true})
	b.check(err)
	return b
}

func (b *Builder) check(err error) {
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Builder) add(rank int, shape journal.Shape) {
	block := &b.blocks[rank]
	shape.Comm = journal.World
	at, found := b.symbols[rank][shape]
	if !found {
		if at, block.Shapes = len(block.Shapes), append(block.Shapes, shape); at == 0 {
			b.symbols[rank] = map[journal.Shape]int{}
		}
		b.symbols[rank][shape] = at
	}
	if b.now += 1000; shape.Begins() {
		b.begun[rank]++
		b.lines[int(shape.Site)] = true
	}
	if block.Sequence, block.Times = append(block.Sequence, uint16(at)), append(block.Times, b.now); len(block.Sequence) == journal.MaxEvents {
		b.flush(rank)
	}
}

func (b *Builder) flush(rank int) {
	if len(b.blocks[rank].Sequence) > 0 {
		b.check(b.writer.AppendBlock(rank, &b.blocks[rank]))
	}
	b.blocks[rank], b.symbols[rank] = journal.Block{Operations: b.begun[rank]}, nil
}

var send, receive, barrier = mpi.Named("Send"), mpi.Named("Recv"), mpi.Named("Barrier")

// Send adds an MPI_Send at a line.
func (b *Builder) Send(from, to, tag, line int) {
	b.add(from, journal.Shape{Call: send, Site: session.SiteID(line), Peer: int32(to), Tag: int32(tag), Bytes: 8})
	b.add(from, journal.Shape{Kind: journal.Done, Flags: journal.Returns, Call: send, Peer: int32(to), Tag: int32(tag), Bytes: 8, Back: 1})
}

// Await enters an MPI_Recv. From may be journal.PeerAny.
func (b *Builder) Await(rank, from, tag, line int) {
	shape := journal.Shape{Call: receive, Site: session.SiteID(line), Peer: int32(from), Tag: int32(tag), Bytes: 8}
	if from == journal.PeerAny {
		shape.Flags = journal.AnySource
	}
	b.add(rank, shape)
}

// Receive adds an MPI_Recv that completes.
func (b *Builder) Receive(rank, from, tag, line int, wildcard bool) {
	if wildcard {
		b.Await(rank, journal.PeerAny, tag, line)
	} else {
		b.Await(rank, from, tag, line)
	}
	b.add(rank, journal.Shape{Kind: journal.Done, Flags: journal.Returns | journal.Takes, Call: receive, Peer: int32(from), Tag: int32(tag), Bytes: 8, Back: 1})
}

// Post adds a nonblocking call or a successful probe. It returns the operation's number.
func (b *Builder) Post(rank int, call string, peer, tag, line int) uint64 {
	shape := journal.Shape{Call: mpi.Named(call), Flags: journal.Returns, Site: session.SiteID(line), Peer: int32(peer), Tag: int32(tag), Bytes: 8}
	if peer == journal.PeerAny {
		shape.Flags |= journal.AnySource
	}
	if tag == journal.TagAny {
		shape.Flags |= journal.AnyTag
	}
	b.add(rank, shape)
	return b.begun[rank]
}

// Complete ends an operation of Post's. Peer and tag are its message's.
func (b *Builder) Complete(rank int, operation uint64, call string, peer, tag int) {
	shape := journal.Shape{Kind: journal.Done, Call: mpi.Named(call), Peer: int32(peer), Tag: int32(tag), Bytes: 8, Back: b.begun[rank] - operation + 1}
	if shape.Call.Kind() == mpi.Receive {
		shape.Flags = journal.Takes
	}
	b.add(rank, shape)
}

// Barrier adds one that all ranks pass.
func (b *Builder) Barrier(line int) {
	b.Collective(barrier, journal.PeerNone, line, make([]int64, len(b.blocks)))
}

// Collective adds one that all ranks pass, with what each puts in.
func (b *Builder) Collective(call mpi.Call, root, line int, bytes []int64) {
	for rank := range b.blocks {
		b.add(rank, journal.Shape{Call: call, Site: session.SiteID(line), Peer: int32(root), Bytes: bytes[rank]})
	}
	for rank := range b.blocks {
		b.add(rank, journal.Shape{Kind: journal.Done, Flags: journal.Returns, Call: call, Peer: int32(root), Back: 1})
	}
}

// Open ends the job and opens its session. If stack is not nil, it gives each rank's frames.
func (b *Builder) Open(stack func(rank int) []stat.Frame) *session.Session {
	world := &session.Comm{ID: journal.World}
	for rank := range b.blocks {
		b.flush(rank)
		world.Members = append(world.Members, int32(rank))
	}
	var sites []session.Site
	for line := range b.lines {
		sites = append(sites, session.Site{ID: session.SiteID(line), Frame: stat.Frame{Function: "exchange", File: b.File, Line: line}})
	}
	b.check(b.writer.AppendDefinitions(sites, []*session.Comm{world}))
	if stack != nil {
		moment, err := b.open().Jobs[0].Moment()
		b.check(err)
		moment.Outcome, moment.Time, moment.Samples = session.Hung, time.Minute, make([][]stat.Sample, 1)
		for rank := range b.blocks {
			moment.Samples[0] = append(moment.Samples[0], stat.Sample{Rank: rank, Threads: []stat.Stack{{Main: true, Frames: stack(rank)}}})
		}
		b.check(b.writer.WriteMoment(moment))
	}
	return b.open()
}

func (b *Builder) open() *session.Session {
	s, err := session.Open(string(b.Dir))
	b.check(err)
	b.t.Cleanup(s.Close)
	return s
}

// History ends the job and reads its journal.
func (b *Builder) History() *session.History {
	h, err := b.Open(nil).Jobs[0].History()
	b.check(err)
	return h
}

// Farm has rank 0 answer that many requests of the others.
func (b *Builder) Farm(ranks, tasks int) {
	for worker := 1; worker < ranks; worker++ {
		b.Send(worker, 0, 1, 10)
	}
	for task := range tasks {
		worker := 1 + task%(ranks-1)
		b.Receive(0, worker, 1, 11, true)
		b.Send(0, worker, 2, 12)
		b.Receive(worker, 0, 2, 13, false)
		b.Send(worker, 0, 1, 10)
	}
	for worker := 1; worker < ranks; worker++ {
		b.Receive(0, worker, 1, 11, true)
	}
}
