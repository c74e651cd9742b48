package iocheck

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"unhang/internal/access"
	"unhang/session"
)

const (
	endless     = math.MaxInt64 // where a truncation ends
	largestFile = 1 << 62
	// mostRanges bounds the memory that views with many gaps take, at about 40 bytes each.
	mostRanges = 1 << 24
)

// gathering sorts the ranks' records by file.
type gathering struct {
	model Model
	*timelines
	seen      [][]int32 // by rank, as Stations.Seen
	kernels   []string  // by rank, as File.Kernel
	files     []*tracedFile
	sources   sourceTable
	groups    []map[int32]bool
	groupOf   map[session.CommID]int32
	byMembers map[string]int32
	ranges    int // from views with gaps
	gaps
	err error
}

func gather(lines *timelines, logs []access.Piece, model Model) *gathering {
	g := &gathering{model: model, timelines: lines, seen: make([][]int32, len(logs))}
	g.groupOf, g.byMembers = map[session.CommID]int32{}, map[string]int32{}
	g.kernels = make([]string, len(logs))
	var named []access.File
	for rank := range logs {
		named, g.cut = append(named, logs[rank].Files...), g.cut || logs[rank].Cut
		if len(logs[rank].Files) > 0 {
			g.kernels[rank] = logs[rank].Files[0].Kernel
		}
	}
	placeSharedAccesses(logs, g.ranks, g.Comms)
	files := g.identify(named)
	reserve(logs, files)
	for rank := range logs {
		g.addRank(int32(rank), &logs[rank], &g.ranks[rank], files)
		files = files[len(logs[rank].Files):]
	}
	return g
}

func (g *gathering) seenOf(rank int32) []int32 {
	if g.seen[rank] == nil {
		g.seen[rank] = g.stations.Seen(rank)
	}
	return g.seen[rank]
}

func (g *gathering) identify(named []access.File) []*tracedFile {
	files := make([]*tracedFile, len(named))
	for i, first := range access.Identify(named) {
		path := named[i].Path
		if first == i {
			files[i] = &tracedFile{File: &File{Path: path, OtherNames: []string{}, Read: Coverage{}, Written: Coverage{}}}
			g.files = append(g.files, files[i])
		} else if files[i] = files[first]; path != files[i].Path && !slices.Contains(files[i].OtherNames, path) {
			files[i].OtherNames = append(files[i].OtherNames, path)
		}
	}
	return files
}

// reserve spares a large file's lists from growing step by step.
func reserve(logs []access.Piece, files []*tracedFile) {
	counts := map[*tracedFile]int{}
	for _, log := range logs {
		own := make([]int, len(log.Files))
		for i := range log.Records {
			if r := &log.Records[i]; r.Kind <= access.Truncate {
				own[r.File-1]++
			}
		}
		for i, count := range own {
			counts[files[i]] += count
		}
		files = files[len(own):]
	}
	for file, count := range counts {
		file.accesses, file.spans = make([]fileAccess, 0, count), make([]span, 0, count)
	}
}

// fences are when one rank released and acquired one file.
type fences struct{ releases, acquires []instant }

func (g *gathering) fencesOf(log *access.Piece, line *timeline, files []*tracedFile) map[*tracedFile]fences {
	all := map[*tracedFile]fences{}
	for i := range log.Records {
		r := &log.Records[i]
		releases, acquires := g.model.releases(r), g.model.acquires(r)
		if !releases && !acquires || line.begins[i] == never {
			continue
		}
		f := all[files[r.File-1]]
		if releases {
			f.releases = append(f.releases, line.begins[i])
		}
		if acquires {
			f.acquires = append(f.acquires, line.begins[i])
		}
		all[files[r.File-1]] = f
	}
	return all
}

func (g *gathering) timingOf(line *timeline, record int, f fences) timing {
	t := timing{begin: line.begins[record], end: line.ends[record], released: never.place()}
	t.begun = line.horizonAt(t.begin)
	if i := sort.Search(len(f.releases), func(i int) bool { return f.releases[i] > t.end }); i < len(f.releases) {
		t.released = f.releases[i].place()
	}
	// A truncation goes to the server, and has no cache to refresh.
	if !g.model.needsAcquire() || line.records[record].Kind == access.Truncate {
		t.acquired = t.begun
	} else if i := sort.Search(len(f.acquires), func(i int) bool { return f.acquires[i] > t.begin }); i > 0 {
		t.acquired = line.horizonAt(f.acquires[i-1])
	}
	return t
}

