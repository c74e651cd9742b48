package agent

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"sync"

	"unhang/internal/access"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/rempi"
	"unhang/session"
)

// These keep a job's accesses within what iocheck can hold in memory, and a process that never starts MPI from filling the agent's.
const mostAccesses, mostAccessesBeforeInit = 1 << 23, 1 << 18

// accessLog turns what a rank's shim notes about files into records.
type accessLog struct {
	piece   access.Piece
	stored  int
	cut     bool
	now     access.Point
	nowFor  int // the length of the journal's block at which now was worked out
	open    map[fileHandle]*openFile
	files   map[access.File]int32
	views   map[viewKey]int32
	origins map[uint32]int32
}

// fileHandle is a descriptor, or the rank's own number for an MPI file.
type fileHandle struct {
	descriptor int32
	comm       uint32
}

type viewKey struct {
	displacement int64
	filetype     [sha256.Size]byte
}

type openFile struct {
	file, view int32
	mode       access.Flags
	split      *access.Record // a split collective that has begun
	streamBuffer
}

var kernel = sync.OnceValue(func() string {
	if id, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		return strings.TrimSpace(string(id))
	}
	name, _ := os.Hostname()
	return name
})

var recordKinds = map[uint16]access.Kind{
	rempi.NoteOpen: access.Open, rempi.NoteClose: access.Close, rempi.NoteSync: access.Sync, rempi.NoteRead: access.Read,
	rempi.NoteWrite: access.Write, rempi.NoteTruncate: access.Truncate, rempi.NoteUnseen: access.Unseen, rempi.NoteSeek: access.Seek,
}

func (r *rank) takeAccess(event *rempi.Event, data []byte) {
	l, handle := &r.accesses, fileHandle{event.Peer, event.Comm}
	if l.open == nil {
		l.open, l.files, l.views, l.origins = map[fileHandle]*openFile{}, map[access.File]int32{}, map[viewKey]int32{}, map[uint32]int32{}
	}
	switch open := l.open[handle]; {
	case l.cut:
	case event.Call == rempi.NoteOrigin:
		l.origins[event.Site] = int32(len(l.origins) + 1)
		l.piece.Origins = append(l.piece.Origins, access.Origin{
			Function: string(data), Site: r.siteWithPath(event.Comm, mpi.Call(event.Tag)), Script: r.siteWithPath(event.Poster, 0),
		})
	case event.Call == rempi.NoteFile:
		l.open[handle] = &openFile{file: l.defineFile(data)}
	case open != nil:
		const kept = access.Nonblocking | access.Shared | access.Ordered | access.Relative | access.Appended | access.PlacedBySize
		now := r.accessPoint()
		l.take(open, event, data, access.Record{
			Flags: access.Flags(event.Flags)&kept | open.mode, File: open.file, Origin: l.origins[event.Site], View: open.view,
			Descriptor: event.Peer, Comm: r.comms[event.Comm].id, Offset: int64(event.Back), Length: event.Bytes, Begin: now, End: now,
		})
		if event.Call == rempi.NoteClose {
			delete(l.open, handle)
		}
	}
	if r.job == nil {
		l.cut = l.cut || len(l.piece.Records) > mostAccessesBeforeInit
	} else if len(l.piece.Records) >= access.MaxRecords {
		r.flush()
	}
}

func (l *accessLog) take(open *openFile, event *rempi.Event, data []byte, record access.Record) {
	switch event.Call {
	case rempi.NotePut:
		open.put(record)
	case rempi.NoteFlush:
		open.flush(record, event.Flags&rempi.AccessEmpties != 0, l.addBuffered)
	case rempi.NoteFill:
		open.fill(record)
	case rempi.NoteGet:
		l.addBuffered(open.get(record))
	case rempi.NoteAtomic:
		if open.mode = 0; record.Length != 0 {
			open.mode = access.Atomic
		}
	case rempi.NoteView:
		open.view = l.defineView(record.Offset, data)
		record.Kind, record.Offset = access.Seek, 0
		l.add(record)
	case rempi.NoteFinish:
		if begun := open.split; begun != nil {
			begun.End, open.split = record.End, nil
			l.add(*begun)
		}
	default:
		if record.Kind = recordKinds[event.Call]; event.Flags&rempi.AccessSplit != 0 {
			begun := record
			open.split = &begun
		} else {
			l.add(record)
		}
	}
}

