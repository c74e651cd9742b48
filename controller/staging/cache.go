package staging

import (
	"io"
	"sync"
	"sync/atomic"
)

// cache asks its source each question once, however many ask at the same time.
type cache struct {
	source  source
	store   *store
	answers atomic.Pointer[answers]
	copies  memo[Version, *fileCopy] // outlast the answers
}

type answers struct {
	listings memo[string, Listing]
	files    memo[string, File]
}

type memo[Key comparable, Value any] struct{ entries sync.Map }

func (m *memo[Key, Value]) get(key Key, compute func(Key) Value) Value {
	entry, known := m.entries.Load(key)
	if !known {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValue(func() Value { return compute(key) }))
	}
	return entry.(func() Value)()
}

func newCache(from source, config Config, warn func(string)) (_ *cache, err error) {
	c := &cache{source: from}
	c.forget()
	c.store, err = newStore(config, warn)
	return c, err
}

// forget also drops the answers that are on their way.
func (c *cache) forget() { c.answers.Store(&answers{}) }

func (c *cache) listing(dir string) Listing { return c.answers.Load().listings.get(dir, c.source.list) }

func (c *cache) file(path string) File { return c.answers.Load().files.get(path, c.source.describe) }

// copyOf returns the path of a file's copy, or "". All names of a file share one, since the loader tells libraries apart by inode.
func (c *cache) copyOf(file File) string {
	copied := c.copies.get(file.Version, func(Version) *fileCopy { return &fileCopy{} })
	return copied.pathOrMake(c.answers.Load(), func() string {
		return c.store.add(file, func(to io.Writer) error { return c.source.fetch(file, to) })
	})
}

// mostAttempts keeps a file that cannot be copied from being read anew for each rank.
const mostAttempts = 3

// fileCopy is the copy of one version of a file, or the failures to make it.
type fileCopy struct {
	mutex    sync.Mutex
	path     string
	failures int
	failedIn *answers // failures are forgotten with these
}

func (f *fileCopy) pathOrMake(current *answers, attempt func() string) string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.failedIn != current {
		f.failures = 0
	}
	if f.path != "" || f.failures >= mostAttempts {
		return f.path
	}
	f.path = attempt()
	if f.path == "" {
		f.failures++
		f.failedIn = current
	}
	return f.path
}
