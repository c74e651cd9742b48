package rempi

import (
	"fmt"
	"reflect"
	"testing"

	"unhang/internal/access"
)

func TestCAndGoAgreeOnAccesses(t *testing.T) {
	checks := fieldChecks("file_identity", reflect.TypeFor[FileIdentity]())
	for name, value := range map[string]any{
		"EVENT_ACCESS": EventAccess, "NOTE_ORIGIN": NoteOrigin, "NOTE_FILE": NoteFile, "NOTE_OPEN": NoteOpen, "NOTE_CLOSE": NoteClose,
		"NOTE_SYNC": NoteSync, "NOTE_READ": NoteRead, "NOTE_WRITE": NoteWrite, "NOTE_TRUNCATE": NoteTruncate, "NOTE_UNSEEN": NoteUnseen,
		"NOTE_PUT": NotePut, "NOTE_FLUSH": NoteFlush, "NOTE_FILL": NoteFill, "NOTE_GET": NoteGet, "NOTE_VIEW": NoteView,
		"NOTE_ATOMIC": NoteAtomic, "NOTE_SEEK": NoteSeek, "NOTE_FINISH": NoteFinish,
		"ACCESS_NONBLOCKING": access.Nonblocking, "ACCESS_SHARED": access.Shared, "ACCESS_ORDERED": access.Ordered,
		"ACCESS_RELATIVE": access.Relative, "ACCESS_SPLIT": AccessSplit, "ACCESS_EMPTIES": AccessEmpties,
	} {
		checks = append(checks, fmt.Sprintf("%s == %d", name, value))
	}
	assertInC(t, "shim/access.h", checks)
}
