package staging

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"unhang/stat"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// newChain returns a directory that is staged, and a host two levels below the reader.
func newChain(t *testing.T) (string, *Host) {
	dir := t.TempDir()
	config, warn := Config{Areas: must(NamedAreas([]string{dir})), Place: t.TempDir()}, func(text string) { t.Error(text) }
	var hosts []*Host
	reader := must(NewReader(config, func() { hosts[0].Forget(); hosts[1].Forget() }, warn))
	t.Cleanup(reader.Close)
	for range 2 {
		serve := reader.Serve
		if len(hosts) > 0 {
			serve = hosts[0].Serve
		}
		host := NewHost(config, Ties{Warn: warn, InTree: func() bool { return true }, Dial: func() (net.Conn, error) {
			ours, theirs := net.Pipe()
			go serve(theirs)
			return ours, nil
		}})
		t.Cleanup(host.Close)
		hosts = append(hosts, host)
	}
	return dir, hosts[1]
}

func TestAllNamesOfAFileShareOneCopy(t *testing.T) {
	dir, host := newChain(t)
	contents := bytes.Repeat([]byte("0123456"), pieceSize/3)
	write(t, dir+"/lib.so.1", contents)
	if err := os.Symlink("lib.so.1", dir+"/lib.so"); err != nil {
		t.Fatal(err)
	}
	names := []string{"/lib.so.1", "/lib.so", "/./lib.so", "//lib.so.1"}
	copies := make([]string, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { copies[i] = host.cache.copyOf(host.cache.file(dir + name)) })
	}
	asking.Wait()
	for _, each := range copies {
		if each != copies[0] || !bytes.Equal(must(os.ReadFile(each)), contents) {
			t.Errorf("the copies are %q", copies)
		}
	}
}

func TestOnlyWhatNoHostHasIsMissing(t *testing.T) {
	dir, host := newChain(t)
	write(t, dir+"/file", nil)
	for name, target := range map[string]string{"dangling": "/only/on/nodes", "out": t.TempDir()} {
		if err := os.Symlink(target, dir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]Verdict{"": Found, "none": Missing, "none/below/..": Missing, "file": Unknown, "dangling": Unknown, "dangling/lib": Unknown, "out": Unknown, "out/none": Unknown} {
		if got := host.cache.listing(dir + "/" + name).Verdict; got != want {
			t.Errorf("%q has the verdict %d, not %d", name, got, want)
		}
	}
}

func TestChangesAreSeen(t *testing.T) {
	dir, host := newChain(t)
	path := dir + "/lib.so"
	write(t, path, []byte("old"))
	old := host.cache.file(path)
	write(t, path, []byte("longer"))
	if host.cache.copyOf(old) != "" {
		t.Error("a file was copied that had changed since it was described")
	}
	host.parent.report(0)
	if got := must(os.ReadFile(host.cache.copyOf(host.cache.file(path)))); string(got) != "longer" {
		t.Errorf("after a report, the copy holds %q", got)
	}
	if host.parent.report(old.Inode); host.cache.file(path).Verdict != Unknown {
		t.Error("a file that the job writes is staged")
	}
	host.cache.listing(dir)
	write(t, dir+"/new.py", nil)
	awaitNames(t, host, dir, 2)
}

// awaitNames gives up before the lease would help.
func awaitNames(t *testing.T, host *Host, dir string, count int) {
	t.Helper()
	for deadline := time.Now().Add(idleLease - time.Second); len(host.cache.listing(dir).Names) != count; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never had %d names", dir, count)
		}
	}
}

func TestALinkThatTurnsIsSeen(t *testing.T) {
	dir, host := newChain(t)
	if err := errors.Join(os.MkdirAll(dir+"/1/lib/a", 0o700), os.MkdirAll(dir+"/2/lib", 0o700), os.Symlink("1", dir+"/current")); err != nil {
		t.Fatal(err)
	}
	awaitNames(t, host, dir+"/current/lib", 1)
	if err := errors.Join(os.Symlink("2", dir+"/next"), os.Rename(dir+"/next", dir+"/current")); err != nil {
		t.Fatal(err)
	}
	awaitNames(t, host, dir+"/current/lib", 0)
}

func TestOnlyCachesWithoutAnOwnerAreSwept(t *testing.T) {
	config := Config{Place: t.TempDir()}
	living, killed := must(newStore(config, nil)), must(newStore(config, nil))
	killed.lock.Close()
	must(newStore(config, nil)).close()
	if left := must(filepath.Glob(config.Place + "/" + stat.StagedPrefix + "*")); len(left) != 1 || left[0] != living.dir {
		t.Errorf("want only %s of %s", living.dir, left)
	}
	living.close()
}

const mountTable = `1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 0:40 / /my\040home rw shared:1 - nfs4 10.0.0.1:/export/home rw
3 2 0:41 / /my\040home/scratch rw - tmpfs tmpfs rw
4 1 0:42 / /auto rw - autofs map rw
`

func TestOnlyTheSameSharedMountsAreStaged(t *testing.T) {
	table := parseMounts(mountTable)
	areas := table.sharedAreas()
	for path, want := range map[string]bool{"/my home": true, "/my home/a.so": true, "/my homes/a.so": false, "/my home/scratch/a.so": false, "/usr/a.so": false} {
		if rulesFor(areas, table).cover(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
	for node, want := range map[string]bool{
		`2 1 0:9 / /my\040home rw - nfs server-ib:/export/home rw`: true, `2 1 0:9 / /my\040home rw - autofs map rw`: true,
		`2 1 0:9 / /my\040home rw - nfs4 10.0.0.1:/other rw`: false, `1 0 8:1 / / rw - ext4 /dev/sda1 rw`: false,
	} {
		if areas[0].isSeenHere(parseMounts(node)) != want {
			t.Errorf("%s: want %t", node, want)
		}
	}
}

func FuzzMounts(f *testing.F) {
	f.Add(mountTable, "/my home/a")
	f.Fuzz(func(t *testing.T, text, path string) {
		table := parseMounts(text)
		if areas := table.sharedAreas(); rulesFor(areas, table).cover(path) && len(areas) == 0 {
			t.Errorf("%s is staged without a shared file system", path)
		}
	})
}
