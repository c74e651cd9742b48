package agent

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/rempi"
	"unhang/session"
	"unhang/stat"
)

// siteTable resolves call sites to source lines. Reading debug information can
// take seconds, so it happens beside the loop that drains the rings.
type siteTable struct {
	sampler *stat.Sampler

	mutex    sync.Mutex
	idle     sync.Cond
	known    map[session.SiteID]bool
	resolved map[session.SiteID]session.Site
	queue    []unresolvedSite
	working  bool
}

func newSiteTable(sampler *stat.Sampler) *siteTable {
	t := &siteTable{sampler: sampler, known: map[session.SiteID]bool{}, resolved: map[session.SiteID]session.Site{}}
	t.idle.L = &t.mutex
	return t
}

type unresolvedSite struct {
	session.Site
	call     mpi.Call
	withPath bool
}

// isCallee knows the names of the call in C and in Fortran.
func (s unresolvedSite) isCallee(function string) bool {
	name := strings.TrimRight(strings.ToLower(function), "_")
	return strings.TrimSuffix(strings.TrimSuffix(name, "_f08"), "_c") == strings.ToLower(s.call.String())
}

// origin is where the shim saw calls come from: a return address in a module, or a line of a script.
// Tail calls make several lines share one return address, so a site is an origin together with its call.
type origin struct {
	stat.Frame
	caller *origin // only with call paths
	sites  map[mpi.Call]session.SiteID
	latest session.SiteID
}

func (r *rank) defineOrigin(event *rempi.Event, data []byte) {
	if frame := r.origins[event.Comm]; frame != nil {
		r.origins[event.Site] = &origin{Frame: frame.Frame, caller: r.origins[uint32(event.Back)], sites: map[mpi.Call]session.SiteID{}}
		return
	}
	file, function, _ := strings.Cut(string(data), "\x00")
	r.origins[event.Site] = newOrigin(file, function, uint64(event.Bytes), int(event.Tag))
}

func newOrigin(file, function string, address uint64, line int) *origin {
	o := &origin{Frame: stat.Frame{Module: file, Offset: address}, sites: map[mpi.Call]session.SiteID{}}
	if address == 0 {
		o.Frame = stat.Frame{File: file, Function: function, Line: line}
	}
	return o
}

// siteOf returns the site of a call. An operation that a call posts has the site of that call.
func (r *rank) siteOf(raw *rempi.Shape) session.SiteID {
	o, call := r.origins[raw.Site], mpi.Call(raw.Call)
	if o == nil {
		return 0
	}
	if journal.Kind(raw.Kind) == journal.Post {
		return o.latest
	}
	if o.latest = o.sites[call]; o.latest == 0 {
		o.latest = r.agent.sites.add(o, call, r.agent.CallPaths)
		if o.sites[call] = o.latest; r.job != nil {
			r.job.addSite(o.latest)
		}
	}
	return o.latest
}

func (t *siteTable) add(o *origin, call mpi.Call, withPath bool) session.SiteID {
	site, hash := unresolvedSite{session.Site{Frame: o.Frame}, call, withPath}, fnv.New64a()
	for ; o != nil; o = o.caller {
		fmt.Fprint(hash, o.Module, o.File, "\x00", o.Offset, "\x00", o.Line, "\x00", call)
		if o.caller != nil {
			site.Path = append(site.Path, o.caller.Frame)
		}
	}
	slices.Reverse(site.Path)
	site.ID = session.SiteID(hash.Sum64() | 1)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.known[site.ID] {
		t.known[site.ID], t.queue = true, append(t.queue, site)
		if !t.working {
			t.working = true
			go t.resolve()
		}
	}
	return site.ID
}

func (t *siteTable) resolve() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for len(t.queue) > 0 {
		site := t.queue[0]
		t.queue = t.queue[1:]
		if site.Module != "" {
			t.mutex.Unlock()
			t.symbolize(&site)
			t.mutex.Lock()
		}
		t.resolved[site.ID] = site.Site
	}
	t.working = false
	t.idle.Broadcast()
}

func (t *siteTable) symbolize(site *unresolvedSite) {
	frames := t.sampler.ResolveCall(site.Module, site.Offset, site.isCallee)
	own := programsFrame(frames)
	if site.Frame = frames[own]; !site.withPath {
		return
	}
	var path []stat.Frame
	for _, caller := range site.Path {
		path = append(path, t.sampler.Resolve(caller.Module, caller.Offset)...)
	}
	// A stripped program's _start has no name, and shows only by the C library's frames after it.
	if len(path) > 1 && strings.HasPrefix(path[1].Function, "__libc_start_main") {
		path = path[1:]
	}
	site.Path = slices.DeleteFunc(append(path, frames[:own]...), func(frame stat.Frame) bool { return frame.Kind != stat.Program })
}

// programsFrame skips the C++ bindings, which are inlined from MPI's headers.
func programsFrame(frames []stat.Frame) int {
	for i, frame := range slices.Backward(frames) {
		if !strings.HasPrefix(frame.Function, "MPI::") && !strings.Contains(frame.File, "/mpi/cxx/") && filepath.Base(frame.File) != "mpicxx.h" {
			return i
		}
	}
	return 0
}

// settle waits until every site added so far is resolved.
func (t *siteTable) settle() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for t.working {
		t.idle.Wait()
	}
}

func (t *siteTable) find(id session.SiteID) (session.Site, bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	site, found := t.resolved[id]
	return site, found
}

func (t *siteTable) frames() (frames []stat.Frame) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, site := range t.resolved {
		frames = append(append(frames, site.Frame), site.Path...)
	}
	return frames
}
