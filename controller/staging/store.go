package staging

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"unhang/stat"
)

// generationFile holds a number that changes whenever ranks must forget their answers. shim/staged.h knows its name.
const generationFile = "generation"

// store is a private directory of copies. Its owner holds a lock on it, so that others can tell when it is left over.
type store struct {
	dir      string
	lock     *os.File
	warnFull func()

	mutex    sync.Mutex
	room     int64
	versions map[string]int
	closed   bool
}

func placeOf(config Config) string {
	place, _ := filepath.Abs(cmp.Or(os.ExpandEnv(config.Place), os.TempDir()))
	if config.Place == "" && readMounts().holding(place).isShared() {
		return "/dev/shm"
	}
	return place
}

func newStore(config Config, warn func(string)) (*store, error) {
	place := placeOf(config)
	sweep(place)
	s := &store{versions: map[string]int{}, warnFull: sync.OnceFunc(func() {
		warn("the cache for --stage-libs is full, so some files are not staged" + fallsBack + ". Raise --stage-limit, or choose a larger place with --spool")
	})}
	if err := s.create(place); err != nil {
		s.close()
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			err = errno // without the random name, all hosts say the same
		}
		return nil, fmt.Errorf("no cache for --stage-libs can be made in %s (%w)%s. Choose another place with --spool", place, err, fallsBack)
	}
	// The job needs its temporary directory too.
	var filesystem unix.Statfs_t
	if s.room = cmp.Or(config.Limit, DefaultLimit); unix.Statfs(s.dir, &filesystem) == nil && filesystem.Blocks > 0 {
		s.room = min(s.room, int64(filesystem.Bavail)*filesystem.Bsize/2)
	}
	return s, nil
}

func (s *store) create(place string) (err error) {
	if err := os.MkdirAll(place, 0o700); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp(place, stat.StagedPrefix); err != nil {
		return err
	}
	if s.lock, err = os.Open(s.dir); err != nil {
		return err
	}
	_ = unix.Flock(int(s.lock.Fd()), unix.LOCK_EX) // where there are no locks, nothing is swept either
	return os.WriteFile(filepath.Join(s.dir, generationFile), make([]byte, pageSize), 0o600)
}

// sweep removes the user's stores whose owners were killed.
func sweep(place string) {
	entries, _ := os.ReadDir(place)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), stat.StagedPrefix) {
			continue
		}
		dir := filepath.Join(place, entry.Name())
		lock, err := os.Open(dir)
		if err != nil {
			continue
		}
		// A store without its first file may not be locked yet.
		var status unix.Stat_t
		if unix.Lstat(filepath.Join(dir, generationFile), &status) == nil && int(status.Uid) == os.Geteuid() &&
			unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.RemoveAll(dir)
		}
		lock.Close()
	}
}

func (s *store) allowsPrograms() bool {
	var filesystem unix.Statfs_t
	return unix.Statfs(s.dir, &filesystem) == nil && filesystem.Flags&unix.ST_NOEXEC == 0
}

// add returns the copy's path, or "". The path ends in the original's, which is how stacks come to name that.
func (s *store) add(file File, write func(io.Writer) error) string {
	to, err := s.reserve(file)
	if err == nil {
		err = errors.Join(write(to), to.Close())
	}
	if err == nil {
		return to.Name()
	}
	if to != nil {
		s.discard(to.Name(), file)
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		s.warnFull()
	}
	return ""
}

func roomFor(file File) int64 {
	const block = 4096
	return (file.Size/block + 1) * block
}

// discard gives the room of a failed copy back.
func (s *store) discard(path string, file File) {
	_ = os.Remove(path)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.room += roomFor(file)
}

func (s *store) reserve(file File) (*os.File, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.closed:
		return nil, os.ErrClosed
	case roomFor(file) > s.room:
		return nil, unix.ENOSPC
	}
	s.versions[file.Path]++
	path := filepath.Join(s.dir, fmt.Sprint(s.versions[file.Path]), file.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err == nil {
		s.room -= roomFor(file)
	}
	return to, err
}

func (s *store) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed || s.dir == "" {
		return
	}
	s.closed = true
	_ = os.RemoveAll(s.dir) // else the next sweep does it
	s.lock.Close()
	sweep(filepath.Dir(s.dir))
}
