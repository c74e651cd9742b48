package iocheck

import (
	"fmt"
	"strings"

	"unhang/internal/access"
	"unhang/internal/mpi"
	"unhang/session"
)

var verbs = map[access.Kind]string{access.Read: "read", access.Write: "write", access.Truncate: "truncate"}

// explain starts a finding from one of its pairs.
func (s *sweep) explain(one, other span) *Finding {
	x, y := &s.file.accesses[one.access], &s.file.accesses[other.access]
	// Where the program gives no order, the likeliest intent is to truncate, then write, then read.
	if s.reaches(y, y.begin, x) || !s.reaches(x, x.begin, y) && (y.kind > x.kind || y.kind == x.kind && y.rank < x.rank) {
		x, y, one, other = y, x, other, one
	}
	f := &Finding{Kind: "write-write", Path: s.file.Path, File: s.file.File, Contested: Coverage{}, Example: [2]Access{s.describe(x, one), s.describe(y, other)}}
	for _, kind := range []access.Kind{x.kind, y.kind} {
		switch kind {
		case access.Read:
			f.Kind = "read-write"
		case access.Truncate:
			f.truncations++
		}
	}
	f.Sites = []string{f.Example[0].Site, f.Example[1].Site}
	f.Problem, f.Fix = s.problem(x, y), s.fix(x, y)
	return f
}

// sumUp fills in what depends on all pairs.
func (f *Finding) sumUp() {
	hull := f.Contested.hull()
	if f.Ranks, f.Offset = f.Contested.ranks(), hull.Start; hull.End != endless {
		f.Length = hull.End - hull.Start
	}
}

func (s *sweep) describe(a *fileAccess, span span) Access {
	described := Access{Rank: int(a.rank), Does: verbs[a.kind], Offset: span.Start, Source: s.sources.all[a.source]}
	if a.kind != access.Truncate {
		described.Length = span.End - span.Start
	}
	return described
}

// reaches reports whether an instant of one access's rank happens before another access begins.
func (s *sweep) reaches(x *fileAccess, at instant, y *fileAccess) bool {
	if x.rank == y.rank {
		return at < y.begin
	}
	return s.knows(y.begun, x.rank, at.place())
}

func (s *sweep) knows(horizon session.Horizon, rank, place int32) bool {
	return s.seenOf(rank)[horizon] > place
}

func (a *fileAccess) noun() string {
	if a.kind == access.Truncate {
		return "truncation"
	}
	return verbs[a.kind]
}

func (a *fileAccess) String() string { return fmt.Sprintf("rank %d's %s", a.rank, a.noun()) }

func (s *sweep) problem(x, y *fileAccess) string {
	switch ended := s.reaches(x, x.end, y); {
	case !s.reaches(x, x.begin, y):
		return fmt.Sprintf("No message or collective orders %s and %s.", x, y)
	case !ended && x.flags&access.Buffered == 0:
		return fmt.Sprintf("The %s starts first, but may not have completed when %s starts.", x.noun(), y)
	case !ended && x.kind == access.Read:
		return fmt.Sprintf("The stream read these bytes ahead before %s, so rank %d may get old ones from its buffer.", y, x.rank)
	case !ended:
		return fmt.Sprintf("The write starts first, but may still be in the stream's buffer when %s starts.", y)
	case !s.knows(y.begun, x.rank, x.released):
		return fmt.Sprintf("They are ordered, but rank %d does not %s the file in between.", x.rank, s.model.fenceVerb("close"))
	}
	return fmt.Sprintf("They are ordered, but rank %d does not %s the file after rank %d's %s.", y.rank, s.model.fenceVerb("open"), x.rank, s.model.fenceVerb("close"))
}

func (m Model) fenceVerb(inSession string) string {
	if m == Session {
		return inSession
	}
	return "sync"
}

// fix lists all that belongs between the two accesses, in order.
func (s *sweep) fix(x, y *fileAccess) string {
	var steps []string
	fenced := x.rank != y.rank && !s.model.orderSuffices(&x.manner, &y.manner)
	switch call := mpi.Named(s.sources.all[x.source].Function).Definition(); {
	case x.flags&access.Buffered != 0 && x.kind == access.Read && s.reaches(x, x.begin, y):
		return fmt.Sprintf("On rank %d, open the stream again after %s and before reading these bytes, or read without a buffer.", x.rank, y)
	case x.flags&access.Buffered != 0 && x.kind == access.Write && (!fenced || s.model != Session):
		steps = append(steps, fmt.Sprintf("flush or close the stream on rank %d", x.rank))
	case x.flags&access.Nonblocking != 0:
		steps = append(steps, fmt.Sprintf("wait for the request on rank %d", x.rank))
	case call.EndedBy != "":
		steps = append(steps, "call MPI_"+call.EndedBy)
	}
	if fenced {
		steps = append(steps, s.fence(x, "close"))
	}
	if x.rank != y.rank {
		steps = append(steps, fmt.Sprintf("pass a barrier or a message from rank %d to rank %d", x.rank, y.rank))
	}
	if fenced && s.model.needsAcquire() && y.kind != access.Truncate {
		steps = append(steps, s.fence(y, "open"))
	}
	fix := "Between the two, " + strings.Join(steps, ", then ")
	switch {
	case s.reaches(x, x.begin, y):
	case x.kind == access.Truncate:
		fix += "; or let one rank create the file before the others open it"
	case y.kind == access.Write:
		fix += "; or give each rank bytes of its own"
	}
	return fix + "."
}

// fence names the call with which a rank releases or acquires the file, in the layer that it uses.
func (s *sweep) fence(a *fileAccess, inSession string) string {
	switch isHDF5 := s.sources.all[a.source].HDF5 != ""; {
	case s.model == Session:
		return fmt.Sprintf("%s the file on rank %d", inSession, a.rank)
	case a.descriptor < 0 && isHDF5:
		return "call H5Fflush"
	case a.descriptor < 0:
		return "call MPI_File_sync"
	}
	return fmt.Sprintf("call fsync on rank %d", a.rank)
}

// Extent puts an offset and a length into words. The length 0 reaches to the end of the file.
func Extent(offset, length int64) string {
	switch length {
	case 0:
		return fmt.Sprintf("from byte %d on", offset)
	case 1:
		return fmt.Sprint("byte ", offset)
	}
	return fmt.Sprintf("bytes %d-%d", offset, offset+length-1)
}

func (a Access) String() string {
	return fmt.Sprintf("rank %d %ss %s: %s", a.Rank, a.Does, Extent(a.Offset, a.Length), a.Place())
}
