package agent

import (
	"os"
	"time"
)

// Guard keeps a job from overwriting the files that are older than Before, where it is not known in advance which it writes.
type Guard struct {
	Before time.Time
	// LinksOnly protects only what the job reaches through a symbolic link.
	LinksOnly bool
}

func (g Guard) refuses(note fileNote) bool {
	if g.Before.IsZero() || note.access == 'r' || note.size < 0 || note.modified >= g.Before.UnixNano() {
		return false
	}
	if info, err := os.Lstat(note.path); err == nil && info.Mode()&os.ModeSymlink != 0 {
		return true
	}
	return note.access == 'w' && !g.LinksOnly // Fortran opens its input for reading and writing
}