func (g *gathering) addRank(rank int32, log *access.Piece, line *timeline, files []*tracedFile) {
	fences, sources, layouts := g.fencesOf(log, line, files), g.sources.add(log.Origins, g.Sites), &layoutCache{}
	for i := range log.Records {
		r := &log.Records[i]
		file, source := files[r.File-1], sources[r.Origin]
		switch {
		case r.Kind == access.Unseen:
			g.noteUnseen(g.sources.all[source], file.File)
			continue
		case r.Kind > access.Truncate || r.Offset < 0 || r.Offset >= largestFile || r.Kind != access.Truncate && r.Length <= 0 || line.begins[i] == never:
			continue
		case line.isBeforeStart(r.Begin):
			g.beforeStart++
			continue
		}
		a := fileAccess{manner: manner{rank: rank, source: source, kind: r.Kind, flags: r.Flags, descriptor: r.Descriptor}, timing: g.timingOf(line, i, fences[file])}
		if r.Comm != 0 {
			if a.descriptor = -1; r.Kind == access.Truncate || r.Flags&access.Atomic != 0 {
				a.group = g.group(r.Comm)
			}
		}
		whole := span{Range{Start: r.Offset, End: r.Offset + min(r.Length, largestFile-r.Offset)}, int32(len(file.accesses)), a.begun}
		switch file.accesses = append(file.accesses, a); {
		case r.Kind == access.Truncate:
			file.spans = append(file.spans, span{Range{Start: r.Offset, End: endless}, whole.access, -1})
		case r.View != 0:
			g.addThroughView(file, whole, g.layout(layouts, log, r.View))
		default:
			file.spans = append(file.spans, whole)
		}
	}
}

// layoutCache has the layouts of one rank's latest views. A program may set a large view anew at every step.
type layoutCache struct {
	byView map[int32]*access.Layout
	ranges int
}

// layout returns nil for a view that cannot be listed.
func (g *gathering) layout(cache *layoutCache, log *access.Piece, view int32) *access.Layout {
	if layout, found := cache.byView[view]; found {
		return layout
	}
	if cache.byView == nil || cache.ranges > mostRanges {
		*cache = layoutCache{byView: map[int32]*access.Layout{}}
	}
	layout, err := log.Views[view-1].Layout(mostRanges - g.ranges)
	if errors.Is(err, access.ErrDamaged) {
		g.err = err
	} else if err == nil {
		cache.ranges += layout.Len()
	}
	cache.byView[view] = layout
	return layout
}

// addThroughView adds all ranges of an access, or none.
func (g *gathering) addThroughView(file *tracedFile, whole span, layout *access.Layout) {
	before, fits := len(file.spans), layout != nil
	if fits {
		for r := range layout.Ranges(whole.Start, whole.End-whole.Start) {
			if len(file.spans) > before {
				g.ranges++
			}
			if fits = r.Start >= 0 && r.End > r.Start && r.End <= largestFile && (len(file.spans) == before || g.ranges < mostRanges); !fits {
				break
			}
			file.spans = append(file.spans, span{r, whole.access, whole.horizon})
		}
	}
	if !fits {
		file.spans = file.spans[:before]
		g.noteIntricate(file.File)
	}
}

// group numbers sets of ranks, and not openings: a program may open a file many thousands of times.
func (g *gathering) group(id session.CommID) int32 {
	comm := g.Comms[id]
	if g.groupOf[id] != 0 || comm == nil {
		return g.groupOf[id]
	}
	key := fmt.Sprint(comm.Members)
	if g.byMembers[key] == 0 {
		members := map[int32]bool{}
		for _, rank := range comm.Members {
			members[rank] = true
		}
		g.groups = append(g.groups, members)
		g.byMembers[key] = int32(len(g.groups))
	}
	g.groupOf[id] = g.byMembers[key]
	return g.groupOf[id]
}

// standsIn reports whether another rank has its own part in this collective truncation, so that only that part concerns it.
func (g *gathering) standsIn(m *manner, rank int32) bool {
	return m.kind == access.Truncate && m.group != 0 && m.rank != rank && g.groups[m.group-1][rank]
}
