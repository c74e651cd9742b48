package agent

import (
	"os"

	"unhang/controller/protocol"
)

func refuses(g protocol.Guard, note fileNote) bool {
	if g.Before.IsZero() || note.access == 'r' || note.size < 0 || note.modified >= g.Before.UnixNano() {
		return false
	}
	if info, err := os.Lstat(note.path); err == nil && info.Mode()&os.ModeSymlink != 0 {
		return true
	}
	return g.Updates || note.access == 'w' && !g.LinksOnly // Fortran opens its input for reading and writing
}
