package agent

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
	queue    []session.Site
	working  bool
}

func newSiteTable(sampler *stat.Sampler) *siteTable {
	t := &siteTable{sampler: sampler, known: map[session.SiteID]bool{}, resolved: map[session.SiteID]session.Site{}}
	t.idle.L = &t.mutex
	return t
}

// add takes an address in a module, or with a line, a place in a script.
func (t *siteTable) add(file, function string, address uint64, line int) session.SiteID {
	hash := fnv.New64a()
	fmt.Fprint(hash, file, "\x00", address, "\x00", line)
	site := session.Site{ID: session.SiteID(hash.Sum64() | 1), Frame: stat.Frame{Module: file, Offset: address}}
	if address == 0 {
		site.Frame = stat.Frame{File: file, Function: function, Line: line}
	}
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
			site.Frame = programsFrame(t.sampler.Resolve(site.Module, site.Offset))
			t.mutex.Lock()
		}
		t.resolved[site.ID] = site
	}
	t.working = false
	t.idle.Broadcast()
}

// programsFrame skips the C++ bindings, which are inlined from MPI's headers.
func programsFrame(frames []stat.Frame) stat.Frame {
	for _, frame := range slices.Backward(frames) {
		if !strings.HasPrefix(frame.Function, "MPI::") && !strings.Contains(frame.File, "/mpi/cxx/") && filepath.Base(frame.File) != "mpicxx.h" {
			return frame
		}
	}
	return frames[0]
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
		frames = append(frames, site.Frame)
	}
	return frames
}
