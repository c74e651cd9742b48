package staging

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"unhang/controller/transport"
)

// Ties are what a Host needs of its agent.
type Ties struct {
	Dial func() (net.Conn, error) // the next place up the tree, with Protocol
	// InTree is true while a call of Forget would arrive.
	InTree func() bool
	Warn   func(string)
}

// Host serves the processes of one host, and the hosts below it.
type Host struct {
	ties    Ties
	parent  parent
	cache   *cache // nil if none can be made
	rules   rules  // empty if this host's processes are not served
	page    *page
	started time.Time
	closed  atomic.Bool
	warned  sync.Map
}

const (
	packetSize = 32 << 10
	// A process gives up on an agent that has said nothing for five times this long.
	reassureEvery = time.Second
	// How long processes wait for a new agent to find its place in the tree.
	enrolmentLimit = 10 * time.Second
)

// NewHost never fails: what it cannot serve, processes take from the file system.
func NewHost(config Config, ties Ties) *Host {
	h := &Host{ties: ties, parent: parent{dial: ties.Dial}, page: new(page), started: time.Now()}
	c, err := newCache(&h.parent, config, h.warn)
	if err != nil {
		h.warn(err.Error())
		return h
	}
	h.cache = c
	if !c.store.allowsPrograms() || !h.sharePage() {
		h.warn(fmt.Sprintf("libraries cannot be loaded from %s, which is mounted noexec%s. Choose another place with --spool", filepath.Dir(c.store.dir), fallsBack))
		return h
	}
	table := readMounts()
	h.rules = rulesFor(slices.DeleteFunc(slices.Clone(config.Areas), func(area Area) bool {
		seen := area.isSeenHere(table)
		if !seen && area.Export == "" {
			h.warn(fmt.Sprintf("%s is not the same directory on all hosts, so it is not staged%s", area.Real, fallsBack))
		}
		return !seen
	}), table)
	return h
}

func (h *Host) sharePage() bool {
	file, err := os.OpenFile(filepath.Join(h.cache.store.dir, generationFile), os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		h.page = (*page)(unsafe.Pointer(&memory[0]))
	}
	return err == nil
}

func (h *Host) warn(text string) {
	if _, said := h.warned.LoadOrStore(text, true); !said {
		h.ties.Warn(text)
	}
}

// Forget makes this host and its processes ask again. Copies of files that are unchanged stay.
func (h *Host) Forget() {
	if h.cache != nil {
		h.cache.forget()
	}
	h.page.generation.Add(1)
}

// LoseParent is for an agent that has dropped out of the tree.
func (h *Host) LoseParent() {
	h.parent.hangUp()
	h.Forget()
}

// Close removes the cache. Libraries that are loaded stay mapped.
func (h *Host) Close() {
	if h.closed.Store(true); h.cache != nil {
		h.cache.store.close()
	}
}

func (h *Host) usable() bool {
	for !h.ties.InTree() && time.Since(h.started) < enrolmentLimit && !h.closed.Load() {
		time.Sleep(2 * time.Millisecond)
	}
	return h.ties.InTree() && !h.closed.Load()
}

// Serve answers a child.
func (h *Host) Serve(child net.Conn) {
	if h.cache == nil {
		child.Close()
		return
	}
	transport.RPC(serviceName, service{h.cache, h.usable})(child)
}

// Answer handles one request of shim/staged.h.
func (h *Host) Answer(process net.Conn, pid int, request string) {
	var sending sync.Mutex
	var reassurance *time.Timer
	answered := false
	sending.Lock()
	reassurance = time.AfterFunc(reassureEvery, func() {
		sending.Lock()
		defer sending.Unlock()
		if !answered && send(process, reply{verdict: pending}) {
			reassurance.Reset(reassureEvery)
		}
	})
	sending.Unlock()
	answer := h.replyTo(pid, request)
	sending.Lock()
	defer sending.Unlock()
	reassurance.Stop()
	answered = true
	send(process, answer)
}

type reply struct {
	verdict Verdict
	version Version
	texts   []string
}

func (h *Host) replyTo(pid int, request string) reply {
	verb, argument, _ := strings.Cut(request, " ")
	if verb == "hello" && len(h.rules) == 0 || h.cache == nil || !h.usable() {
		return reply{verdict: refused}
	}
	switch verb {
	case "hello":
		return h.greet(pid)
	case "list":
		listing := h.cache.listing(argument)
		return reply{listing.Verdict, listing.Version, listing.Names}
	case "describe", "copy":
		generation := h.page.generation.Load()
		answer := h.find(argument, verb == "copy")
		h.post(generation, request, answer)
		return answer
	case "changed":
		var inode uint64
		_, _ = fmt.Sscan(argument, &inode)
		h.parent.report(inode)
	}
	return reply{}
}

func (h *Host) find(path string, withCopy bool) reply {
	file := h.cache.file(path)
	if file.Verdict != Found || !withCopy {
		return reply{file.Verdict, file.Version, nil}
	}
	if copied := h.cache.copyOf(file); copied != "" {
		return reply{Found, file.Version, []string{copied}}
	}
	return reply{}
}

// greet tells a process where the cache is, and which paths to ask about.
func (h *Host) greet(pid int) reply {
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	if theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid)); err == nil && theirs != ours {
		h.warn("--stage-libs does not reach into containers, whose paths may mean other files" + fallsBack)
		return reply{verdict: refused}
	}
	texts := []string{h.cache.store.dir}
	for _, r := range h.rules {
		texts = append(texts, map[bool]string{true: "+", false: "-"}[r.staged]+r.prefix)
	}
	return reply{verdict: Found, texts: texts}
}

// send writes a struct answer of shim/staged.h, and then the texts, each ended by a zero.
func send(process net.Conn, r reply) bool {
	var texts []byte
	for _, text := range r.texts {
		texts = append(append(texts, text...), 0)
	}
	var header []byte
	for _, word := range []uint64{uint64(r.verdict), uint64(len(texts)), uint64(r.version.Mode), r.version.Inode, uint64(r.version.Size), uint64(r.version.Modified)} {
		header = binary.NativeEndian.AppendUint64(header, word)
	}
	_, err := process.Write(header)
	for packet := range slices.Chunk(texts, packetSize) {
		if err == nil {
			_, err = process.Write(packet)
		}
	}
	return err == nil
}
