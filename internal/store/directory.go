package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// plainFiles opens nothing outside its directory, and nothing that could make a reader wait, such as a FIFO.
type plainFiles struct{ root *os.Root }

func (p plainFiles) Open(name string) (fs.File, error) {
	info, err := p.root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return nil, damaged(name, errNotPlain)
	}
	file, err := p.root.Open(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

var errNotPlain = errors.New("it is no plain file inside the session, but a link that leads out of it, a FIFO or the like")

// checkBoard is for the one part that others read and write by its path. It must not lead elsewhere either.
func (s *storage) checkBoard() error {
	directory, isDirectory := s.FS.(plainFiles)
	if !isDirectory {
		return nil
	}
	if info, err := directory.root.Lstat(boardDir); err == nil && info.Mode().Type()&^fs.ModeDir != 0 {
		return damaged(boardDir, errNotPlain)
	}
	entries, _ := fs.ReadDir(s, boardDir)
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			return damaged(path.Join(boardDir, entry.Name()), errNotPlain)
		}
	}
	return nil
}
