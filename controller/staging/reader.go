package staging

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A change that neither the job nor this host makes shows only when answers expire: once
	// nothing has been read for a while, and at the latest after longestLease.
	idleLease, longestLease = 10 * time.Second, time.Minute
	mostNames               = 100_000
)

// Reader is the only one in a job that reads the staged areas.
type Reader struct {
	*cache
	rules       rules
	watcher     *watcher
	forgetBelow func()
	written     sync.Map // the inodes that the job has opened for writing

	forgetting sync.Mutex
	leasing    sync.Mutex
	leasedAt   time.Time // zero while no host holds an answer
	lease      *time.Timer
}

// NewReader takes a function that returns once every Host has been told to Forget.
func NewReader(config Config, forgetBelow func(), warn func(string)) (_ *Reader, err error) {
	r := &Reader{rules: rulesFor(config.Areas, readMounts()), forgetBelow: forgetBelow}
	if r.cache, err = newCache(r, config, warn); err != nil {
		return nil, err
	}
	r.lease, r.watcher = time.AfterFunc(idleLease, r.expire), newWatcher(r.expire)
	return r, nil
}

// Close removes the reader's cache, and those of agents on this host that were killed.
func (r *Reader) Close() {
	r.lease.Stop()
	r.watcher.close()
	r.store.close()
}

func (r *Reader) report(inode uint64) {
	r.written.Store(inode, true)
	r.expire()
}

func (r *Reader) expire() {
	r.forgetting.Lock()
	defer r.forgetting.Unlock()
	r.leasing.Lock()
	leased := !r.leasedAt.IsZero()
	r.leasedAt = time.Time{}
	r.forget()
	r.leasing.Unlock()
	if leased {
		r.forgetBelow()
	}
}

func (r *Reader) renewLease() {
	r.leasing.Lock()
	defer r.leasing.Unlock()
	if r.leasedAt.IsZero() {
		r.leasedAt = time.Now()
	}
	r.lease.Reset(min(idleLease, longestLease-time.Since(r.leasedAt)))
}

var errElsewhere = errors.New("a link leads out of the staged areas")

// open is the way to attributes too: unlike stat, it makes NFS ask the server.
func (r *Reader) open(path string, flags int) (file *os.File, resolved string, err error) {
	r.renewLease()
	descriptor, err := unix.Open(path, flags|unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, "", err
	}
	file = os.NewFile(uintptr(descriptor), path)
	link := fmt.Sprint("/proc/self/fd/", descriptor)
	if resolved, err = os.Readlink(link); err != nil || !r.rules.cover(resolved) {
		file.Close()
		return nil, "", errElsewhere
	}
	if flags&unix.O_DIRECTORY != 0 || resolved != path {
		r.watcher.add(link, resolved)
	}
	return file, resolved, nil
}

func versionOf(file *os.File) Version {
	var status unix.Stat_t
	if unix.Fstat(int(file.Fd()), &status) != nil {
		return Version{}
	}
	return Version{status.Dev, status.Ino, status.Size, status.Mtim.Nano(), status.Ctim.Nano(), status.Mode}
}

func (r *Reader) list(dir string) Listing {
	r.watcher.addWayTo(dir, r.rules)
	file, _, err := r.open(dir, unix.O_DIRECTORY)
	if errors.Is(err, fs.ErrNotExist) && r.parentLacks(dir) {
		return Listing{Verdict: Missing}
	}
	if err != nil {
		return Listing{}
	}
	defer file.Close()
	version := versionOf(file)
	var names []string
	for err == nil && len(names) < mostNames {
		var more []string
		more, err = file.Readdirnames(mostNames)
		names = append(names, more...)
	}
	if !errors.Is(err, io.EOF) {
		return Listing{}
	}
	slices.Sort(names)
	return Listing{Found, version, names}
}

// parentLacks tells a missing directory from a link to one that only other hosts have.
func (r *Reader) parentLacks(dir string) bool {
	slash := strings.LastIndexByte(dir, '/')
	if slash < 0 || dir == "/" {
		return false
	}
	parent, name := r.listing(dir[:max(slash, 1)]), dir[slash+1:]
	_, listed := slices.BinarySearch(parent.Names, name)
	return parent.Verdict == Missing || parent.Verdict == Found && !listed && strings.Trim(name, ".") != ""
}

func (r *Reader) describe(path string) File {
	file, resolved, err := r.open(path, 0)
	if err != nil {
		return File{}
	}
	defer file.Close()
	version := versionOf(file)
	if _, written := r.written.Load(version.Inode); written || version.Mode&unix.S_IFMT != unix.S_IFREG {
		return File{}
	}
	return File{Found, version, resolved}
}

func (r *Reader) fetch(wanted File, to io.Writer) error {
	file, _, err := r.open(wanted.Path, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyN(to, file, wanted.Size); err != nil {
		return err
	}
	if versionOf(file) != wanted.Version {
		return fmt.Errorf("%s has changed", wanted.Path)
	}
	return nil
}