func (l *accessLog) add(record access.Record) { l.piece.Records = append(l.piece.Records, record) }

// addBuffered joins the bytes that one line moves through a buffer with no MPI call in between.
func (l *accessLog) addBuffered(record access.Record) {
	if n := len(l.piece.Records); n > 0 {
		last := &l.piece.Records[n-1]
		joined := record
		joined.Offset, joined.Length, joined.Begin.Step, joined.End.Step = last.Offset, last.Length, last.Begin.Step, last.End.Step
		if joined == *last && last.Offset+last.Length == record.Offset {
			last.Length, last.End = last.Length+record.Length, record.End
			return
		}
	}
	l.add(record)
}

// accessPoint says where in the rank's journal the ring has got to.
func (r *rank) accessPoint() access.Point {
	l, events := &r.accesses, r.block.Sequence
	if l.now.Step++; l.now.Operations == int64(r.operations) && l.nowFor == len(events) {
		return l.now
	}
	l.now.Operations, l.now.Completions, l.nowFor = int64(r.operations), access.AllCompletions, len(events)
	for i, completions := len(events)-1, int64(0); i >= 0; i-- {
		if shape := &r.block.Shapes[events[i]]; shape.Begins() {
			l.now.Completions = completions
			break
		} else if shape.Kind == journal.Done {
			completions++
		}
	}
	return l.now
}

func (r *rank) siteWithPath(number uint32, call mpi.Call) session.SiteID {
	o := r.origins[number]
	if o == nil {
		return 0
	}
	if o.sites[call] == 0 {
		if o.sites[call] = r.agent.sites.add(o, call, true); r.job != nil {
			r.job.addSite(o.sites[call])
		}
	}
	return o.sites[call]
}

func (l *accessLog) defineFile(data []byte) int32 {
	var is rempi.FileIdentity
	n, _ := binary.Decode(data, binary.NativeEndian, &is)
	file := access.File{
		Path: strings.TrimSuffix(string(data[n:]), " (deleted)"), Kernel: kernel(),
		Filesystem: is.Filesystem, Device: is.Device, Inode: is.Inode, Handle: is.Handle, Birth: is.Birth,
	}
	if l.files[file] == 0 {
		l.files[file], l.piece.Files = int32(len(l.files)+1), append(l.piece.Files, file)
	}
	return l.files[file]
}

func (l *accessLog) defineView(displacement int64, filetype []byte) int32 {
	key := viewKey{displacement, sha256.Sum256(filetype)}
	if l.views[key] == 0 {
		view := access.View{Displacement: displacement, Type: make([]int64, len(filetype)/8)}
		_, _ = binary.Decode(filetype, binary.NativeEndian, view.Type) // there is enough for its length
		l.views[key], l.piece.Views = int32(len(l.views)+1), append(l.piece.Views, view)
	}
	return l.views[key]
}

func (r *rank) flushAccesses() {
	l := &r.accesses
	if r.job == nil || len(l.piece.Records) == 0 {
		return
	}
	l.stored += len(l.piece.Records)
	total := 0
	for _, other := range r.job.ranks {
		if other != nil {
			total += other.accesses.stored
		}
	}
	if total > mostAccesses {
		r.job.warn(fmt.Sprintf("--trace-io keeps only the first %d file accesses of a job on each host", mostAccesses))
		l.cut = true
	}
	for rest := l.piece.Records; len(rest) > 0; l.piece.Definitions = (access.Definitions{}) {
		n := min(len(rest), access.MaxRecords)
		piece := access.Piece{Definitions: l.piece.Definitions, Cut: l.cut, Records: rest[:n]}
		r.agent.store(func() error { return r.job.writer.AppendAnnex(access.Annex, r.number, piece.Encode()) })
		rest = rest[n:]
	}
	l.piece.Records = l.piece.Records[:0]
}
