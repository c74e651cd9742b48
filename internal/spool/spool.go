package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Spool is a Store that keeps changes in a local file, and carries them out in the background.
// The file has no name, so nothing is left behind. Once a change has failed, all later ones do.
type Spool struct {
	target Direct
	file   *os.File

	mutex        sync.Mutex
	idle         sync.Cond
	waiting      []change
	size         int64
	moving       bool
	added, moved uint64 // changes so far
	err          error
}

type change struct {
	verb           verb
	name           string
	offset, length int64
}

type verb uint8

const (
	appendTo verb = iota
	replace
	remove
)

// ErrLocal is a failure of the local storage, and not of the target.
var ErrLocal = errors.New("the spool cannot be written")

// New makes a spool in the directory local, for files below target.
func New(local, target string) (*Spool, error) {
	if err := os.MkdirAll(local, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(local, "unhang-spool-")
	if err != nil {
		return nil, err
	}
	s := &Spool{target: Direct(target), file: file}
	s.idle.L = &s.mutex
	return s, os.Remove(file.Name())
}

// Append implements Store.
func (s *Spool) Append(name string, data []byte) error { return s.add(appendTo, name, data) }

// Replace implements Store.
func (s *Spool) Replace(name string, data []byte) error { return s.add(replace, name, data) }

// Remove implements Store.
func (s *Spool) Remove(name string) error { return s.add(remove, name, nil) }

func (s *Spool) add(verb verb, name string, data []byte) error {
	const moveAt = 4 << 20
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err != nil {
		return s.err
	}
	if _, err := s.file.WriteAt(data, s.size); err != nil {
		s.start() // what came before is still good
		return fmt.Errorf("%w: %w", ErrLocal, cmp.Or(errors.Unwrap(err), err))
	}
	length := int64(len(data))
	if last := len(s.waiting) - 1; verb == appendTo && last >= 0 && s.waiting[last].verb == appendTo && s.waiting[last].name == name {
		s.waiting[last].length += length
	} else {
		s.waiting = append(s.waiting, change{verb, name, s.size, length})
	}
	s.added++
	if s.size += length; s.size-s.waiting[0].offset >= moveAt {
		s.start()
	}
	return nil
}

// Move begins to carry out the changes so far, and returns the error of earlier ones.
func (s *Spool) Move() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.start()
	return s.err
}

// Sync returns once the changes so far are carried out.
func (s *Spool) Sync() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.start()
	for wanted := s.added; s.moving && s.moved < wanted; {
		s.idle.Wait()
	}
	return s.err
}

func (s *Spool) start() {
	if !s.moving && len(s.waiting) > 0 && s.err == nil {
		s.moving = true
		go s.move()
	}
}

func (s *Spool) move() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(s.waiting) > 0 && s.err == nil {
		batch, end, added := s.waiting, s.size, s.added
		s.waiting = nil
		s.mutex.Unlock()
		err := s.carryOut(batch)
		// Where holes cannot be punched, the space comes back once the spool is empty.
		_ = unix.Fallocate(int(s.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, end)
		s.mutex.Lock()
		s.err, s.moved = err, added
		s.idle.Broadcast()
	}
	s.size, s.waiting, s.moving = 0, nil, false
	_ = s.file.Truncate(0)
	s.idle.Broadcast()
}

// carryOut closes what it opens, since on NFS only that makes it visible to other hosts.
func (s *Spool) carryOut(batch []change) (err error) {
	logs, buffer := map[string]*os.File{}, make([]byte, 64<<10)
	defer func() {
		for _, log := range logs {
			err = errors.Join(err, log.Close())
		}
	}()
	for _, c := range batch {
		data := io.NewSectionReader(s.file, c.offset, c.length)
		switch c.verb {
		case appendTo:
			if logs[c.name] == nil {
				log, err := s.target.openLog(c.name)
				if err != nil {
					return err
				}
				logs[c.name] = log
			}
			_, err = io.CopyBuffer(struct{ io.Writer }{logs[c.name]}, data, buffer)
		case replace:
			whole := make([]byte, c.length)
			if _, err = io.ReadFull(data, whole); err == nil {
				err = s.target.Replace(c.name, whole)
			}
		case remove:
			err = s.target.Remove(c.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
