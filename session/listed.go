package session

import (
	"os"
	"path/filepath"
	"slices"
)

// Listed reports whether this is a directory in the user's list, as their own runs are on every host that shares it.
func (s *Session) Listed() bool {
	own, err := os.Stat(s.Path)
	entries, _ := os.ReadDir(Home())
	return err == nil && own.IsDir() && slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		listed, err := os.Stat(filepath.Join(Home(), entry.Name()))
		return err == nil && os.SameFile(own, listed)
	})
}
