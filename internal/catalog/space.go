package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"unhang/internal/store"
)

// TakesMoreThan reports whether the sessions that lie in Home are larger than that. Those written with -o lie elsewhere.
func TakesMoreThan(bytes int64) bool {
	entries, _ := os.ReadDir(Home())
	for _, entry := range entries {
		if entry.IsDir() {
			bytes -= store.Size(filepath.Join(Home(), entry.Name()))
		}
		if bytes < 0 {
			return true
		}
	}
	return false
}

// Prunable picks from a list the sessions in Home that started before a time, except for the latest keep of those in Home.
// One that the user has put elsewhere was put there to stay.
func Prunable(list []Summary, before time.Time, keep int) []Summary {
	inHome := slices.DeleteFunc(slices.Clone(list), func(s Summary) bool { return s.Path != filepath.Join(Home(), s.Name) })
	return slices.DeleteFunc(inHome[min(keep, len(inHome)):], func(s Summary) bool { return !s.Started.Before(before) })
}

// LinksTo returns the entries by which Home lists a session that lies elsewhere.
func LinksTo(path string) (links []string) {
	session, err := os.Stat(path)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(Home())
	for _, entry := range entries {
		link := filepath.Join(Home(), entry.Name())
		if target, err := os.Stat(link); err == nil && entry.Type() == os.ModeSymlink && os.SameFile(session, target) {
			links = append(links, link)
		}
	}
	return links
}
