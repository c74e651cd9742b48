package staging

import (
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// unreliable is a source whose first reads break off.
type unreliable struct {
	source
	failures, reads int
}

func (u *unreliable) fetch(file File, to io.Writer) error {
	u.reads++
	_, err := to.Write(make([]byte, file.Size))
	if u.reads <= u.failures {
		return unix.EIO
	}
	return err
}

// cacheForOneFile has no room for a second copy.
func cacheForOneFile(t *testing.T, from source) (*cache, File) {
	file := File{Found, Version{Size: 5000}, "/lib/a.so"}
	c := must(newCache(from, Config{Place: t.TempDir(), Limit: roomFor(file)}, func(text string) { t.Error(text) }))
	t.Cleanup(c.store.close)
	return c, file
}

func TestAFailedCopyIsTriedAgain(t *testing.T) {
	from := &unreliable{failures: 1}
	c, file := cacheForOneFile(t, from)
	if path := c.copyOf(file); path != "" {
		t.Errorf("a broken copy is offered as %s", path)
	}
	path := c.copyOf(file)
	if path == "" || c.copyOf(file) != path || from.reads != 2 {
		t.Errorf("the copy is %q after %d reads", path, from.reads)
	}
}

func TestAFileThatKeepsFailingIsNotReadForEachRank(t *testing.T) {
	from := &unreliable{failures: mostAttempts}
	c, file := cacheForOneFile(t, from)
	for range 100 {
		c.copyOf(file)
	}
	if from.reads != mostAttempts {
		t.Errorf("it was read %d times", from.reads)
	}
	c.forget()
	if c.copyOf(file) == "" {
		t.Error("the failures outlast the answers")
	}
}

func TestABrokenConnectionIsDialledAgain(t *testing.T) {
	dir, host := newChain(t)
	write(t, dir+"/lib.so", []byte("code"))
	file := host.cache.file(dir + "/lib.so")
	host.parent.client.Close()
	if path := host.cache.copyOf(file); path != "" {
		t.Errorf("%s came through a closed connection", path)
	}
	if got, err := os.ReadFile(host.cache.copyOf(file)); string(got) != "code" {
		t.Errorf("the copy holds %q, %v", got, err)
	}
}
